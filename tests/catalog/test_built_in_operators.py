"""Each built-in operator: which pods a resource makes, and where their entries are written."""

import pytest
import yaml

from gitops.catalog.catalog import built_in
from gitops.model.edits import dotted
from tests.support.builders import db_pool, equal, exists, gpu_pool, pool, resource
from tests.support.fleet import Fleet

GPU, DB = exists("nvidia.com/gpu", "NoSchedule"), exists("dedicated", "NoSchedule")
HOME = [equal("dedicated", "db")]
ALL = [DB, GPU]
TERM = "{matchExpressions: [{key: role, operator: In, values: [db]}]}"
ON_DB = f"{{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{TERM}]}}}}"
PINNED = "{nodeSelector: {role: db}}"
ONE_GPU = "{resources: {limits: {nvidia.com/gpu: 1}}}"
POD = f"{{podTemplate: {{spec: {PINNED}}}}}"
VM, LOGGING = "operator.victoriametrics.com", "logging.banzaicloud.io"


def each(group, kinds, spec, written):
    return [(f"{group}/{kind}", spec, written) for kind in kinds.split()]


def services(kind, *parts):
    spec = ", ".join(f"{part}: {PINNED}" for part in parts)
    return kind, spec, {f"{part}.tolerations": HOME for part in parts}


