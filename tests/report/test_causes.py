import re
import socket

import pytest
import yaml

from gitops.model.errors import Place
from gitops.model.findings import Code, Finding, Severity
from gitops.model.taints import Taint
from gitops.model.workloads import Ref
from gitops.report.causes import by_cause
from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool, template
from tests.support.git import Clone

OWN_LIST = "tolerations:\n  - {key: mine, operator: Exists}"


def gap(name="a", cluster=None, pool="db", taint="team=db", **fields):
    key, _, value = taint.partition("=")
    usual = {
        "code": Code.GAP,
        "severity": Severity.ERROR,
        "message": f"Misses pool {pool}: it does not tolerate {taint}:NoSchedule.",
        "workload": Ref("DaemonSet", "system", name),
        "pools": (pool,),
        "taints": (Taint(key, value, "NoSchedule"),),
        "place": Place("a.yaml"),
        "cluster": cluster,
    }
    return Finding(**usual | fields)


@pytest.mark.parametrize(
    "other",
    [
        {"severity": Severity.WARNING},
        {"code": Code.DRIFT},
        {"fixable": True},
        {"snippet": "- key: team"},
        {"message": "Misses pool db: it is evicted."},
        {"taint": "owner=db", "cluster": "west"},
        {"pool": "cache"},
    ],
    ids=str,
)
def test_another_cause_severity_or_fix_is_told_apart(other):
    usual, odd = [gap(name) for name in "abcde"], gap("f", **other)

    assert [list(group.findings) for group in by_cause([*usual, odd])] == [usual, [odd]]


def test_clusters_may_have_their_own_names_for_a_pool_and_many_their_own_values_for_a_taint():
    def told(findings):
        return [group.told.message for group in by_cause(findings)]

    assert told(gap("a", c, f"db-{c}") for c in "xy") == [
        "Misses pools db-x and db-y: it does not tolerate team=db:NoSchedule."
    ]
    assert len(told(gap("a", c, taint=f"team={c}") for c in "xy")) == 2
    assert told(gap("a", c, taint=f"team={c}") for c in "vwxyz") == [
        "Misses pool db: it does not tolerate team=v:NoSchedule, team=w:NoSchedule and 3 more."
    ]


def test_a_workload_is_not_said_to_miss_the_pools_of_another():
    findings = [gap(name, cluster, pool) for name, pool in ("ap", "bq") for cluster in name * 2]
    findings += [gap("a", "c", "p"), gap("b", "d", "q")]

    assert [group.workloads for group in by_cause(findings)] == [
        ("DaemonSet system/a",),
        ("DaemonSet system/b",),
    ]


def test_a_few_rules_are_pasted_as_one_though_their_pools_differ(fleet):
    fleet.pools(pool(), db_pool(), gpu_pool())
    on_db = daemonset("ingress-nginx-controller", tolerations=[exists("dedicated")])
    fleet.manifests(daemonset("traefik"), on_db)

    result = fleet.run("check")

    assert "Does not run on some pools." in result.said
    assert "DaemonSet system/traefik (pools db and gpu)" in result.said
    assert "DaemonSet system/ingress-nginx-controller (pool gpu)" in result.said
    (rules,) = re.findall(r"^ {6}rules:\n(?: {8}.*\n)+", result.out, re.MULTILINE)
    assert fleet.configure(**yaml.safe_load(rules)).findings() == []


def test_rules_for_other_clusters_are_not_pasted_together(fleet):
    fleet.pools(db_pool()).write("a.yaml", deployment("a")).write("b.yaml", deployment("b"))
    fleet.configure(clusters=[{"name": name, "manifests": [f"{name}.yaml"]} for name in "ab"])

    assert fleet.run("check").out.count("rules:") == 2


def test_of_many_rules_the_first_says_whose_it_is(fleet):
    said = fleet.pools(db_pool()).manifests(*map(deployment, "abcdefghi")).run("check").said

    assert (said.count("runOn:"), "That rule is for Deployment system/a." in said) == (1, True)


