import yaml

from tests.support.builders import daemonset, deployment, pool, resource
from tests.support.pool_files import native, read_files

KEY = "cloud.google.com/compute-class"
AUTOMATIC = {"nodePoolAutoCreation": {"enabled": True}}


def compute_class(name, *priorities, **spec):
    return resource("cloud.google.com/v1", "ComputeClass", name, priorities=[*priorities], **spec)


def read(tmp_path, document, **others):
    files = {f"{name}.yaml": text for name, text in others.items()}
    return read_files(tmp_path, {"class.yaml": yaml.dump(document), **files})


def test_priorities_are_one_pool_unless_their_nodes_differ_for_a_pod(tmp_path):
    config = {"taints": [{"key": "team", "effect": "NoSchedule"}], "nodeLabels": {"team": "ml"}}
    document = compute_class(
        "ml",
        {"machineFamily": "n2", "spot": True},
        {"machineFamily": "c3"},
        {"machineFamily": "c4a"},
        {"gpu": {"type": "nvidia-l4", "count": 2}, "spot": True},
        {"tpu": {"type": "tpu-v5p-slice", "count": 4}},
        {"machineType": "n2-standard-8", "taints": [{"key": "last", "effect": "NoExecute"}]},
        nodePoolConfig=config,
        **AUTOMATIC,
    )
    found = read(tmp_path, document)
    shared = {"team:NoSchedule", f"{KEY}=ml:NoSchedule"}
    assert found.findings == []
    assert all(shared <= set(taints) for taints in found.taints.values())
    assert {name: set(taints) - shared for name, taints in found.taints.items()} == {
        "ml": set(),
        "ml_3": {"kubernetes.io/arch=arm64:NoSchedule"},
        "ml_4": {"nvidia.com/gpu=present:NoSchedule"},
        "ml_5": {"google.com/tpu=present:NoSchedule"},
        "ml_6": {"last:NoExecute"},
    }
    first, gpu = found.pools["ml"], found.pools["ml_4"]
    assert (first.capacities, first.conditional_taints) == (("spot", "on-demand"), frozenset())
    assert first.label("cloud.google.com/machine-family").values == {"n2", "c3"}
    assert (first.labels[KEY], first.labels["team"], first.gpu_unknown) == ("ml", "ml", False)
    assert (gpu.gpu.count, gpu.labels["cloud.google.com/gke-spot"]) == (2, "true")


def test_the_clusters_default_class_has_no_taint(tmp_path):
    document = compute_class("default", {"machineFamily": "n4"}, **AUTOMATIC)
    assert read(tmp_path, document).taints == {"default": []}


def test_a_name_that_no_taint_can_hold_is_unreadable(tmp_path):
    found = read(tmp_path, compute_class("größe", {"machineFamily": "n4"}, **AUTOMATIC))
    assert 'class.yaml:4: pool größe: taint value "größe" is not valid' in found.finding


def test_a_node_pool_may_have_the_name_of_a_class(tmp_path):
    document = compute_class("batch", {"machineFamily": "n4"}, **AUTOMATIC)
    found = read(tmp_path, document, own="{name: batch, config: {machineType: e2-small}}")
    assert (set(found.pools), found.findings) == ({"compute-class/batch", "gke/batch"}, [])


def test_a_further_pool_never_has_the_name_of_another_class(tmp_path):
    document = compute_class("l4", {"machineFamily": "n4"}, {"machineFamily": "c4a"}, **AUTOMATIC)
    found = read(tmp_path, document, other=yaml.dump(compute_class("l4-2", **AUTOMATIC)))
    assert (set(found.pools), found.findings) == ({"l4", "l4_2", "l4-2"}, [])


def test_a_class_without_auto_creation_only_stands_in_for_pools_that_no_file_has(tmp_path):
    document = compute_class("batch", {"nodepools": ["known", "other"]}, {"machineFamily": "n2"})
    found = read(tmp_path, document, known=native("known", f"{{labels: {{{KEY}: batch}}}}"))
    assert found.taints == {"known": [], "other": [f"{KEY}=batch:NoSchedule"]}
    assert "uses the node pool other, which no file describes" in found.finding


def test_deployed_it_needs_an_entry_of_agents_and_none_of_the_pods_that_select_it(fleet):
    labels = {"cloud.google.com/default-compute-class": "batch"}
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "jobs", "labels": labels},
    }
    fleet.pools(pool(provider="gke")).manifests(
        compute_class("batch", {"machineFamily": "n2"}, **AUTOMATIC),
        namespace,
        daemonset(),
        deployment("chooses", nodeSelector={KEY: "batch"}),
        deployment("defaults", namespace="jobs"),
        deployment("plain"),
    )
    plan = fleet.plan()
    assert [(f.code, f.workload.name) for f in plan.findings] == [("gap", "agent")]
    assert {row.workload.ref.name: set(row.reach.lands) for row in plan.clusters[0].coverage} == {
        "agent": {"general"},
        "chooses": {"batch"},
        "defaults": {"batch"},
        "plain": {"general"},
    }
