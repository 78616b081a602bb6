import pytest

from tests.support.pool_files import read_files

HEAD = "apiVersion: kops.k8s.io/v1alpha2\n"
NVIDIA = "{containerd: {nvidiaGPU: {enabled: true}}}"


def read(tmp_path, spec, cluster=None):
    files = {"ig.yaml": f"{HEAD}kind: InstanceGroup\nmetadata: {{name: ig}}\nspec: {spec}\n"}
    if cluster:
        files["cluster.yaml"] = f"{HEAD}kind: Cluster\nmetadata: {{name: c}}\nspec: {cluster}\n"
    return read_files(tmp_path, files)


@pytest.mark.parametrize(
    ("cluster", "taints", "conditional"),
    [(NVIDIA, 1, 0), ("{channel: stable}", 0, 0), (None, 1, 1)],
)
def test_the_gpu_taint_follows_the_cluster(tmp_path, cluster, taints, conditional):
    pool = read(tmp_path, "{machineType: g6.xlarge}", cluster).pool
    assert (len(pool.taints), len(pool.conditional_taints)) == (taints, conditional)


def test_a_written_gpu_taint_replaces_that_of_kops(tmp_path):
    found = read(tmp_path, "{machineType: g6.xlarge, taints: ['nvidia.com/gpu:NoExecute']}", NVIDIA)
    assert found.taints == {"ig": ["nvidia.com/gpu:NoExecute"]}


def test_role_and_kubelet_taints_are_merged(tmp_path):
    spec = "{role: ControlPlane, taints: ['a:NoSchedule'], kubelet: {taints: ['c=:NoSchedule']}}"
    pool = read(tmp_path, spec, "{kubelet: {taints: ['b:NoSchedule']}}").pool
    assert [t.key for t in pool.taints] == ["a", "b", "c", "node-role.kubernetes.io/control-plane"]
    assert pool.control_plane


def test_a_bastion_is_no_pool(tmp_path):
    assert read(tmp_path, "{role: Bastion}").pools == {}


def test_a_bad_taint_names_the_file_and_the_pool(tmp_path):
    found = read(tmp_path, "{taints: ['a=b:NoShedule']}")
    assert found.taints == {"ig": None}
    assert found.finding == (
        'unreadable ig.yaml:4: pool ig: taint effect "NoShedule" is not valid. '
        "Did you mean NoSchedule?"
    )
