"""With `--cluster`, another cluster is built only if it shares a file that is at stake."""

import json
import re

import pytest
import yaml

from tests.support.builders import daemonset, gpu_pool, pool, template
from tests.support.deployers import (
    GPU,
    application,
    checkout,
    config_map,
    flux_kustomization,
    thing,
)
from tests.support.kustomize import WatchedKustomize

NAMES = ("east", "west", "north")


@pytest.fixture
def built(fleet, tmp_path, monkeypatch):
    """Three clusters with an agent each. It gives those whose agent has been built since."""
    kustomize = WatchedKustomize(tmp_path / "bin", monkeypatch)
    clusters = [{"name": name, "manifests": [f"clusters/{name}"]} for name in NAMES]
    rules = [{"match": {"name": "west-agent"}, "runOn": "all"}]
    checkout(fleet).configure(manifests=[], clusters=clusters, rules=rules)
    for name in NAMES:
        fleet.write(f"clusters/{name}/sync.yaml", flux_kustomization("own", f"./own/{name}"))
        fleet.write(f"own/{name}/agent.yaml", daemonset(f"{name}-agent", tolerations=[GPU]))
    return lambda: set(re.findall(r"(\w+)-agent", "".join(kustomize.builds())))


def share(fleet, text, **spec):
    fleet.write("shared/agent.yaml", text)
    fleet.write("clusters/east/shared.yaml", flux_kustomization("shared", "./shared"))
    fleet.write("clusters/west/shared.yaml", flux_kustomization("shared", "./shared", **spec))


def test_the_others_are_not_built_for_a_pass_or_for_an_edit_of_its_own(fleet, built):
    fleet.write("clusters/north/broken.yaml", "kind: [")
    assert fleet.findings(cluster="east") == []
    assert fleet.run("pools", "--cluster", "east").code == 0
    assert built() == {"east"}
    fleet.write("own/east/agent.yaml", daemonset("east-agent"))
    assert [edit.file for edit in fleet.plan(cluster="east").edits] == ["own/east/agent.yaml"]
    assert built() == {"east"}


@pytest.mark.parametrize("by_variable", [False, True])
def test_an_edit_is_proved_for_the_clusters_that_it_reaches(fleet, built, by_variable):
    """A new entry would fail the test of west's patch."""
    test = [{"op": "test", "path": "/spec/template/spec/tolerations", "value": []}]
    patches = [{"patch": yaml.dump(test), "target": {"name": "agent"}}]
    share(fleet, daemonset(tolerations=[]), patches=patches)
    if by_variable:
        sources = [{"kind": "ConfigMap", "name": "vars", "optional": True}]
        outer = flux_kustomization("outer", "./outer", postBuild={"substituteFrom": sources})
        fleet.write("clusters/west/shared.yaml", outer)
        fleet.write("outer/a.yaml", flux_kustomization("in", "./${AT:=own/west}", patches=patches))
        fleet.write("own/west/vars.yaml", config_map("vars", "flux-system", AT="shared"))
    plan = fleet.plan(cluster="east")
    assert ("gap", "east") in [(found.code, found.cluster) for found in plan.findings]
    assert "shared/agent.yaml" not in [edit.file for edit in plan.edits]
    assert built() == {"east", "west"}


def test_what_only_another_cluster_needs_is_not_reported(fleet, built):
    marked = yaml.dump(daemonset(tolerations=["ENTRY"]), sort_keys=False)
    share(fleet, marked.replace("ENTRY", "{key: nvidia.com/gpu, operator: Exists}  # poolsync"))
    fleet.write("gpu/pool.yaml", gpu_pool()).pools(pool())
    fleet.chart(template(), at="clusters/east/app")
    east = {"name": "east", "manifests": ["clusters/east"]}
    west = {"name": "west", "manifests": ["clusters/west"], "pools": ["gpu/"]}
    north = {"name": "north", "releases": [{"name": "app", "chart": "clusters/east/app"}]}
    plan = fleet.configure(clusters=[east, west, north]).plan(cluster="east", prune=True)
    assert (plan.findings, plan.edits) == ((), ())
    assert fleet.configure(clusters=[east, north]).findings(cluster="east") == [("stale", "agent")]
    assert fleet.configure(clusters=[east, west]).findings(cluster="east") == [("unjudged", None)]


def test_a_cluster_that_only_its_secret_ties_to_a_file_counts(fleet):
    known = {"name": "west", "server": "https://west.example.com"}
    secret = thing("v1", "Secret", "west", "argocd", stringData=known)
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    app = application(path="charts/old", helm={"valueFiles": ["/values/app.yaml"]})
    app["spec"]["destination"] = {"server": known["server"]}
    checkout(fleet).write("hub/app.yaml", app).write("values/app.yaml", "tolerations: []")
    fleet.chart('{{ if .Values.tolerations }}{{ fail "no list" }}{{ end }}', at="charts/old")
    fleet.write("secrets/a.yaml", secret).write("secrets/kustomization.yaml", "resources: [a.yaml]")
    release = {"name": "app", "chart": "charts/app", "values": ["values/app.yaml"]}
    east = {"name": "east", "releases": [release]}
    west = {"name": "west", "manifests": ["hub", "secrets"], "destinations": ["west"]}

    plan = fleet.configure(manifests=[], clusters=[east, west]).plan(cluster="east")

    assert plan.edits == ()
    assert "no list" in plan.findings[-1].message


def test_a_deployer_beside_definitions_counts_though_it_is_written_as_json(fleet, built):
    test = [{"op": "test", "path": "/spec/template/spec/tolerations", "value": []}]
    share(
        fleet,
        daemonset(tolerations=[]),
        patches=[{"patch": yaml.dump(test), "target": {"name": "agent"}}],
    )
    inner = json.dumps(fleet.load("clusters/west/shared.yaml"))
    definition = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things")
    fleet.write("outer/all.yaml", f"{yaml.dump(definition)}---\n{inner}")
    fleet.write("clusters/west/shared.yaml", flux_kustomization("outer", "./outer"))

    assert "shared/agent.yaml" not in [edit.file for edit in fleet.plan(cluster="east").edits]
    assert built() == {"east", "west"}
