"""An edit is proved against each source that read its file, so no read may go unrecorded."""

from gitops.files.root import open_tree
from gitops.files.tree import Tree
from gitops.model.findings import Code
from gitops.planner import make_plan
from gitops.sources.source import Reading, read_source
from tests.support.builders import daemonset, db_pool, pool, template

CHART = {"charts/app/Chart.yaml", "charts/app/values.yaml", "charts/app/templates/all.yaml"}


def test_a_source_need_not_say_what_it_reads(fleet):
    class Forgetful:
        def read(self, tree):
            tree.read("a")
            return Reading()

    assert read_source(Forgetful(), open_tree(fleet.write("a", "1").root)).inputs == {"a"}


def test_a_plan_names_all_that_it_read_and_no_more(fleet):
    fleet.pools(pool()).chart(template()).release().write("README.md", "Ours")
    fleet.write("base/kustomization.yaml", {"resources": ["agent.yaml"]})
    fleet.write("base/agent.yaml", daemonset(name="other")).configure(manifests=["base/"])
    tree = open_tree(fleet.root)
    others = {"poolsync.yaml", "pools/pools.yaml", "base/kustomization.yaml", "base/agent.yaml"}

    for _ in range(2):
        assert make_plan(tree).inputs == {*CHART, "values/app.yaml", *others}


def test_every_release_of_a_chart_depends_on_it_though_it_is_read_once(fleet):
    fleet.pools(pool()).chart("{{ fail .Release.Name }}")
    for name in "abcd":
        fleet.release(name=name, chart="charts/app")

    failures = [f for f in fleet.plan().findings if f.code is Code.UNREADABLE]

    assert [f.inputs - CHART for f in failures] == [{f"values/{name}.yaml"} for name in "abcd"]
    assert all(f.inputs > CHART for f in failures)


def test_a_terraform_module_that_holds_a_pool_is_an_input(fleet):
    fleet.write("infra/main.tf", 'module "gpu" { source = "../modules/group" }\n')
    fleet.write("modules/group/main.tf", 'resource "aws_eks_node_group" "a" {}\n')

    assert "modules/group/main.tf" in fleet.configure(pools=["infra/"]).plan().inputs


def test_a_values_file_counts_though_the_next_one_is_outside_the_repository(fleet):
    fleet.pools(pool(), db_pool()).chart(template()).release()
    fleet.release(name="bad", chart="charts/app", values=["values/app.yaml", "../outside.yaml"])

    plan = fleet.plan()

    assert plan.edits == ()
    assert any("bad reads the same file, and is unreadable" in f.message for f in plan.findings)


def test_a_chart_that_cannot_be_loaded_holds_up_no_edit_of_a_file_that_lies_in_it(fleet):
    values = "charts/app/values-prod.yaml"
    fleet.pools(pool(), db_pool()).chart(template()).write(values, "").release(values=[values])
    parts = [{"name": name, "repository": f"file://../{name}"} for name in ("app", "absent")]
    fleet.chart(at="charts/umbrella", dependencies=parts).release(name="umbrella")

    assert [edit.file for edit in fleet.plan().edits] == [values]


def test_an_edit_is_refused_if_its_own_workload_was_not_read_again(fleet, monkeypatch):
    fleet.pools(pool(), db_pool()).manifests(daemonset())
    assert fleet.plan().edits

    monkeypatch.setattr(Tree, "record", lambda *_: None)

    assert fleet.plan().edits == ()