def test_each_place_that_needs_the_snippet_is_named():
    findings = [gap(f"w{n}", place=Place(f"t{n % 12}.yaml"), snippet="x") for n in range(120)]

    (group,) = by_cause(findings)

    assert group.rows() == [f"t{n}.yaml: DaemonSet system/w{n} and 9 more" for n in range(12)]

    findings = [gap(f"w{n % 2}", f"c{n}", place=Place(f"t{n}.yaml"), snippet="x") for n in range(8)]
    (group,) = by_cause(findings)
    assert sorted(group.rows()) == [
        f"t{n}.yaml in c{n}: DaemonSet system/w{n % 2}" for n in range(8)
    ]


def test_a_template_is_told_once_and_its_snippet_ends_every_finding(fleet):
    fleet.pools(db_pool()).chart(template(name="{{ .Release.Name }}", pod=OWN_LIST))
    for name in "abcde":
        fleet.release(name=name, chart="charts/app")

    short, long = fleet.run("check"), fleet.run("check", "--verbose")
    markdown = fleet.run("check", "-o", "markdown").out
    findings = fleet.run("check", "-o", "json").json["findings"]

    assert (short.code, long.code, len(findings)) == (1, 1, 10)
    assert [one.out.count("No value reaches") for one in (short, long)] == [1, 5]
    assert all("10 errors in 5 workloads" in one.out for one in (short, long))
    assert "error no-path, 5 times  charts/app/templates/all.yaml" in short.out
    assert "DaemonSet system/a, DaemonSet system/b and 3 more" in short.out
    assert ("--verbose" in short.out, "--verbose" in long.out) == (True, False)
    assert (markdown.count("**no-path** 5 workloads"), "**10 errors**" in markdown) == (1, True)
    assert fleet.run("check", "-o", "markdown", "--verbose").out.count("**no-path**") == 5

    pasted = "".join(f"\n  {line}" for line in findings[1]["snippet"].splitlines())
    fleet.chart(template(name="{{ .Release.Name }}", pod=OWN_LIST + pasted))
    assert fleet.findings() == []
    assert [entry["key"] for entry in fleet.rendered("charts/app", "values/a.yaml")["rel"]] == [
        "mine",
        "dedicated",
    ]


def test_a_host_is_told_once_for_all_its_charts(fleet):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        fleet.pools(pool())
        for name in "ab":
            fleet.release(name=name, chart=f"oci://{host}/charts/{name}", version="1.0.0")

        down, barred = (fleet.run("check", *flags) for flags in ([], ["--chart-host", "localhost"]))

    assert (down.code, barred.code) == (2, 2)
    assert down.said.count("could not be pulled: connection refused") == 1
    assert f"* {host}: a and b" in down.said
    assert barred.said.count("does not allow") == 1
    assert "* 127.0.0.1: a and b" in barred.said


def test_many_clusters_fit_on_a_screen_in_every_report(fleet):
    names = [f"c{n:02}" for n in range(25)]
    for name in names:
        fleet.write(f"{name}/pools.yaml", pool(), pool(f"db-{name}"))
        fleet.write(f"{name}/agents.yaml", daemonset("logs"), daemonset("metrics"))
    clusters = [
        {"name": name, "pools": [f"{name}/pools.yaml"], "manifests": [f"{name}/agents.yaml"]}
        for name in names
    ]
    fleet.configure(pools=[], clusters=clusters)
    Clone.new(fleet.root).commit_all()
    for name in names:
        fleet.write(f"{name}/pools.yaml", pool(), db_pool(f"db-{name}"))

    assert fleet.run("diff", "--verbose").out.count("\nEdit ") == 25
    for command in ("check", "diff", "diff --base HEAD", "diff --base HEAD -o markdown", "sync"):
        lines = fleet.run(*command.split()).out.splitlines()
        assert len(lines) < 70, command
        assert "markdown" in command or max(map(len, lines)) <= 80
    assert "Wrote 25 files." in lines[-2]
    assert fleet.findings() == []


def test_a_broken_chart_is_told_once_for_its_releases(fleet):
    fleet.pools(pool()).chart('{{ required "give a region" .Values.region }}')
    for name in "ab":
        fleet.release(name=name, chart="charts/app")

    said = fleet.run("check").said

    assert said.count("give a region") == 1
    assert "These releases of chart app do not render" in said
    assert "* release system/a and release system/b" in said