# The group and kind, the inside of its spec, and every list that `sync` leaves in that spec.
CASES = [
    *each(LOGGING, "FluentbitAgent", "", {"tolerations": ALL}),
    (f"{LOGGING}/Logging", "controlNamespace: logging", {}),
    (
        f"{LOGGING}/Logging",
        f"fluentbit: {{}}, fluentd: {PINNED}",
        {"fluentbit.tolerations": ALL, "fluentd.tolerations": HOME},
    ),
    (f"{LOGGING}/FluentdConfig", PINNED[1:-1], {"tolerations": HOME}),
    (
        f"{LOGGING}/SyslogNGConfig",
        f"statefulSet: {{spec: {{template: {{spec: {PINNED}}}}}}}",
        {"statefulSet.spec.template.spec.tolerations": HOME},
    ),
    ("logging-extensions.banzaicloud.io/HostTailer", "", {"workloadOverrides.tolerations": ALL}),
    services("logging-extensions.banzaicloud.io/EventTailer", "workloadOverrides"),
    ("fluentbit.fluent.io/FluentBit", "", {"tolerations": ALL}),
    ("fluentbit.fluent.io/Collector", PINNED[1:-1], {"tolerations": HOME}),
    ("fluentd.fluent.io/Fluentd", "mode: agent", {"tolerations": ALL}),
    ("fluentd.fluent.io/Fluentd", "", {}),
    (
        "agent.k8s.elastic.co/Agent",
        "daemonSet: {}",
        {"daemonSet.podTemplate.spec.tolerations": ALL},
    ),
    (
        "beat.k8s.elastic.co/Beat",
        f"deployment: {POD}",
        {"deployment.podTemplate.spec.tolerations": HOME},
    ),
    (
        "elasticsearch.k8s.elastic.co/Elasticsearch",
        f"nodeSets: [{{name: hot}}, {POD}]",
        {"nodeSets[1].podTemplate.spec.tolerations": HOME},
    ),
    *(
        (kind.replace("/", ".k8s.elastic.co/"), POD[1:-1], {"podTemplate.spec.tolerations": HOME})
        for kind in (
            "kibana/Kibana",
            "apm/ApmServer",
            "enterprisesearch/EnterpriseSearch",
            "logstash/Logstash",
            "maps/ElasticMapsServer",
        )
    ),
    ("observability.openshift.io/ClusterLogForwarder", "", {"collector.tolerations": ALL}),
    ("logging.openshift.io/LogFileMetricExporter", "", {"tolerations": ALL}),
    ("logging.openshift.io/ClusterLogging", "logStore: {type: lokistack}", {}),
    ("logging.openshift.io/ClusterLogging", "collection: {}", {"collection.tolerations": ALL}),
    (
        "logging.openshift.io/ClusterLogging",
        "collection: {logs: {fluentd: {tolerations: []}}}",
        {"collection.logs.fluentd.tolerations": ALL},
    ),
    (f"{VM}/VMAgent", "daemonSetMode: true", {"tolerations": ALL}),
    (f"{VM}/VLAgent", "k8sCollector: {enabled: true}", {"tolerations": ALL}),
    *each(
        VM,
        "VMAgent VLAgent VMSingle VMAlert VMAlertmanager VMAnomaly VMAuth VLSingle VLogs VTSingle",
        PINNED[1:-1],
        {"tolerations": HOME},
    ),
    services(f"{VM}/VMCluster", "vminsert", "vmselect", "vmstorage"),
    services(f"{VM}/VLCluster", "vlinsert", "vlselect", "vlstorage"),
    services(f"{VM}/VTCluster", "insert", "select", "storage"),
    *each("monitoring.coreos.com", "Alertmanager ThanosRuler", PINNED[1:-1], {"tolerations": HOME}),
    ("collectors.grafana.com/Alloy", "", {"controller.tolerations": ALL}),
    ("collectors.grafana.com/Alloy", "controller: {type: statefulset}", {}),
    (
        "datadoghq.com/DatadogAgent",
        f"global: {{csi: {{enabled: true}}}}, override: {{clusterAgent: {PINNED}}}",
        {
            "global.csi.tolerations": ALL,
            "override.clusterAgent.tolerations": HOME,
            "override.nodeAgent.tolerations": ALL,
        },
    ),
    (
        "datadoghq.com/DatadogAgent",
        f"override: {{nodeAgent: {{disabled: true}}, clusterChecksRunner: {PINNED}}}",
        {},
    ),
    ("datadoghq.com/DatadogCSIDriver", "", {"override.tolerations": ALL}),
    *(
        (
            "dynatrace.com/DynaKube",
            f"oneAgent: {{{mode}: {{}}}}, logMonitoring: {{}}",
            {f"oneAgent.{mode}.tolerations": ALL},
        )
        for mode in ("cloudNativeFullStack", "classicFullStack", "hostMonitoring")
    ),
    (
        "dynatrace.com/DynaKube",
        "oneAgent: {applicationMonitoring: {}}, logMonitoring: {}, kspm: {}",
        {
            "templates.logMonitoring.tolerations": ALL,
            "templates.kspmNodeConfigurationCollector.tolerations": ALL,
        },
    ),
    ("dynatrace.com/EdgeConnect", PINNED[1:-1], {"tolerations": HOME}),
    ("mellanox.com/NicClusterPolicy", "ofedDriver: {}", {"tolerations": [DB]}),
    (
        "mellanox.com/NicClusterPolicy",
        f"nvIpam: {{}}, deploymentNodeAffinity: {ON_DB}",
        {"tolerations": [DB], "deploymentTolerations": HOME},
    ),
    ("mellanox.com/NicNodePolicy", PINNED[1:-1], {"tolerations": [DB]}),
    ("sriovnetwork.openshift.io/SriovOperatorConfig", "", {}),
    ("nmstate.io/NMState", "", {}),
    ("nmstate.io/NMState", "tolerations: []", {"tolerations": ALL}),
    ("metallb.io/MetalLB", "controllerNodeSelector: {role: db}", {"controllerTolerations": HOME}),
    ("gateway.envoyproxy.io/EnvoyProxy", "provider: {kubernetes: {envoyDaemonSet: {}}}", {}),
    (
        "gateway.envoyproxy.io/EnvoyProxy",
        f"provider: {{type: Kubernetes, kubernetes: {{envoyDeployment: {{pod: {PINNED}}}}}}}",
        {"provider.kubernetes.envoyDeployment.pod.tolerations": HOME},
    ),
    ("deviceplugin.intel.com/GpuDevicePlugin", "", {}),
    *(
        (f"deviceplugin.intel.com/{device}DevicePlugin", PINNED[1:-1], {"tolerations": [DB]})
        for device in ("Dlb", "Dsa", "Fpga", "Iaa", "Npu", "Qat", "Sgx")
    ),
    ("nfd.kubernetes.io/NodeFeatureDiscovery", "", {}),
    (
        "nfd.openshift.io/NodeFeatureDiscovery",
        "operand: {gcNodeSelector: {role: db}}",
        {"operand.gcTolerations": HOME},
    ),
    (
        "kubevirt.io/KubeVirt",
        f"infra: {{nodePlacement: {PINNED}}}",
        {"infra.nodePlacement.tolerations": HOME, "workloads.nodePlacement.tolerations": ALL},
    ),
    services("cdi.kubevirt.io/CDI", "infra", "workload"),
    ("hco.kubevirt.io/HyperConverged", "", {}),
    (
        "serving.kserve.io/InferenceService",
        f"predictor: {{model: {ONE_GPU}}}, explainer: {PINNED}",
        {"predictor.tolerations": [GPU], "explainer.tolerations": HOME},
    ),
    *(
        (
            f"ceph.rook.io/{kind}",
            f"{part}: {{placement: {{nodeAffinity: {ON_DB}}}}}",
            {f"{part}.placement.tolerations": HOME},
        )
        for kind, part in [
            ("CephFilesystem", "metadataServer"),
            ("CephObjectStore", "gateway"),
            ("CephNFS", "server"),
        ]
    ),
    ("csi.ceph.io/OperatorConfig", "", {"driverSpecDefaults.nodePlugin.tolerations": ALL}),
    ("csi.ceph.io/Driver", "", {"nodePlugin.tolerations": ALL}),
]


