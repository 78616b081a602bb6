import io

from tests.support.fleet import Fleet
from tests.support.pool_files import native, node_pool

GPU = node_pool(
    "gpu",
    "{taints: [{key: ml, effect: NoSchedule}], requirements: ["
    "{key: node.kubernetes.io/instance-type, operator: In, values: [g6.xlarge, g6.2xlarge]}]}",
)
OPEN = 'resource "azurerm_kubernetes_cluster_node_pool" "batch" { node_taints = var.taints }'
AGENT = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "agent", "namespace": "system"},
    "spec": {"template": {"spec": {"containers": [{"name": "a", "image": "example.com/a:1"}]}}},
}


def test_json_keeps_the_choices_of_a_pool(fleet):
    (pool,) = fleet.write("pools/gpu.yaml", GPU).run("pools", "-o", "json").json["pools"]
    assert pool["instanceTypes"] == ["g6.xlarge", "g6.2xlarge"]
    assert pool["openLabels"]["node.kubernetes.io/instance-type"] == ["g6.2xlarge", "g6.xlarge"]
    assert (pool["capacities"], pool["architectures"]) == (["spot", "on-demand"], ["amd64"])
    assert (pool["gpu"]["model"], pool["gpuFromType"], pool["gpuUnknown"]) == ("L4", True, False)


def test_unknown_taints_stop_a_sync_until_a_pool_lists_them(fleet):
    fleet.write("pools/main.tf", OPEN).manifests(AGENT)
    assert fleet.run("pools", "-o", "json").json["pools"][0]["taints"] is None
    before = fleet.snapshot()
    assert (fleet.run("sync").code, fleet.snapshot()) == (2, before)
    fleet.write("pools/batch.yaml", native("batch", "{taints: ['batch:NoSchedule']}")).sync()
    assert [entry["key"] for entry in fleet.tolerations()["agent"]] == ["batch"]


def test_pools_can_be_piped_in(fleet, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(GPU.encode())))
    assert "gpu <stdin>:3 (karpenter)" in fleet.run("pools", "-").said
    fleet.manifests(AGENT).configure(pools=["-"]).sync()
    assert [entry["key"] for entry in fleet.tolerations()["agent"]] == ["ml"]


def test_a_path_may_be_anywhere(fleet, tmp_path):
    other = Fleet(tmp_path / "other").write("main.tf", OPEN)
    other.write("terraform.tfvars", 'taints = ["a:NoSchedule"]')
    fleet.write("gpu.yaml", GPU)
    pools = fleet.run("pools", "../other/main.tf", "gpu.yaml", "-o", "json").json["pools"]
    assert [(pool["file"], pool["taints"]) for pool in pools] == [
        (str(other.root / "main.tf"), ["a:NoSchedule"]),
        ("gpu.yaml", ["ml:NoSchedule"]),
    ]


def test_a_link_does_not_lead_out_of_what_was_named(fleet, tmp_path):
    private = Fleet(tmp_path / "private").write("gpu.yaml", GPU)
    (Fleet(tmp_path / "other").root / "link.yaml").symlink_to(private.root / "gpu.yaml")
    result = fleet.run("pools", "../other", "-o", "json")
    assert (result.code, result.json["pools"]) == (2, [])
    assert "outside the folders that were named" in result.said
