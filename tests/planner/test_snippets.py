from functools import partial

import pytest
import yaml

from tests.support.builders import daemonset, db_pool, exists, pool, template
from tests.support.deployers import checkout, config_map, flux_kustomization

ENTRY = exists("dedicated", "NoSchedule")
TIMED = exists("dedicated", "NoExecute", 60)


@pytest.mark.parametrize(
    ("present", "how", "pasted"),
    [
        ([], "in place of its empty list", lambda _, snippet: snippet["tolerations"]),
        (None, "in place of its empty list", lambda _, snippet: snippet["tolerations"]),
        ([TIMED], "to the top of its list", lambda present, snippet: snippet + present),
    ],
    ids=["empty", "null", "timed"],
)
def test_a_snippet_pasted_as_told_ends_the_finding(fleet, present, how, pasted):
    def chart(entries):
        return fleet.chart(template(pod=yaml.safe_dump({"tolerations": entries})))

    chart(present).pools(pool(taints=["dedicated=db:NoExecute"])).release()
    _, no_path = fleet.plan().findings

    assert how in no_path.message
    assert chart(pasted(present, yaml.safe_load(no_path.snippet))).findings() == []


def test_a_list_that_overrides_the_charts_says_that_it_repeats_it(fleet):
    fleet.pools(db_pool()).chart(template(), defaults={"tolerations": [exists("mine")]})

    _, no_path = fleet.release(values=[]).plan().findings

    assert no_path.message.endswith("with the entries that it overrides:")
    assert yaml.safe_load(no_path.snippet) == {"tolerations": [exists("mine"), ENTRY]}


def test_a_selector_joins_the_one_that_the_pod_has(fleet):
    disk = {"disk": "ssd"}
    fleet.pools(pool(labels=disk), pool("win", os="windows", labels=disk))

    (found,) = fleet.manifests(daemonset(nodeSelector=disk)).plan().findings

    assert found.message.endswith("add this to its nodeSelector:")
    assert not fleet.manifests(
        daemonset(nodeSelector=disk | yaml.safe_load(found.snippet))
    ).findings()


@pytest.mark.parametrize("kind", ["nodeAffinity", "podAffinity"])
def test_a_term_joins_the_affinity_that_the_pod_has(fleet, kind):
    present = {kind: {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}}
    fargate = pool("fargate", taints=["eks.amazonaws.com/compute-type=fargate:NoSchedule"])
    agent = partial(daemonset, tolerations=[exists()])
    (found,) = fleet.pools(pool(), fargate).manifests(agent(affinity=present)).plan().findings

    assert found.message.endswith("add this to the affinity that it has, under nodeAffinity:")
    joined = present.get("nodeAffinity", {}) | yaml.safe_load(found.snippet)
    assert not fleet.manifests(agent(affinity=present | {"nodeAffinity": joined})).findings()


@pytest.mark.parametrize("lines", [0, 3000])
def test_no_path_has_its_line_from_before_the_edits_above_it(fleet, lines):
    frozen = daemonset("frozen", tolerations=[exists("mine")])
    frozen["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/ssa": "Ignore"}
    filler = config_map("filler") | {"lines": ["same"] * lines}
    checkout(fleet).pools(db_pool()).manifests(flux_kustomization("apps", "./apps"))

    plan = fleet.write("apps/all.yaml", daemonset(), filler, frozen).plan()

    now, later = (
        next(one.place.line for one in found if one.code == "no-path")
        for found in (plan.findings, plan.remaining)
    )
    (edit,) = plan.edits
    assert b"tolerations:" in edit.before.splitlines()[now - 1]
    assert later > now
    assert b"tolerations:" in edit.after.splitlines()[later - 1]
