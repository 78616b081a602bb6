import pytest

from tests.support.builders import daemonset, db_pool, exists, from_value, gpu_pool, pool, template

DB, GPU = exists("dedicated", "NoSchedule"), exists("nvidia.com/gpu", "NoSchedule")


@pytest.fixture
def covered(fleet):
    fleet.pools(pool(), db_pool(), gpu_pool()).manifests(daemonset(tolerations=[exists("mine")]))
    fleet.sync()
    return fleet


def test_only_prune_removes_a_marked_entry_and_never_the_owners(covered):
    covered.pools(pool(), gpu_pool())
    assert covered.findings() == [("stale", "agent")]
    assert covered.run("sync", "-o", "json").json["edits"] == []

    covered.sync("--prune")

    assert covered.tolerations()["agent"] == [exists("mine"), GPU]


def test_an_ignored_pool_still_justifies_its_entries(covered):
    leaving = db_pool(taints=["dedicated=db:NoSchedule", "phaseout:NoSchedule"])

    assert (
        covered.pools(pool(), gpu_pool(), leaving).configure(ignoreTaints=["phaseout"]).findings()
        == []
    )


def test_pruning_takes_no_pool_from_an_agent_whose_rule_has_narrowed(covered):
    assert covered.configure(rules=[{"match": {}, "runOn": {"pools": ["gpu"]}}]).findings() == []


def test_the_owners_own_entry_makes_a_marked_one_stale(covered):
    covered.write(
        "manifests/system.yaml", covered.read("manifests/system.yaml").replace("mine", "dedicated")
    )

    covered.sync("--prune")

    assert covered.tolerations()["agent"] == [exists("dedicated"), GPU]


def test_pruning_and_mending_one_list_at_once(covered):
    covered.pools(pool(), gpu_pool(), pool("new", taints=["new:NoExecute"])).sync("--prune")

    assert covered.tolerations()["agent"] == [exists("mine"), GPU, exists("new", "NoExecute")]


def test_equal_lists_are_pruned_each_for_its_own_agent(fleet):
    selecting = "nodeSelector: {{ toJson .Values.b.selector }}\n" + from_value(
        ".Values.b.tolerations"
    )
    defaults = {"a": {"tolerations": []}, "b": {"tolerations": [], "selector": {}}}
    fleet.chart(
        template(name="a", value="a.tolerations"),
        template(name="b", pod=selecting),
        defaults=defaults,
    )
    fleet.pools(pool(labels={"role": "web"}), db_pool()).release().sync()
    values = fleet.read("values/app.yaml").replace("b:\n", "b:\n  selector: {role: web}\n")

    fleet.write("values/app.yaml", values).sync("--prune")

    assert fleet.rendered() == {"a": [DB], "b": []}


def test_a_list_that_hides_a_wider_default_is_reported_even_once_it_covers_every_pool(fleet):
    fleet.chart(template(), defaults={"tolerations": [exists(None, "NoSchedule")]})
    fleet.pools(pool(), db_pool(), gpu_pool()).release({"tolerations": [GPU]})

    (hidden,) = fleet.sync()["remaining"]

    assert (hidden["code"], hidden["file"], hidden["line"]) == (
        "hidden-default",
        "values/app.yaml",
        1,
    )
    assert "Deleting the list is the lasting fix." in hidden["message"]


def test_deleting_is_not_advised_where_it_would_lose_a_pool(fleet):
    fleet.chart(template(), defaults={"tolerations": [GPU]})
    fleet.pools(pool(), db_pool(), gpu_pool()).release({"tolerations": [DB]})

    report = fleet.sync()

    assert "does not add to it" in report["findings"][1]["message"]
    assert report["remaining"] == []


def test_a_shared_list_hides_its_default_once(fleet):
    fleet.chart(template(name="a"), template(name="b"), defaults={"tolerations": [exists()]})

    assert fleet.pools(db_pool()).release({"tolerations": [DB]}).findings() == [
        ("hidden-default", "a")
    ]


def test_a_value_that_reaches_nothing_is_dead(fleet):
    fleet.chart(template()).pools(pool()).release({"size": 1, "agent": {"tolerations": [DB]}})

    (finding,) = fleet.plan().findings

    assert (finding.code, str(finding.place)) == ("dead-value", "values/app.yaml:3")


def test_a_list_that_a_later_layer_replaces_is_dead_unless_another_release_uses_it(fleet):
    fleet.chart(template()).pools(pool())
    fleet.write("base.yaml", {"tolerations": [DB]}).write("prod.yaml", {"tolerations": [GPU]})
    (finding,) = fleet.release(values=["base.yaml", "prod.yaml"]).plan().findings
    assert "The list at prod.yaml:1 replaces this one whole" in finding.message

    assert fleet.release(name="test", chart="charts/app", values=["base.yaml"]).findings() == []


def test_a_dead_value_that_an_edit_only_shortens_is_not_called_fixable(fleet):
    fleet.chart(template()).pools(pool(), db_pool())
    fleet.write("base.yaml", {"tolerations": [DB, GPU]})
    fleet.write("prod.yaml", {"tolerations": [exists("mine")]})

    plan = fleet.release(values=["base.yaml", "prod.yaml"]).plan()

    assert [(f.code, f.fixable) for f in plan.findings] == [("dead-value", False), ("gap", True)]
    (left,) = plan.remaining
    assert left.message.startswith("tolerations sets nvidia.com/gpu=*:NoSchedule, which")


def test_dead_values_whose_messages_begin_alike_have_each_its_own_fate(fleet):
    part = "theComponentWithTheVeryLongNameInThisChart"
    fleet.chart(template(value=f"{part}.a.tolerations")).pools(pool(), db_pool())
    fleet.write("base.yaml", {part: {"a": {"tolerations": [DB]}, "b": {"tolerations": [GPU]}}})
    fleet.write("prod.yaml", {part: {"a": {"tolerations": [exists("mine")]}}})

    plan = fleet.release(values=["base.yaml", "prod.yaml"]).plan()

    assert [f.fixable for f in plan.findings if f.code == "dead-value"] == [True, False]


def test_a_value_for_a_component_that_is_off_or_for_pods_made_at_run_time_is_not_dead(fleet):
    settings = """---
apiVersion: v1
kind: ConfigMap
metadata: {name: runner}
data: {tolerations: {{ toJson .Values.jobs.tolerations | quote }} }
"""
    values = {"ui": {"enabled": False, "tolerations": [DB]}, "jobs": {"tolerations": [GPU]}}

    assert fleet.chart(template(), settings).pools(pool()).release(values).findings() == []
