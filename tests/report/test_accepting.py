"""What is accepted and what was not judged, in each output."""

import textwrap

import pytest
import yaml
from prometheus_client import generate_latest

from gitops.apply.commit_message import commit_message
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.status import counts_data, in_sync
from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool, resource
from tests.support.git import Clone

REASON = "the image brings its own"
GAP = {"code": "gap", "match": {"name": "agent"}, "pools": ["gpu"], "reason": REASON}


@pytest.fixture
def amiss(fleet):
    return fleet.pools(pool(), gpu_pool()).manifests(daemonset())


@pytest.fixture
def accepted(amiss):
    return amiss.configure(accept=[GAP])


@pytest.mark.parametrize("severity", ["error", "warning", "off"])
def test_nothing_is_in_sync_beside_what_was_not_judged(fleet, severity):
    fleet.pools(pool()).configure(severity={"unjudged": severity})
    for command in ("check", "diff", "sync", "check -o markdown", "sync -o markdown", "matrix"):
        said = fleet.run(*command.split()).said
        assert ("in sync" in said.lower(), "✅" in said, "Not judged: 1" in said) == (0, 0, 1), said
    assert in_sync(fleet.plan()).holds is not True
    assert fleet.run("check").code == (severity == "error")


def test_the_example_accepts_no_object_along_with_the_config(fleet):
    taint = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
    rule = resource(
        "nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule", "it", rules=[{"taints": [taint]}]
    )
    clusters = [{"name": "empty"}, {"name": "prod", "manifests": ["rule.yaml"]}]
    fleet.pools(pool()).write("rule.yaml", rule).configure(clusters=clusters)

    said = fleet.run("check").said

    assert "No workload was found" in said
    assert "match: {kind: NodeFeatureRule, name: it}" in said
    assert "match: {file:" not in said


def sensors(name, *entries):
    return resource("sensors.example.com/v1", "Sensors", name, node={"tolerations": [*entries]})


@pytest.mark.parametrize("entry", [exists("edge"), exists()])
def test_to_waive_gaps_and_leaks_does_not_judge_an_unknown_kind(amiss, entry):
    amiss.manifests(daemonset(), sensors("edge", entry))
    amiss.configure(severity={"leak": "off"}, accept=[{"code": "gap", "reason": "seen"}])
    assert amiss.findings() == [("unjudged", "edge")]


def test_a_further_object_of_an_unjudged_kind_is_new_and_counts(accepted):
    accepted.write("manifests/a.yaml", sensors("first", exists("edge")))
    Clone.new(accepted.configure(severity={"unjudged": "error"}).root).commit_all()
    assert accepted.run("check", "--base", "main").code == 0

    accepted.write("manifests/b.yaml", sensors("second", exists("edge")))

    result = accepted.run("check", "--base", "main")
    assert (result.code, "Not judged: 2 (Sensors first and Sensors second)" in result.said) == (
        1,
        1,
    )
    assert "error unjudged" in accepted.run("explain", "second").said
    for output in ("html", "json"):
        assert accepted.run("matrix", "-o", output).code == 0


def test_text_counts_it_and_explain_gives_the_reason(accepted):
    said = "In sync: 1 workload on 2 pools. Judged: 1 workload. Accepted: 1 finding."
    assert accepted.run("check", "--strict").said == said
    assert REASON in accepted.run("explain", "agent").said
    assert REASON in accepted.run("check", "-o", "markdown").said
    assert "ds/agent yes known" in accepted.run("matrix").said


def test_json_moves_it_to_a_list_of_its_own(accepted):
    data = accepted.run("diff", "-o", "json").json
    assert (data["findings"], data["remaining"], data["edits"]) == ([], [], [])
    assert [(f["code"], f["pools"], f["reason"]) for f in data["accepted"]] == [
        ("gap", ["gpu"], REASON)
    ]
    assert data["counts"] == {"judged": 1, "accepted": 1, "notJudged": 0}


def test_ci_sees_a_suppression_and_a_notice(accepted):
    accepted.pools(pool(), gpu_pool(), db_pool())
    results = accepted.run("check", "-o", "sarif").json["runs"][0]["results"]
    assert [(r["level"], [s["justification"] for s in r["suppressions"]]) for r in results] == [
        ("error", []),
        ("note", [REASON]),
    ]
    error, notice = accepted.run("check", "-o", "github").out.splitlines()
    assert (error[:7], notice[:8], REASON in notice) == ("::error", "::notice", True)
    assert f"on pool gpu: {REASON}" in " ".join(commit_message(accepted.plan()).split())


def test_the_controller_counts_it(accepted):
    plan, metrics = accepted.plan(), Metrics()
    metrics.stand("fleet", True, plan)
    scraped = generate_latest(metrics.registry).decode()
    assert 'poolsync_accepted_findings{code="gap",name="fleet"} 1.0' in scraped
    assert 'poolsync_findings{code="gap",name="fleet",severity="error"} 0.0' in scraped
    assert (in_sync(plan).holds, counts_data(plan)["accepted"]) == (True, 1)


def test_each_printed_item_accepts_its_warning_and_no_other(fleet):
    fleet.pools(pool(), gpu_pool(), db_pool(), pool("bare", dedicated=True))
    leaking = deployment("true", tolerations=[exists("nvidia.com/gpu")])
    fleet.manifests(leaking, daemonset("traefik"), daemonset(nodeSelector={"a": "b"}))
    fleet.configure(rules=[{"match": {"name": "gone-*"}}], severity={"unused-rule": "warning"})
    items, warnings = [], len(fleet.plan().findings)
    assert warnings >= 5
    for left in range(warnings, 0, -1):
        assert len(fleet.plan().findings) == left
        printed = fleet.run("check").out.split("as in:\n")[1].split("\n\n")[0]
        pasted = yaml.safe_load("accept:\n" * bool(items) + textwrap.dedent(printed))
        items += [pasted["accept"][0] | {"reason": "seen"}]
        fleet.configure(accept=items)
    assert fleet.run("check", "--strict").said.startswith("In sync")


def test_a_change_is_told_what_it_accepts_and_that_is_no_fix(amiss):
    Clone.new(amiss.root).commit_all()
    amiss.configure(accept=[GAP, {"code": "leak", "reason": "later"}])

    base = amiss.run("check", "--base", "main", "-o", "json").json["base"]

    assert (base["fixed"], [f["pools"] for f in base["accepted"]]) == ([], [["gpu"]])
    assert [one["reason"] for one in base["loosened"]] == [REASON, "later"]
    for output in ("text", "markdown", "github"):
        assert "Accepts every leak" in amiss.run("check", "--base", "main", "-o", output).said


@pytest.mark.parametrize(
    ("before", "after", "lowered"),
    [
        ({}, {"gap": "warning", "stale": "error"}, [("gap", "warning")]),
        ({"unjudged": "error"}, {}, [("unjudged", "warning")]),
        ({"leak": "error"}, {}, [("leak", "warning")]),
        ({"gap": "off"}, {"gap": "warning", "unused-rule": "off"}, []),
    ],
)
def test_a_change_is_told_what_it_lowers(accepted, before, after, lowered):
    Clone.new(accepted.configure(severity=before).root).commit_all()
    accepted.configure(severity=after, accept=[GAP | {"reason": "reworded"}])

    base = accepted.run("check", "--base", "main", "-o", "json").json["base"]

    assert [(one["code"], one["severity"]) for one in base["loosened"]] == lowered
    assert (base["accepted"], base["new"], base["fixed"]) == ([], [], [])
