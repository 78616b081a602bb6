import shutil

import pytest
import yaml

from tests.support.builders import daemonset, db_pool, exists, gpu_pool, pool
from tests.support.deployers import (
    EDGE,
    GPU,
    HARD_CODED,
    checkout,
    complaint,
    edited,
    kustomized,
    pod_patch,
)

LIST = "/spec/template/spec/tolerations"
TARGET = {"kind": "DaemonSet", "name": "agent"}
PATCH = pod_patch(tolerations=[EDGE])
OPERATIONS = [{"op": "replace", "path": LIST, "value": [EDGE]}]


@pytest.fixture
def fleet(fleet):
    checkout(fleet, "prod").write("base/agent.yaml", daemonset(tolerations=[exists("base")]))
    fleet.write("base/retired.yaml", daemonset("retired"))
    return fleet.write("base/kustomization.yaml", {"resources": ["agent.yaml"]})


def overlay(fleet, name="prod", **fields):
    return fleet.write(f"{name}/kustomization.yaml", {"resources": ["../base"], **fields})


@pytest.mark.parametrize(
    ("fields", "content", "winner"),
    [
        ({"patches": [{"path": "patch.yaml"}]}, PATCH, "patch"),
        ({"patchesStrategicMerge": ["patch.yaml"]}, PATCH, "patch"),
        ({"patchesJson6902": [{"path": "patch.yaml", "target": TARGET}]}, OPERATIONS, "patch"),
        ({"patches": [{"patch": yaml.dump(PATCH)}]}, PATCH, "kustomization"),
        ({"patches": [{"patch": yaml.dump(OPERATIONS), "target": TARGET}]}, PATCH, "kustomization"),
        (
            {"transformers": ["patch.yaml"]},
            {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "p"}}
            | {"patch": yaml.dump(PATCH)},
            "patch",
        ),
    ],
)
def test_the_patch_whose_list_wins_is_edited(fleet, fields, content, winner):
    overlay(fleet, namePrefix="prod-", **fields).write("prod/patch.yaml", content)
    assert edited(fleet) == [f"prod/{winner}.yaml"]
    assert kustomized(fleet, "prod") == {"prod-agent": [EDGE, GPU]}
    assert "# poolsync" in fleet.read(f"prod/{winner}.yaml")


def test_the_base_is_edited_where_patches_only_add_to_its_list(fleet):
    append = [{"op": "add", "path": f"{LIST}/-", "value": EDGE}]
    patches = [{"patch": yaml.dump(append), "target": TARGET}]
    overlay(fleet, patches=[*patches, {"patch": yaml.dump(pod_patch(hostPID=True))}])
    assert edited(fleet) == ["base/agent.yaml"]
    assert kustomized(fleet, "prod") == {"agent": [exists("base"), GPU, EDGE]}


def test_a_patch_of_another_workload_is_left_alone(fleet):
    overlay(fleet, patches=[{"path": "patch.yaml", "target": {"labelSelector": "tier=other"}}])
    assert edited(fleet.write("prod/patch.yaml", PATCH)) == ["base/agent.yaml"]


def test_without_a_config_only_what_nothing_includes_is_built(fleet):
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    overlay(fleet, components=["../edge"]).write("edge/patch.yaml", PATCH)
    fleet.write("edge/kustomization.yaml", component | {"patches": [{"path": "patch.yaml"}]})
    for folder in ("base", "edge", "prod"):
        shutil.move(fleet.root / folder, fleet.root / "manifests" / folder)
    (fleet.root / "poolsync.yaml").unlink()
    assert fleet.findings() == [("gap", "agent")]
    assert edited(fleet) == ["manifests/edge/patch.yaml"]
    assert kustomized(fleet, "manifests/prod") == {"agent": [EDGE, GPU]}


def test_a_shared_base_serves_every_cluster_and_the_edit_names_them(fleet):
    overlay(overlay(fleet, "east"), "west", nameSuffix="-west")
    fleet.write("east.yaml", pool(), gpu_pool()).write("west.yaml", pool(), db_pool())
    clusters = [{"name": n, "pools": [f"{n}.yaml"], "manifests": [n]} for n in ("east", "west")]
    (edit,) = fleet.configure(pools=[], manifests=[], clusters=clusters).sync()["edits"]
    assert edit["file"] == "base/agent.yaml"
    assert {w["cluster"] for w in edit["changes"][0]["workloads"]} == {"east", "west"}
    wanted = [exists("base"), exists("dedicated", "NoSchedule"), GPU]
    assert kustomized(fleet, "west") == {"agent-west": wanted}