def lists_in(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        if str(key).endswith("olerations"):
            yield dotted((*path, key)), child
        elif isinstance(child, dict | list):
            yield from lists_in(child, (*path, key))


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    """One run serves every case. Each has its own namespace."""
    fleet = Fleet(tmp_path_factory.mktemp("operators")).pools(pool(), db_pool(), gpu_pool())
    for number, (name, spec, _) in enumerate(CASES):
        group, kind = name.split("/")
        body = resource(f"{group}/v1", kind, "it", **yaml.safe_load(f"{{{spec}}}"))
        body["metadata"]["namespace"] = f"case-{number}"
        fleet.write(f"manifests/{number}.yaml", body)
    fleet.configure(manifests=["manifests/"]).sync()
    return fleet


@pytest.mark.parametrize("number", range(len(CASES)), ids=[name for name, _, _ in CASES])
def test_the_lists_that_sync_writes(synced, number):
    assert dict(lists_in(synced.load(f"manifests/{number}.yaml")["spec"])) == CASES[number][2]


def test_only_what_takes_traffic_or_a_decision_is_left_to_its_owner(synced):
    left = {(f.code, f.workload.kind) for f in synced.plan().findings}

    assert left == {
        ("undecided", "EnvoyProxy"),
        ("undecided", "HyperConverged"),
        ("undecided", "MetalLB"),
        ("hidden-default", "NMState"),
        ("misplaced", "GpuDevicePlugin"),
    }


def test_datadogs_older_version_gets_its_entries_in_its_own_fields(fleet):
    spec = {"clusterAgent": yaml.safe_load(PINNED)}
    fleet.pools(pool(), db_pool(), gpu_pool()).configure(manifests=["it.yaml"])
    fleet.write("it.yaml", resource("datadoghq.com/v1alpha1", "DatadogAgent", "it", **spec))

    fleet.sync()

    assert dict(lists_in(fleet.load("it.yaml")["spec"])) == {
        "agent.config.tolerations": ALL,
        "clusterAgent.tolerations": HOME,
    }


def test_no_kind_is_described_twice():
    described = [(o.group, o.kind, o.name) for o in built_in().entries.operators]

    assert len(set(described)) == len(described)


def test_the_manual_lists_every_kind(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/operators.md").read_text()

    assert [kind for kind in built_in().operator_kinds if f"`{kind}`" not in manual] == []
