import pytest
import yaml

from tests.support.builders import resource
from tests.support.pool_files import read_files


def read(tmp_path, machine, labels=None, **spec):
    spec["providerSpec"] = {"value": machine}
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    machine_set = resource("machine.openshift.io/v1beta1", "MachineSet", "a", template=template)
    return read_files(tmp_path, {"set.yaml": yaml.dump(machine_set)})


def test_nodes_get_the_taints_and_labels_of_the_machines_spec(tmp_path):
    found = read(
        tmp_path,
        {},
        labels={"of": "machine", "machine.openshift.io/os-id": "Windows"},
        metadata={"labels": {"node-role.kubernetes.io/infra": ""}},
        taints=[{"key": "infra", "effect": "NoSchedule"}],
    )
    assert found.taints == {"a": ["infra:NoSchedule"]}
    assert found.pool.labels["node-role.kubernetes.io/infra"] == ""
    assert (found.pool.label("of"), found.pool.os) == (None, "windows")


@pytest.mark.parametrize(
    ("machine", "gpu", "capacity"),
    [
        ({"instanceType": "m5.large"}, False, "on-demand"),
        ({"instanceType": "g6.xlarge", "spotMarketOptions": {}}, True, "spot"),
        ({"vmSize": "Standard_NC4as_T4_v3", "spotVMOptions": {}}, True, "spot"),
        (
            {"machineType": "n1-standard-4", "gpus": [{"count": 1}], "preemptible": True},
            True,
            "spot",
        ),
    ],
)
def test_each_cloud_names_its_machine(tmp_path, machine, gpu, capacity):
    pool = read(tmp_path, machine).pool
    assert (bool(pool.gpu), pool.capacity) == (gpu, capacity)


def test_bare_metal_has_no_price_and_may_have_any_accelerator(tmp_path):
    pool = read(tmp_path, {"kind": "BareMetalMachineProviderSpec", "hostSelector": {}}).pool
    assert (pool.capacity, pool.instance_type, pool.gpu_unknown) == (None, None, True)


def test_taints_at_another_depth_are_refused(tmp_path):
    taints = [{"key": "infra", "effect": "NoSchedule"}]
    assert (
        "Move it to spec.template.spec"
        in read(tmp_path, {}, metadata={"taints": taints}).findings[0]
    )


@pytest.mark.parametrize("key", ["pools", "manifests"])
def test_an_autoscaler_decides_the_size_whether_listed_or_deployed(fleet, key):
    machine = {"instanceType": "m5.large", "spotMarketOptions": {"maxPrice": "0.05"}}
    template = {"spec": {"providerSpec": {"value": machine}}}
    sets = (
        resource("machine.openshift.io/v1beta1", "MachineSet", name, replicas=2, template=template)
        for name in "ab"
    )
    size = {"minReplicas": 0, "maxReplicas": 9, "scaleTargetRef": {"name": "b"}}
    scaler = resource("autoscaling.openshift.io/v1beta1", "MachineAutoscaler", "scaler", **size)
    fleet.write("nodes.yaml", *sets, scaler).configure(**{"pools": [], key: ["nodes.yaml"]})
    pools = fleet.plan().clusters[0].pools
    assert [(p.min_size, p.max_size, str(p.max_price)) for p in pools] == [
        (2, 2, "0.05"),
        (0, 9, "0.05"),
    ]
