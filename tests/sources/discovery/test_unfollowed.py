import pytest
import yaml

from gitops.sources.discovery.unfollowed import UNFOLLOWED
from tests.support.builders import daemonset, exists, pool
from tests.support.deployers import application, config_map, thing

AGENT = daemonset(tolerations=[exists("a")])


def unjudged(fleet):
    return [finding for finding in fleet.plan().findings if finding.code == "unjudged"]


def terraform(name):
    return thing("infra.contrib.fluxcd.io/v1alpha2", "Terraform", name, spec={"path": name})


def test_each_kind_is_one_finding_that_its_rules_end(fleet):
    spec = {"chartname": "a", "resources": [application()], "sync": {"path": "elsewhere"}}
    objects = [thing(f"{g}/v1", kind, name, spec=spec) for g, kind in UNFOLLOWED for name in "ab"]
    found = unjudged(fleet.pools(pool()).manifests(AGENT, *objects))
    assert sorted(f.workload.kind for f in found) == sorted(kind for _, kind in UNFOLLOWED)

    rules = [rule for finding in found for rule in yaml.safe_load(finding.snippet)["rules"]]
    assert fleet.configure(rules=rules, severity={"unused-rule": "error"}).findings() == []


def test_the_rule_for_many_names_spares_another_tools_kind_of_that_name(fleet):
    names = "abcde"
    vela = [thing("core.oam.dev/v1beta1", "Application", name) for name in names]
    found = unjudged(fleet.pools(pool()).manifests(AGENT, *vela, *map(terraform, names)))
    assert [[rule["match"] for rule in yaml.safe_load(f.snippet)["rules"]] for f in found] == [
        [{"kind": "Application", "name": name} for name in names],
        [{"kind": "Terraform"}],
    ]


@pytest.mark.parametrize(("carried", "count"), [(AGENT, 1), (config_map("settings"), 0)])
def test_a_wrapper_counts_only_where_it_carries_pods(fleet, carried, count):
    wrapper = thing("template.openshift.io/v1", "Template", "a", objects=[carried])
    assert len(unjudged(fleet.pools(pool()).manifests(AGENT, wrapper))) == count


def test_those_of_files_and_of_charts_are_one_finding(fleet):
    fleet.pools(pool()).manifests(AGENT, terraform("a")).chart(yaml.dump(terraform("b"))).release()
    (finding,) = unjudged(fleet)
    assert "Terraform of tofu-controller, so what a and b deploy" in finding.message


def test_one_that_is_accepted_does_not_hide_the_next_of_its_kind(fleet):
    fleet.pools(pool()).manifests(AGENT, terraform("a"), terraform("b"))
    fleet.configure(accept=[{"code": "unjudged", "match": {"name": "a"}, "reason": "only DNS"}])
    assert [finding.workload.name for finding in unjudged(fleet)] == ["b"]


@pytest.mark.parametrize(
    ("name", "deploying", "harmless"),
    [
        ("a/Chart.yaml", "name: a", "name: a\ntype: library"),
        ("a/fleet.yaml", "helm:\n  chart: cilium", "defaultNamespace: a"),
        ("a.jsonnet", "k.apps.v1.daemonSet.new('a')", "dashboard.new('Pods by deployment')"),
        ("a.cue", 'kind: "DaemonSet"', 'kind: "ConfigMap"'),
        ("a.yaml.j2", "kind: Deployment\n{{ more }}", "kind: Secret\n{{ more }}"),
    ],
)
def test_a_listed_file_of_another_tool_is_unjudged_if_it_deploys(fleet, name, deploying, harmless):
    fleet.pools(pool()).manifests(AGENT).write(f"manifests/{name}", deploying)
    assert [finding.place.file for finding in unjudged(fleet)] == [f"manifests/{name}"]
    assert fleet.write(f"manifests/{name}", harmless).findings() == []


def test_an_installed_chart_and_a_saved_render_are_no_strays(fleet):
    fleet.pools(pool()).manifests(AGENT).write("manifests/system.jsonnet", "kind: 'DaemonSet',")
    fleet.chart("", at="manifests/app").release(chart="manifests/app")
    assert fleet.findings() == []
