import pytest

from gitops.model.pools import Gpu
from tests.support.pool_files import read_files


def manifest(kind, name, spec):
    head = f"apiVersion: x.cluster.x-k8s.io/v1\nkind: {kind}"
    return f"{head}\nmetadata: {{name: {name}}}\nspec: {spec}\n"


def template(spec):
    return f"{{template: {{spec: {spec}}}}}"


def read(tmp_path, *manifests):
    return read_files(tmp_path, {f"{index}.yaml": text for index, text in enumerate(manifests)})


REFS = (
    "{bootstrap: {configRef: {kind: KubeadmConfigTemplate, name: boot}},"
    " infrastructureRef: {kind: AWSMachineTemplate, name: vm}}"
)
WORKERS = manifest("MachineDeployment", "workers", template(REFS))
MACHINE = manifest("AWSMachineTemplate", "vm", template("{instanceType: g4dn.xlarge}"))


def bootstrap(registration):
    spec = template(f"{{joinConfiguration: {{nodeRegistration: {registration}}}}}")
    return manifest("KubeadmConfigTemplate", "boot", spec)


@pytest.mark.parametrize(
    "registration",
    [
        "{taints: [{key: ml, effect: NoSchedule}]}",
        "{kubeletExtraArgs: {register-with-taints: 'ml:NoSchedule'}}",
        "{kubeletExtraArgs: [{name: register-with-taints, value: 'ml:NoSchedule'}]}",
    ],
)
def test_three_files_make_one_pool(tmp_path, registration):
    pool = read(tmp_path, WORKERS, MACHINE, bootstrap(registration)).pool
    assert ([str(t) for t in pool.taints], pool.gpu) == (["ml:NoSchedule"], Gpu("nvidia", "T4", 1))


def test_a_missing_bootstrap_config_may_hold_taints(tmp_path):
    found = read(tmp_path, WORKERS, MACHINE)
    assert found.taints == {"workers": None}
    assert "its KubeadmConfigTemplate boot is not in the files under pools" in found.finding


def test_a_config_with_taints_that_nothing_uses_is_not_passed_over(tmp_path):
    found = read(tmp_path, bootstrap("{taints: [{key: ml, effect: NoSchedule}]}"))
    assert "nothing under pools uses this KubeadmConfigTemplate" in found.finding


def test_an_external_cloud_provider_adds_a_startup_taint(tmp_path):
    pool = read(tmp_path, WORKERS, bootstrap("{kubeletExtraArgs: {cloud-provider: external}}")).pool
    assert [t.key for t in pool.startup_taints] == [
        "node.cloudprovider.kubernetes.io/uninitialized"
    ]
    assert (pool.taints, pool.gpu_unknown) == ((), True)


def test_propagation_says_whether_a_taint_lasts(tmp_path):
    taints = (
        "{taints: [{key: a, effect: NoSchedule, propagation: Always},"
        " {key: b, effect: NoSchedule, propagation: OnInitialization}]}"
    )
    pool = read(tmp_path, manifest("MachineDeployment", "w", template(taints))).pool
    assert (pool.taints[0].key, pool.startup_taints[0].key) == ("a", "b")


@pytest.mark.parametrize(
    ("kind", "spec", "provider"),
    [
        ("AzureManagedMachinePool", "{name: db, taints: [{key: a, effect: NoSchedule}]}", "aks"),
        (
            "AWSManagedMachinePool",
            "{eksNodegroupName: db, taints: [{key: a, effect: no-schedule}]}",
            "eks",
        ),
        (
            "GCPManagedMachinePool",
            "{nodePoolName: db, kubernetesTaints: [{key: a, effect: NoSchedule}]}",
            "gke",
        ),
    ],
)
def test_a_managed_pool_goes_by_its_name_in_the_cloud(tmp_path, kind, spec, provider):
    owner = manifest(
        "MachinePool", "p", template(f"{{infrastructureRef: {{kind: {kind}, name: p}}}}")
    )
    found = read(tmp_path, owner, manifest(kind, "p", spec))
    assert (found.taints, found.pool.provider) == ({"db": ["a:NoSchedule"]}, provider)


@pytest.mark.parametrize(("registration", "count"), [("{}", 1), ("{taints: []}", 0)])
def test_kubeadm_taints_a_control_plane_unless_told(tmp_path, registration, count):
    spec = f"{{kubeadmConfigSpec: {{initConfiguration: {{nodeRegistration: {registration}}}}}}}"
    pool = read(tmp_path, manifest("KubeadmControlPlane", "cp", spec)).pool
    assert (len(pool.taints), pool.control_plane) == (count, True)


@pytest.mark.parametrize(
    ("patches", "taints"),
    [("[]", ["ml:NoSchedule"]), ("[{definitions: [{jsonPatches: [{path: /spec/taints}]}]}]", None)],
)
def test_a_topology_is_read_through_its_class(tmp_path, patches, taints):
    workers = "{machineDeployments: [{class: w, name: md}]}"
    cluster = manifest("Cluster", "c", f"{{topology: {{class: k, workers: {workers}}}}}")
    offered = "{class: w, bootstrap: {templateRef: {kind: KubeadmConfigTemplate, name: boot}}}"
    spec = f"{{patches: {patches}, workers: {{machineDeployments: [{offered}]}}}}"
    boot = bootstrap("{taints: [{key: ml, effect: NoSchedule}]}")
    assert read(tmp_path, cluster, manifest("ClusterClass", "k", spec), boot).taints == {
        "md": taints
    }
