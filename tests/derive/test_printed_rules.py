"""Each rule that a finding prints is pasted, as text, where its message says."""

import re
from textwrap import indent

import pytest
import yaml

from gitops.files.root import open_tree
from gitops.live.step import LiveStep, live_cluster
from gitops.model.owners import PatchMode
from gitops.model.rules import Match, NamedPools, Rule, Scope
from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool
from tests.support.deployers import thing
from tests.support.snapshots import against, codes, patches, snapshot

INGRESS = "ingress-nginx-controller"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
GPU = exists("nvidia.com/gpu", "NoSchedule")
HEAD = "apiVersion: poolsync.dev/v1\nkind: Config\nmanifests: [manifests/]\n"
ONE_CLUSTER = f"{HEAD}pools: [pools/]\n"


def two_clusters(top="", prod=""):
    clusters = f"  - name: prod\n    pools: [pools/]\n{indent(prod, '    ')}"
    return f"{HEAD}{top}clusters:\n{clusters}  - name: test\n    pools: [test/]\n"


def paste(fleet, finding):
    lines = fleet.read("poolsync.yaml").splitlines(keepends=True)
    text, item = finding.snippet, finding.snippet.removeprefix("rules:\n")
    if "first in the rules of its cluster" in finding.message:
        at = lines.index(f"  - name: {finding.cluster}\n") + 2
        if lines[at : at + 1] == ["    rules:\n"]:
            at, text = at + 1, item
        text = indent(text, "    ")
    elif line := re.search(r"before the one at poolsync.yaml:(\d+)", finding.message):
        at, text = int(line[1]) - 1, item
    else:
        at, text = len(lines), item if "rules:\n" in lines else text
    fleet.write("poolsync.yaml", "".join([*lines[:at], text, *lines[at:]]))


def settle(fleet):
    """Pastes the rule of the only finding, and holds that nothing is then found or written."""
    (finding,) = fleet.plan().findings
    paste(fleet, finding)
    plan = fleet.plan(prune=True)
    assert (plan.findings, plan.edits) == ((), ())
    return finding


def test_where_no_rule_matches_it_goes_last(fleet):
    fleet.pools(pool(), db_pool()).manifests(daemonset("traefik"))
    fleet.write("poolsync.yaml", f"{ONE_CLUSTER}rules:\n  - {{match: {{name: x}}, runOn: all}}\n")

    finding = settle(fleet)

    assert finding.message == (
        "Does not run on pool db. It is not meant for every pool, so it gains none by itself. "
        "List the pools that it belongs on:"
    )
    assert finding.snippet == (
        "rules:\n"
        "  - match: {kind: DaemonSet, namespace: system, name: traefik}\n"
        "    runOn: {pools: [general]}\n"
    )


WARMING = "rules:\n  - {match: {name: 'ingress-*'}, clears: [warming], restart: true}\n"


@pytest.mark.parametrize(
    ("config", "line"),
    [(ONE_CLUSTER + WARMING, 6), (two_clusters(top=WARMING), 5), (two_clusters(prod=WARMING), 8)],
    ids=["one cluster", "at the top level", "in the cluster"],
)
def test_it_goes_before_a_rule_that_matches_and_keeps_the_startup_entry(fleet, config, line):
    fleet.pools(pool(startupTaints=["warming:NoSchedule"]), db_pool())
    fleet.manifests(daemonset(INGRESS)).write("test/pools.yaml", pool("small"))
    fleet.write("poolsync.yaml", config).sync()

    finding = settle(fleet)

    assert finding.message.endswith(f"before the one at poolsync.yaml:{line}:")
    assert finding.snippet.endswith("    clears: [warming]\n    restart: true\n")
    assert fleet.tolerations()[INGRESS] == [exists("warming", "NoSchedule")]


def test_each_cluster_gets_a_rule_of_its_own(fleet):
    fleet.pools(pool(), db_pool()).manifests(daemonset(INGRESS))
    fleet.write("test/pools.yaml", pool("small"), gpu_pool()).write("poolsync.yaml", two_clusters())
    in_prod, in_test = fleet.plan().findings

    paste(fleet, in_prod)

    assert settle(fleet) == in_test


def test_clusters_that_need_the_same_rule_are_told_once(fleet):
    fleet.pools(pool(), db_pool()).manifests(daemonset(INGRESS))
    fleet.write("test/pools.yaml", pool(), db_pool()).write("poolsync.yaml", two_clusters())

    assert fleet.run("check").out.count("runOn:") == 1


def test_many_pools_are_all_listed_within_the_terminal(fleet):
    names = [f"general-purpose-{number:02}" for number in range(40)]
    fleet.pools(*map(pool, names), db_pool()).manifests(daemonset(INGRESS))
    assert max(map(len, fleet.run("check").out.splitlines())) <= 80

    assert yaml.safe_load(settle(fleet).snippet)["rules"][0]["runOn"] == {"pools": names}


@pytest.mark.parametrize(
    "name", ["on", "No", "null", "123", "1.10", "0x1f", "1e3", "2024-01-01", "a[1]", "d*", "#a"]
)
def test_names_mean_themselves_to_yaml_and_as_globs(fleet, name):
    fleet.pools(pool(name), db_pool(), db_pool("a1"))
    fleet.manifests(daemonset(name, namespace=name, image="example.com/metallb/speaker"))

    (rule,) = yaml.safe_load(settle(fleet).snippet)["rules"]

    assert {type(word) for word in (*rule["match"].values(), *rule["runOn"]["pools"])} == {str}


def masters(name="masters", *taints):
    return pool(name, labels={CONTROL_PLANE: ""}, taints=[f"{CONTROL_PLANE}:NoSchedule", *taints])


