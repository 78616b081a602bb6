import pytest

from tests.support.builders import GPU_TAINT, db_pool, equal, exists, gpu_pool, pool, resource

GPU, DB = exists("nvidia.com/gpu", "NoSchedule"), exists("dedicated", "NoSchedule")
SPOT, AMD = exists("spot", "NoSchedule"), exists("amd.com/gpu", "NoSchedule")
FILE = "manifests/system.yaml"


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), db_pool(), gpu_pool(taints=[GPU_TAINT, "spot:NoSchedule"]))


def synced(fleet, body):
    fleet.manifests(body).sync()
    return fleet.load(FILE)


def settings(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_a_cluster_policys_list_replaces_the_built_in_entry_so_that_is_carried_over(fleet):
    spec = synced(fleet, resource("nvidia.com/v1", "ClusterPolicy", "it"))["spec"]

    assert spec["daemonsets"]["tolerations"] == [GPU, SPOT]
    assert fleet.read(FILE).count("# poolsync") == 1


def test_an_nvidia_drivers_list_is_added_to_the_built_in_entry(fleet):
    assert synced(fleet, resource("nvidia.com/v1alpha1", "NVIDIADriver", "it"))["spec"] == {
        "tolerations": [SPOT]
    }


def test_amds_components_that_are_on_each_get_the_entry(fleet):
    fleet.pools(
        pool(),
        gpu_pool(),
        gpu_pool("amd", gpu={"vendor": "amd"}, taints=["amd.com/gpu:NoSchedule"]),
    )
    parts = {"devicePlugin": {"enableNodeLabeller": False}, "metricsExporter": {"enable": True}}

    assert synced(fleet, resource("amd.com/v1alpha1", "DeviceConfig", "it", **parts))["spec"] == {
        "devicePlugin": {"enableNodeLabeller": False, "devicePluginTolerations": [AMD]},
        "metricsExporter": {"enable": True, "tolerations": [AMD]},
    }


@pytest.mark.parametrize(
    ("group", "kind", "mode", "entries"),
    [
        ("cloudwatch.aws.amazon.com", "AmazonCloudWatchAgent", "daemonset", [DB, GPU, SPOT]),
        ("cloudwatch.aws.amazon.com", "DcgmExporter", None, [GPU, SPOT]),
        ("cloudwatch.aws.amazon.com", "NeuronMonitor", None, None),
        ("opentelemetry.io", "OpenTelemetryCollector", "daemonset", [DB, GPU, SPOT]),
        ("opentelemetry.io", "OpenTelemetryCollector", None, None),
        ("opentelemetry.io", "OpenTelemetryCollector", "sidecar", None),
        ("monitoring.coreos.com", "PrometheusAgent", "DaemonSet", [DB, GPU, SPOT]),
        ("monitoring.coreos.com", "Prometheus", None, None),
        ("example.com", "DcgmExporter", None, None),
    ],
)
def test_the_kind_and_its_mode_say_where_it_belongs(fleet, group, kind, mode, entries):
    body = resource(f"{group}/v1", kind, "it", mode=mode)

    assert synced(fleet, body)["spec"].get("tolerations") == entries


def test_prometheus_is_a_service_with_its_own_selector(fleet):
    body = resource("monitoring.coreos.com/v1", "Prometheus", "it", nodeSelector={"role": "db"})

    assert synced(fleet, body)["spec"]["tolerations"] == [equal("dedicated", "db")]


def test_calico_tolerates_everything_until_an_override_replaces_that(fleet):
    override = {"spec": {"template": {"spec": {"tolerations": [DB]}}}}

    assert fleet.manifests(resource("operator.tigera.io/v1", "Installation", "it")).findings() == []
    fleet.manifests(
        resource("operator.tigera.io/v1", "Installation", "it", calicoNodeDaemonSet=override)
    )
    assert fleet.findings() == [("gap", "it"), ("hidden-default", "it")]


def test_longhorns_setting_is_a_delimited_string_inside_yaml_inside_a_string(fleet):
    fleet.configure(rules=[{"match": {}, "runOn": {"pools": ["db"]}}])
    body = settings(
        "longhorn-default-setting", **{"default-setting.yaml": "taint-toleration: a=b:NoExecute\n"}
    )

    text = synced(fleet, body)["data"]["default-setting.yaml"]

    assert text == "taint-toleration: a=b:NoExecute;dedicated:NoSchedule\n"


def test_rooks_daemons_count_the_list_for_all(fleet):
    terms = [{"matchExpressions": [{"key": "role", "operator": "In", "values": ["db"]}]}]
    on_db = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}

    def cluster(**placement):
        return resource("ceph.rook.io/v1", "CephCluster", "it", placement=placement)

    assert (
        fleet.manifests(cluster(all={"nodeAffinity": on_db, "tolerations": [DB]})).findings() == []
    )
    placement = synced(fleet, cluster(osd={"nodeAffinity": on_db}))["spec"]["placement"]
    assert [name for name in placement if "tolerations" in placement[name]] == ["osd", "prepareosd"]


def test_rooks_csi_plugin_takes_yaml_in_a_string(fleet):
    body = settings(
        "rook-ceph-operator-config",
        ROOK_CSI_ENABLE_RBD="true",
        CSI_PLUGIN_NODE_AFFINITY="role=db,web",
    )

    text = synced(fleet, body)["data"]["CSI_PLUGIN_TOLERATIONS"]

    assert text == "- key: dedicated  # poolsync\n  operator: Exists\n  effect: NoSchedule\n"


def test_a_config_extends_the_catalogue(fleet):
    lists = [
        {
            "path": "spec.agent.tolerate",
            "runOn": "gpu",
            "vendor": "acme",
            "selects": {"acme.io/chip": "yes"},
        }
    ]
    catalog = {
        "accelerators": [{"vendor": "acme", "resources": ["acme.io/npu"]}],
        "labels": [{"keys": ["acme.io/chip"], "vendor": "acme", "value": "yes"}],
        "operators": [{"group": "acme.io", "kind": "Monitor", "lists": lists}],
    }
    fleet.pools(
        pool(), gpu_pool(), gpu_pool("npu", gpu={"vendor": "acme"}, taints=["npu:NoSchedule"])
    )

    body = synced(fleet.configure(catalog=catalog), resource("acme.io/v1", "Monitor", "it"))

    assert body["spec"] == {"agent": {"tolerate": [exists("npu", "NoSchedule")]}}
