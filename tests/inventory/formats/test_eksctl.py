import json

import pytest

from gitops.model.pools import Gpu
from tests.support.pool_files import read_files

TAG = "k8s.io/cluster-autoscaler/node-template/taint/"


def read(tmp_path, key="nodeGroups", **group):
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig"}
    return read_files(tmp_path, {"c.json": json.dumps(config | {key: [{"name": "a", **group}]})})


@pytest.mark.parametrize(
    "group",
    [
        {"taints": {"db": "yes:NoSchedule", "drain": ":NoExecute"}},
        {"taints": {"db": "yes:NoSchedule", "drain": "NoExecute"}},
        {
            "taints": [
                {"key": "db", "value": "yes", "effect": "NoSchedule"},
                {"key": "drain", "effect": "NoExecute"},
            ]
        },
        {
            "overrideBootstrapCommand": "run --register-with-taints=${NODE_TAINTS},"
            "db=yes:NoSchedule,drain:NoExecute"
        },
        {
            "bottlerocket": {
                "settings": {
                    "kubernetes": {"node-taints": {"db": ["yes:NoSchedule"], "drain": ":NoExecute"}}
                }
            }
        },
    ],
)
def test_every_spelling_of_taints(tmp_path, group):
    assert read(tmp_path, **group).taints == {"a": ["db=yes:NoSchedule", "drain:NoExecute"]}


def test_only_a_managed_group_has_the_labels_of_eks(tmp_path):
    managed, unmanaged = (read(tmp_path, key).pool for key in ("managedNodeGroups", "nodeGroups"))
    assert managed.labels["eks.amazonaws.com/nodegroup"] == "a"
    assert unmanaged.label("eks.amazonaws.com/nodegroup") is None
    assert unmanaged.labels["alpha.eksctl.io/nodegroup-name"] == "a"


def test_a_mixed_group_keeps_its_types_capacities_and_size(tmp_path):
    mixed = {
        "instanceTypes": ["g5.xlarge", "g5.12xlarge"],
        "onDemandPercentageAboveBaseCapacity": 20,
    }
    pool = read(tmp_path, instancesDistribution=mixed, minSize=0, maxSize=9).pool
    assert (pool.instance_types, pool.instance_type) == (("g5.xlarge", "g5.12xlarge"), None)
    assert (pool.capacities, pool.min_size, pool.max_size) == (("on-demand", "spot"), 0, 9)
    assert (pool.gpu, pool.gpu_from_type) == (Gpu("nvidia", "A10G"), True)


def test_a_launch_template_hides_the_type(tmp_path):
    assert read(tmp_path, launchTemplate={"id": "lt-1"}).pool.gpu_unknown
    assert not read(tmp_path).pool.gpu_unknown


def test_a_startup_taint_has_no_other_place_here(tmp_path):
    pool = read(tmp_path, taints={"node.cilium.io/agent-not-ready": "true:NoExecute"}).pool
    assert (len(pool.taints), len(pool.startup_taints)) == (0, 1)


def test_autoscaler_tags_that_agree_are_quiet(tmp_path):
    found = read(
        tmp_path, taints={"x.io/db": "a:NoSchedule"}, tags={f"{TAG}x.io/db": "a:NoSchedule"}
    )
    assert found.findings == []


def test_autoscaler_tags_that_differ_are_a_warning(tmp_path):
    found = read(tmp_path, taints={"db": "a:NoSchedule"}, tags={f"{TAG}db": "b:NoSchedule"})
    assert found.taints == {"a": ["db=a:NoSchedule"]}
    assert found.finding.startswith(
        "pool-drift c.json:1: The autoscaler tags of pool a lack db=a:NoSchedule, "
        "and have db=b:NoSchedule, which its nodes lack."
    )


def test_auto_mode_brings_two_pools(tmp_path):
    text = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nautoModeConfig: {enabled: true}\n"
    assert read_files(tmp_path, {"c.yaml": text}).taints == {
        "general-purpose": [],
        "system": ["CriticalAddonsOnly:NoSchedule"],
    }