def test_pruning_reaches_an_inline_patch(fleet):
    overlay(fleet, patches=[{"patch": yaml.dump(PATCH)}]).sync()
    assert edited(fleet.pools(pool()), "--prune") == ["prod/kustomization.yaml"]
    assert kustomized(fleet, "prod") == {"agent": [EDGE]}


def test_new_patches_follow_the_old_and_keep_their_comments(fleet):
    fleet.write("base/kustomization.yaml", {"resources": ["agent.yaml", "retired.yaml"]})
    old = """\
resources:
  - https://git.example.com/other/agents//base?ref=v1
namePrefix: prod-
patches:
  # for the edge
  - path: patch.yaml
"""
    fleet.write("prod/kustomization.yaml", old)
    fleet.write(
        "prod/patch.yaml", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}
    )
    fleet.write("prod/kustomization.yaml", old + "    target: {kind: ConfigMap}\n")
    shutil.copytree(fleet.root / "base", fleet.root / "vendor/base")
    fleet.configure(mirrors={"git.example.com/other/agents": "vendor"})
    assert edited(fleet) == ["prod/kustomization.yaml"]
    new = fleet.read("prod/kustomization.yaml")
    assert new.startswith(old)
    fleet.write("prod/kustomization.yaml", new.replace(old.splitlines()[1], "  - ../base"))
    assert kustomized(fleet, "prod") == {"prod-agent": [exists("base"), GPU], "prod-retired": [GPU]}


@pytest.mark.parametrize(
    ("entry", "winner"),
    [
        ({"valuesFile": "values.yaml"}, "values"),
        ({"valuesFile": "values.yaml", "valuesInline": {"tolerations": [EDGE]}}, "kustomization"),
        (
            {"valuesFile": "values.yaml", "valuesMerge": "merge"}
            | {"valuesInline": {"tolerations": [exists("loses")]}},
            "values",
        ),
        (
            {"valuesInline": {"tolerations": [exists("loses")]}}
            | {"additionalValuesFiles": ["values.yaml"]},
            "values",
        ),
    ],
)
def test_helm_charts_take_their_values_in_the_order_of_kustomize(fleet, entry, winner):
    shutil.copytree(fleet.root / "charts", fleet.root / "prod/charts")
    fleet.write("prod/values.yaml", {"tolerations": [EDGE]})
    fleet.write("prod/kustomization.yaml", {"helmCharts": [{"name": "app", **entry}]})
    assert edited(fleet) == [f"prod/{winner}.yaml"]
    assert kustomized(fleet, "prod", "--enable-helm") == {"agent": [EDGE, GPU]}


def test_a_hard_coded_chart_gets_a_patch(fleet):
    fleet.chart(HARD_CODED, at="prod/charts/app")
    fleet.write("prod/kustomization.yaml", {"namePrefix": "p-", "helmCharts": [{"name": "app"}]})
    assert edited(fleet) == ["prod/kustomization.yaml"]
    assert kustomized(fleet, "prod", "--enable-helm") == {"p-agent": [EDGE, GPU]}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            {"resources": ["../bass"]},
            "kustomization.yaml:2: bass does not exist. Did you mean base?",
        ),
        ({"resources": ["../../outside"]}, "is outside the repository"),
        ({"Crds": ["../../outside.json"]}, "is outside the repository"),
        ({"resources": ["."]}, "prod includes itself"),
        ({"patchs": []}, "Did you mean patches?"),
        (
            {"generators": ["plugin.yaml"]},
            "plugin.yaml:1: Runner is a plugin, and poolsync runs none",
        ),
        (
            {"patches": [{"patch": yaml.dump(pod_patch("other"))}]},
            "kustomize cannot build prod: no",
        ),
    ],
)
def test_what_cannot_be_built_is_unreadable(fleet, fields, said):
    plugin = {"apiVersion": "example.com/v1", "kind": "Runner", "metadata": {"name": "r"}}
    overlay(fleet, **fields).write("prod/plugin.yaml", plugin)
    assert said in complaint(fleet)


def test_an_empty_kustomization_is_not_taken_for_an_empty_cluster(fleet):
    assert "the file is empty" in complaint(fleet.write("prod/kustomization.yaml", "# nothing\n"))


def test_kubectl_serves_where_kustomize_is_missing(fleet, tmp_path, monkeypatch):
    (tools := tmp_path / "bin").mkdir()
    kubectl = shutil.which("kubectl")
    monkeypatch.setenv("PATH", str(tools))
    assert "need kustomize or kubectl" in complaint(overlay(fleet))
    (tools / "kubectl").symlink_to(kubectl)
    assert fleet.findings() == [("gap", "agent")]
