"""A report's snippet for the config is pasted as text, and gives no key twice."""

import re
from textwrap import dedent, indent

import pytest
import yaml

from gitops.report.pasting import fitted
from tests.support.builders import daemonset, db_pool, exists, pool, resource, template
from tests.support.deployers import GPU, checkout, thing
from tests.support.snapshots import against, patches

HEAD = "apiVersion: poolsync.dev/v1\nkind: Config\nmanifests: [manifests/]\npools: [pools/]\n"
RULES = "rules:\n  - {match: {name: other}, runOn: all}\n"


def printed(fleet):
    text = fleet.run("check", "--output", "markdown").out
    return dedent(re.search(r"```yaml\n(.*?) *```", text, re.DOTALL)[1])


def paste_under(fleet, key, spaces=0):
    pasted = f"{key}:\n{indent(printed(fleet), ' ' * spaces)}"
    fleet.write("poolsync.yaml", fleet.read("poolsync.yaml").replace(f"{key}:\n", pasted))


@pytest.mark.parametrize(
    ("config", "spaces", "has_key"),
    [
        ("", 0, True),
        (RULES, 0, False),
        (f"{RULES}clusters:\n  - name: prod\n", 4, True),
        (f"clusters:\n  - name: prod\n{indent(RULES, '    ')}", 4, False),
    ],
)
def test_rules_join_those_of_the_config_or_of_their_cluster(fleet, config, spaces, has_key):
    agents = daemonset("traefik"), daemonset("haproxy-ingress")
    fleet.pools(pool(), db_pool()).manifests(*agents, daemonset("other", tolerations=[exists()]))
    fleet.write("poolsync.yaml", HEAD + config)

    assert ("# Under rules, which is there already:" in fleet.run("check").out) is not has_key
    findings = fleet.run("check", "--output", "json").json["findings"]
    assert [[*yaml.safe_load(found["snippet"])] for found in findings] == [["rules"]] * 2

    fleet.write("poolsync.yaml", HEAD + config + indent(printed(fleet), " " * spaces))
    assert fleet.findings() == []


def test_a_stand_in_joins_those_that_the_release_has(fleet):
    fleet.pools(pool()).chart("{{- if .Values.apiKey }}\n" + template() + "{{- end }}")
    fleet.release(set={"region": "east"}).manifests(daemonset("other"))

    paste_under(fleet, "set", spaces=2)

    assert fleet.load("poolsync.yaml")["releases"][0]["set"].keys() == {"region", "apiKey"}
    assert fleet.findings() == []


def test_an_operator_joins_the_catalogue_that_the_config_has(fleet):
    lists = {part: {"tolerations": [exists("other")]} for part in ("agent", "server")}
    fleet.pools(pool(), db_pool()).manifests(resource("example.com/v1", "Probe", "a", **lists))
    known = {"group": "example.com", "kind": "Known", "lists": [{"path": "spec.tolerations"}]}

    paste_under(fleet.configure(catalog={"operators": [known]}), "operators")

    assert len(fleet.load("poolsync.yaml")["catalog"]["operators"]) == 2
    assert not fleet.plan().not_judged


def test_a_provider_joins_those_that_the_config_has(fleet):
    spec = {"inputsFrom": [{"name": "prs"}], "resources": [daemonset("a", tolerations=[GPU])]}
    made = thing("fluxcd.controlplane.io/v1", "ResourceSet", "apps", spec=spec)
    checkout(fleet).manifests(made).configure(inputProviders={"other": []})

    paste_under(fleet, "inputProviders")

    assert fleet.load("poolsync.yaml")["inputProviders"].keys() == {"other", "prs"}
    assert fleet.findings() == []


def test_an_environment_joins_the_values_that_the_config_has_for_helmfile(fleet):
    release = "{name: '{{ .Environment.Name }}', chart: ./charts/app, values: [app.yaml]}"
    text = f"environments: {{prod: {{}}}}\n---\nreleases: [{release}]\n"
    checkout(fleet, "helmfile.yaml.gotmpl").write("helmfile.yaml.gotmpl", text)
    fleet.write("app.yaml", {"tolerations": [GPU]}).configure(helmfile={"values": {"a": "b"}})

    paste_under(fleet, "helmfile")

    assert fleet.load("poolsync.yaml")["helmfile"] == {"environment": "prod", "values": {"a": "b"}}
    assert fleet.findings() == []


def test_a_rule_that_allows_a_patch_joins_the_others(fleet):
    checkout(fleet).manifests(daemonset("other", tolerations=[GPU]))
    fleet.write("poolsync.yaml", HEAD + RULES)
    plan = against(fleet, live := daemonset(namespace="kube-system"))

    fleet.write("poolsync.yaml", HEAD + RULES + fitted(*plan.findings, plan.config_keys).snippet)

    assert patches(against(fleet, live)) == {"kube-system/agent": [GPU]}


def test_a_charts_value_may_have_the_name_of_a_key_of_the_config(fleet):
    fleet.pools(db_pool()).chart(template(value="rules.tolerations"), defaults={"rules": {}})

    assert [*yaml.safe_load(printed(fleet.configure(rules=[]).release(values=[])))] == ["rules"]