def test_an_agent_that_runs_nowhere_is_given_no_pool(fleet):
    fleet.pools(pool(), masters()).manifests(daemonset(nodeSelector={CONTROL_PLANE: ""}))

    finding = settle(fleet)

    assert finding.message.endswith("as in runOn: {pools: [masters]}, or leave it unjudged:")
    assert finding.snippet.endswith("    runOn: ignore\n")


def test_an_agent_on_part_of_the_control_plane_keeps_that_part(fleet):
    agent = daemonset(nodeSelector={CONTROL_PLANE: ""}, tolerations=[exists(CONTROL_PLANE)])
    fleet.pools(pool(), masters(), masters("etcd", "etcd:NoExecute")).manifests(agent)

    assert settle(fleet).snippet.endswith("    runOn: {pools: [masters]}\n")


@pytest.mark.parametrize("several", [False, True])
def test_a_service_gets_its_home_and_still_clears_its_taint(fleet, several):
    rules = "rules:\n  - {match: {name: web}, runOn: general, clears: [warming]}\n"
    fleet.pools(db_pool(startupTaints=["warming:NoSchedule"])).manifests(deployment())
    fleet.write("test/pools.yaml", pool("small"))
    fleet.write("poolsync.yaml", two_clusters(top=rules) if several else ONE_CLUSTER + rules)
    (finding,) = fleet.plan().findings
    assert (finding.code, finding.fixable) == ("unschedulable", False)

    paste(fleet, finding)

    assert fleet.sync()["remaining"] == []
    assert [entry["key"] for entry in fleet.tolerations()["web"]] == ["dedicated", "warming"]


ARM = pool("arm", provider="gke", arch="arm64")


@pytest.mark.parametrize(
    "pools",
    [[pool(), gpu_pool()], [gpu_pool()], [pool(), gpu_pool(), ARM]],
    ids=["on one pool", "on none", "off another architecture too"],
)
def test_a_tenants_daemonset_stays_where_it_is(fleet, pools):
    fleet.pools(*pools).manifests(daemonset(tolerations=[exists()]))
    live = daemonset("probe", namespace="team")
    (finding,) = against(fleet, live).findings

    paste(fleet, finding)

    plan = against(fleet, live)
    assert (plan.findings, patches(plan)) == ((), {})


def test_a_rule_for_one_list_of_a_resource_leaves_its_other_lists_alone(fleet):
    spec = {"mode": "daemonset", "tolerations": [GPU], "targetAllocator": {"enabled": True}}
    collector = thing("opentelemetry.io/v1beta1", "OpenTelemetryCollector", "otel", spec=spec)
    fleet.pools(pool(), gpu_pool(), ARM).manifests(collector)

    assert yaml.safe_load(settle(fleet).snippet)["rules"][0]["match"]["component"] == ""


def test_allowing_a_patch_opens_no_pool_that_is_undecided(fleet):
    fleet.pools(pool(), gpu_pool(), ARM).manifests(daemonset(tolerations=[exists()]))
    live = daemonset("probe", namespace="kube-system")

    paste(fleet, against(fleet, live).findings[0])

    plan = against(fleet, live)
    assert patches(plan) == {"kube-system/probe": [GPU]}
    assert codes(plan.remaining) == [("undecided", "probe")]


def test_allowing_a_patch_keeps_what_the_rule_for_the_object_in_git_says(fleet):
    anywhere = daemonset()
    del anywhere["metadata"]["namespace"]
    fleet.pools(pool(startupTaints=["warming:NoSchedule"]), gpu_pool()).manifests(anywhere)
    rules = "rules:\n  - {match: {namespace: ''}, runOn: all, clears: [warming]}\n"
    fleet.write("poolsync.yaml", ONE_CLUSTER + rules).sync()
    live = daemonset(namespace="team")
    (finding,) = against(fleet, live).findings

    paste(fleet, finding)

    plan = against(fleet, live)
    assert patches(plan) == {"team/agent": [GPU, exists("warming", "NoSchedule")]}
    assert plan.remaining == ()


@pytest.mark.parametrize("namespace", ["system", "kube-system"], ids=["in git", "not in git"])
def test_a_patch_is_allowed_in_one_cluster_only(fleet, namespace):
    fleet.pools(pool(), gpu_pool()).manifests(daemonset("cilium", tolerations=[GPU]))
    fleet.write("test/pools.yaml", pool(), gpu_pool()).write("poolsync.yaml", two_clusters())
    live = daemonset("cilium", namespace=namespace)
    held = [daemonset("cilium", tolerations=[GPU])] if namespace != "system" else []

    def judged(cluster):
        step = LiveStep(fleet.plan(cluster=cluster), live_cluster(open_tree(fleet.root), cluster))
        return step.against(snapshot(live, *held), PatchMode.UNOWNED)

    (finding,) = judged("prod").findings
    paste(fleet, finding)

    assert patches(judged("prod")) == {f"{namespace}/cilium": [GPU]}
    assert judged("prod").remaining == ()
    assert patches(judged("test")) == {}


def test_a_rule_on_one_line():
    ignoring = Rule(Match.exactly("ResourceSet", "", "apps"), Scope.IGNORE)
    labelled = Rule(Match(release="a*"), NamedPools(labels=(("spot", "true"), ("role", ""))))

    assert str(ignoring) == "{match: {kind: ResourceSet, name: apps}, runOn: ignore}"
    assert yaml.safe_load(str(labelled)) == {
        "match": {"release": "a*"},
        "runOn": {"labels": {"spot": "true", "role": ""}},
    }
