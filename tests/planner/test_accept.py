"""What `accept` and `severity` do to findings, to edits and to patches."""

import pytest

from tests.support.builders import (
    daemonset,
    db_pool,
    deployment,
    equal,
    exists,
    gpu_pool,
    pool,
    resource,
    template,
)
from tests.support.snapshots import against, codes, patches

GPU, DB = exists("nvidia.com/gpu", "NoSchedule"), exists("dedicated", "NoSchedule")


def accepting(code, **fields):
    return {"code": code, "reason": "seen"} | fields


def on_pools(findings):
    return [(finding.code, finding.pools) for finding in findings]


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool(), db_pool()).manifests(daemonset())


@pytest.mark.parametrize(
    ("match", "matches"),
    [
        ({}, True),
        ({"kind": "daemonset", "name": "ag*", "namespace": "system"}, True),
        ({"file": "./manifests/"}, True),
        ({"file": "manifests\\sys*.yaml"}, True),
        ({"file": "mani"}, False),
        ({"name": "agent", "release": "*"}, False),
    ],
)
def test_an_accepted_gap_fails_nothing_and_causes_no_edit(fleet, match, matches):
    fleet.configure(accept=[accepting("gap", match=match)])
    plan = fleet.plan()
    assert (bool(plan.accepted), not plan.edits, not plan.findings) == (matches,) * 3
    assert fleet.run("check", "--strict").code == (0 if matches else 1)


def test_the_other_pools_are_reported_and_edited_and_the_accepted_one_stays_closed(fleet):
    fleet.pools(pool(), db_pool(), pool("ci", taints=["dedicated=ci:NoSchedule"]))
    plan = fleet.configure(accept=[accepting("gap", pools="c*")]).plan()

    (gap,) = plan.findings
    assert (gap.pools, gap.fixable, "ci" in gap.message.split()) == (("db",), True, False)
    assert on_pools(plan.accepted) == [("gap", ("ci",))]
    fleet.sync()
    assert fleet.tolerations() == {"agent": [equal("dedicated", "db")]}


def test_a_leak_is_closed_but_for_the_accepted_pool(fleet):
    fleet.pools(pool(), gpu_pool(), db_pool(dedicated=True))
    fleet.manifests(deployment(tolerations=[exists()]))
    fleet.configure(accept=[accepting("leak", pools=["db"])]).sync()

    keys = [entry["key"] for entry in fleet.tolerations()["web"]]
    assert ("dedicated" in keys, "nvidia.com/gpu" in keys) == (True, False)
    assert (fleet.plan().findings, on_pools(fleet.plan().accepted)) == ((), [("leak", ("db",))])


def test_an_accepted_service_without_a_home_gets_none(fleet):
    fleet.manifests(deployment(requests="nvidia.com/gpu"))
    assert fleet.plan().edits
    plan = fleet.configure(accept=[accepting("unschedulable")]).plan()
    assert (plan.findings, plan.edits) == ((), ())


def test_a_finding_on_several_pools_is_split_whoever_made_it(fleet):
    starting = {"startupTaints": ["warming:NoSchedule"]}
    fleet.pools(pool("a", **starting), pool("b", **starting))
    plan = fleet.configure(accept=[accepting("startup-taint", pools=["a"])]).plan()
    assert on_pools(plan.findings) == [("startup-taint", ("b",))]
    assert on_pools(plan.accepted) == [("startup-taint", ("a",))]


@pytest.mark.parametrize(
    ("templates", "values", "cause", "companion"),
    [
        ([template(pod="hostPID: true")], "", "gap", "no-path"),
        (
            [template(), template("Deployment", "web")],
            "tolerations: [{operator: Exists}]",
            "leak",
            "shared-path",
        ),
    ],
)
def test_a_companion_follows_its_cause(fleet, templates, values, cause, companion):
    fleet.configure(manifests=[]).chart(*templates).release(values)

    def found(**config):
        return [(f.code, f.severity) for f in fleet.configure(**config).plan().findings]

    assert found() == [(cause, "error"), (companion, "error")]
    assert found(severity={cause: "warning"}) == [(cause, "warning"), (companion, "warning")]
    assert found(severity={cause: "off"}) == []
    assert found(severity={}, accept=[accepting(cause, match={"release": "app"})]) == []


@pytest.mark.parametrize(
    ("severity", "check", "strict", "edits"),
    [("error", 1, 1, True), ("warning", 0, 1, True), ("off", 0, 0, False)],
)
def test_a_warning_is_still_edited_and_what_is_off_is_not(fleet, severity, check, strict, edits):
    fleet.write(
        "poolsync.yaml", f"pools: pools\nmanifests: manifests\nseverity: {{gap: {severity}}}"
    )
    assert (fleet.run("check").code, fleet.run("check", "--strict").code) == (check, strict)
    assert bool(fleet.plan().edits) is edits


def test_a_cluster_has_its_own_severities_and_acceptances(fleet):
    clusters = [
        {"name": "a"},
        {"name": "b", "severity": {"gap": "error"}},
        {"name": "c", "accept": [accepting("gap")]},
    ]
    plan = fleet.configure(severity={"gap": "warning"}, clusters=clusters).plan()
    assert [(f.cluster, f.severity) for f in plan.findings] == [("a", "warning"), ("b", "error")]
    assert [f.cluster for f in plan.accepted] == ["c"]


@pytest.mark.parametrize(
    "config",
    [
        {"accept": [accepting("stale", match={"name": "agent"})]},
        {"severity": {"stale": "off"}},
        {"clusters": [{"name": "a"}, {"name": "b", "accept": [accepting("stale")]}]},
    ],
)
def test_prune_keeps_what_any_cluster_waives(fleet, config):
    fleet.sync()
    assert fleet.pools(pool()).plan(prune=True).edits
    plan = fleet.configure(**config).plan(prune=True)
    assert (plan.edits, [f for f in plan.findings if f.fixable]) == ((), [])


def test_prune_keeps_all_beside_a_pool_that_was_not_judged_though_that_is_off(fleet):
    fleet.sync()
    fleet.write("manifests/nodes.yaml", resource("deckhouse.io/v1", "NodeGroup", "gpu"))
    plan = fleet.pools(pool()).configure(severity={"unjudged": "off"}).plan(prune=True)
    assert (plan.edits, plan.findings) == ((), ())
    assert [(finding.code, finding.fixable) for finding in plan.off] == [("unjudged", False)]


@pytest.mark.parametrize(
    ("in_git", "code"), [(daemonset(tolerations=[GPU, DB]), "drift"), (daemonset(), "gap")]
)
def test_no_patch_opens_an_accepted_pool(fleet, in_git, code):
    fleet.manifests(in_git).configure(accept=[accepting(code, pools=["db"])])
    plan = against(fleet, daemonset())
    assert (on_pools(plan.findings), on_pools(plan.accepted)) == (
        [(code, ("gpu",))],
        [(code, ("db",))],
    )
    assert patches(plan) == {"system/agent": [GPU]}

    plan = against(fleet.configure(accept=[], severity={code: "off"}), daemonset())
    assert (plan.findings, plan.live.patches) == ((), ())


def test_a_gap_of_a_daemonset_that_only_the_cluster_has_can_be_accepted(fleet):
    fleet.configure(manifests=[], rules=[{"match": {"namespace": "system"}, "runOn": "all"}])
    assert codes(against(fleet, daemonset()).findings) == [("gap", "agent")]
    plan = against(fleet.configure(accept=[accepting("gap")]), daemonset())
    assert (plan.findings, plan.live.patches, codes(plan.accepted)) == ((), (), [("gap", "agent")])
