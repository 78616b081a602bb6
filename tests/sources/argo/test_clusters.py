"""Argo CD's clusters, said once for every ApplicationSet: in Secrets, or in the config."""

import base64

import pytest
import yaml

from tests.support.builders import template
from tests.support.deployers import (
    GPU,
    application,
    application_set,
    checkout,
    complaint,
    edited,
    thing,
)

SET = "manifests/set.yaml"
TOKEN = "never-shown-bearer-token"


@pytest.fixture
def fleet(fleet):
    return checkout(fleet).chart(template(name="{{ .Release.Name }}"))


def secret(name, **labels):
    data = {"name": name, "server": f"https://{name}.example.com", "config": TOKEN}
    made = thing("v1", "Secret", f"cluster-{name}", "argocd", stringData=data)
    made["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster", **labels}
    made["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": TOKEN}
    return made


def clusters(version=None, **labels):
    values = {"values": {"version": version}} if version else {}
    return {"clusters": {"selector": {"matchLabels": labels}, **values}}


def names(fleet):
    plan = fleet.plan()
    assert {finding.code.value for finding in plan.findings} <= {"gap"}, plan.findings
    return [sorted(one.workload.ref.name for one in c.coverage) for c in plan.clusters]


def test_each_nested_generator_selects_from_the_secrets_or_else_from_the_config(fleet):
    versions = [clusters("old", logs="true"), clusters("new", tier="lab")]
    merge = {"merge": {"mergeKeys": ["server"], "generators": versions}}
    matrix = {"matrix": {"generators": [merge, {"list": {"elements": [{"app": "logs"}]}}]}}
    made = application_set([matrix], application("{{app}}-{{name}}-{{values.version}}"))
    encoded = secret("west", logs="true", tier="lab")
    encoded["data"] = {
        k: base64.b64encode(v.encode()).decode() for k, v in encoded.pop("stringData").items()
    }
    inner = secret("south", logs="true")
    target = {
        "template": {
            "metadata": inner["metadata"],
            "data": {"name": "south", "server": "{{ .url }}"},
        }
    }
    external = thing("external-secrets.io/v1", "ExternalSecret", "south", spec={"target": target})
    fleet.write(
        SET, made, secret("east", logs="true"), encoded, external, secret("off", tier="lab")
    )
    assert names(fleet) == [["logs-east-old", "logs-south-old", "logs-west-new"]]

    given = [
        {"name": name, "server": name, "metadata": {"labels": {"logs": logs}}}
        for name, logs in (("a", "true"), ("b", "false"))
    ]
    assert names(fleet.configure(applicationSets={"*": given})) == [["logs-a-old"]]


def test_an_entry_for_another_generator_leaves_the_clusters_to_the_glob(fleet):
    matrix = {"matrix": {"generators": [clusters(), {"pullRequest": {}}]}}
    fleet.write(SET, application_set([matrix], application("{{name}}-{{number}}")))
    fleet.configure(applicationSets={"*": [{"name": "east"}], "agents": [{"number": "7"}]})
    assert names(fleet) == [["east-7"]]


def test_secrets_that_a_generated_application_deploys_count_too(fleet):
    more = application_set([clusters(hub="true")], application("more", path="more"))
    more["metadata"]["name"] = "more"
    fleet.write("more/east.yaml", secret("east"))
    fleet.write(SET, application_set([clusters()], application("on-{{name}}")), more)
    own = secret("hub", hub="true")
    assert names(fleet.write("manifests/hub.yaml", own)) == [["on-east", "on-hub", "on-in-cluster"]]
    own["stringData"]["server"] = "https://kubernetes.default.svc"
    assert names(fleet.write("manifests/hub.yaml", own)) == [["on-east", "on-hub"]]


def test_a_destination_by_server_goes_to_the_cluster_of_that_name(fleet):
    app = application("on-{{name}}")
    app["spec"]["destination"] = {"server": "{{server}}", "namespace": "system"}
    both = secret("east", a="b"), secret("west", a="b")
    fleet.write(SET, application_set([clusters(a="b")], app), *both)
    listed = [{"name": "east"}, {"name": "other", "destinations": ["west"]}, {"name": "west"}]
    assert names(fleet.configure(clusters=listed)) == [["on-east"], ["on-west"], ["on-west"]]


def test_no_credential_reaches_a_report_or_the_cache(fleet, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("POOLSYNC_CACHE_DIR", str(cache := tmp_path_factory.mktemp("cache")))
    east = secret("east", a="b")
    east["stringData"]["server"] = f"https://admin:{TOKEN}@east.example.com"
    app = application(helm={"valuesObject": {"tolerations": [{"key": "{{ toJson . }}"}]}})
    fleet.write("manifests/kustomization.yaml", {"resources": ["set.yaml"]})
    fleet.write(SET, application_set([clusters(a="b")], app, goTemplate=True), east)
    for _ in ("cold", "warm"):
        said = str(fleet.plan()) + fleet.run("check", "-o", "json").said
        assert "east.example.com" in said
        assert TOKEN not in said
    assert any(cache.iterdir())
    assert not any(
        TOKEN.encode() in file.read_bytes() for file in cache.rglob("*") if file.is_file()
    )


def test_an_annotation_is_needed_only_where_it_may_decide_scheduling(fleet):
    def with_values(text):
        app = application(helm={"values": f"role: {{{{metadata.annotations.role}}}}\n{text}"})
        app["spec"]["destination"]["namespace"] = "{{metadata.annotations.logs_namespace}}"
        return fleet.write(SET, application_set([clusters()], app))

    fleet.configure(applicationSets={"*": [{"name": "east"}]})
    for text in ("nodeSelector:\n  pool: ", "agent:\n  enabled: ", ""):
        said = complaint(with_values(text + "{{metadata.annotations.x}}\n"))
        assert "{{metadata.annotations.x}} has no value" in said
    assert edited(with_values("")) == [SET]
    assert fleet.plan().clusters[0].coverage[0].workload.ref.namespace == "logs-namespace"
    text = fleet.load(SET)["spec"]["template"]["spec"]["source"]["helm"]["values"]
    assert yaml.safe_load(text.removeprefix("role: {{metadata.annotations.role}}")) == {
        "tolerations": [GPU]
    }


@pytest.mark.parametrize("hidden", ["ENC[AES256_GCM,data:YQ==,type:str]", "{{ .tier }}", "${TIER}"])
def test_a_label_that_git_hides_is_unreadable_only_if_it_selects(fleet, hidden):
    fleet.write("manifests/clusters.yaml", secret("west", tier=hidden, logs="true"))
    fleet.write(SET, application_set([clusters(logs="true")], application("{{name}}")))
    assert names(fleet) == [["west"]]
    fleet.write(SET, application_set([clusters(tier="lab")], application("{{name}}")))
    assert "selects clusters by the label tier" in complaint(fleet)
