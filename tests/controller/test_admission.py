import pytest

from tests.support.builders import DB_TAINT, GPU_TAINT, db_pool, equal, exists, gpu_pool, pool
from tests.support.controller import MANIFESTS, until
from tests.support.pushed import GPU

POLICIES = "/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies"
PODS = "/api/v1/namespaces/system/pods"
TEAM = "team=research:NoSchedule"


def pod(name="pod", limits=None, container="containers", **spec):
    usual = {"containers": [{"name": "main", "image": "example.com/main:1"}]}
    asking = {"name": "asking", "image": "example.com/main:1", "resources": {"limits": limits}}
    return {"metadata": {"name": name}, "spec": usual | {container: [asking]} | spec}


def admitted(cluster, *arguments, **fields):
    """A pod's tolerations, without the two that the API server gives every pod."""
    made = cluster.plane.request("POST", f"{PODS}?dryRun=All", pod("pod", *arguments, **fields))
    entries = made["spec"]["tolerations"]
    return [entry for entry in entries if not entry.get("key", "").startswith("node.kubernetes.io")]


@pytest.mark.xdist_group("controller")
def test_a_bare_gpu_pod_is_scheduled_on_the_tainted_node_and_a_plain_one_is_not(
    cluster, git, tmp_path
):
    replica = cluster.start(tmp_path / "pod")
    research = gpu_pool(taints=[GPU_TAINT, TEAM], gpu={"vendor": "nvidia", "opens": ["team"]})
    git.pools(pool(), research, db_pool()).push()
    cluster.plane.add_node("gpu", taints=[GPU_TAINT, TEAM], resources={GPU: 8})
    cluster.plane.add_node("db", taints=[DB_TAINT])
    sync = cluster.pool_sync(git.url, admission=True, interval="1s")
    assert "controller-admission" in sync.reaches("AdmissionForbidden", "Admission")

    cluster.kubectl("apply", "-k", MANIFESTS / "controller-admission")
    sync.reaches("InStep", "Admission")
    both = [exists(GPU, "NoSchedule"), equal("team", "research")]
    until(lambda: admitted(cluster, {GPU: 1}) == both)

    cluster.plane.request("POST", PODS, pod("training", {GPU: 1}))
    cluster.plane.request("POST", PODS, pod("plain"))
    until(lambda: cluster.plane.request("GET", f"{PODS}/training")["spec"].get("nodeName") == "gpu")
    (verdict,) = until(
        lambda: cluster.plane.request("GET", f"{PODS}/plain")["status"].get("conditions")
    )
    assert verdict["reason"] == "Unschedulable"
    assert "untolerated taint" in verdict["message"]

    assert admitted(cluster, {GPU: 0}) == admitted(cluster, {"cpu": 1}) == []
    assert admitted(cluster, {"example.com/fpga": 1}) == []
    assert admitted(cluster, {GPU: 1, "nvidia.com/mig-1g.5gb": 1}) == both
    assert admitted(cluster, {"nvidia.com/mig-1g.5gb": 1}, "initContainers") == both
    for own in (both, [exists()], [equal(GPU, "present"), exists("team")]):
        assert admitted(cluster, {GPU: 1}, tolerations=own) == own
    other = equal(GPU, "other")
    assert admitted(cluster, {GPU: 1}, tolerations=[other]) == [other, *both]

    until(lambda: ("Succeeded", sync.ready(), 1) in sync.events)
    replica.after_fetches(1)
    since = len(cluster.writes())
    replica.after_fetches(2)
    assert {kind for _, kind, _ in cluster.writes(since)} <= {"leases"}
    (policy,) = cluster.plane.request("GET", POLICIES)["items"]
    assert policy["spec"]["failurePolicy"] == "Ignore"

    many = [
        gpu_pool(f"team-{n}", taints=[f"team=t{n}:NoSchedule", f"example.com/p{n}:NoSchedule"])
        for n in range(200)
    ]
    git.pools(pool(), gpu_pool(), *many).push()
    until(lambda: admitted(cluster, {GPU: 1}) == both[:1])
    assert admitted(cluster, {"example.com/p7": 1}) == [exists("example.com/p7", "NoSchedule")]

    cluster.plane.request("DELETE", sync.path)
    until(lambda: not cluster.plane.request("GET", POLICIES)["items"])


@pytest.mark.xdist_group("controller-faults")
def test_where_the_api_is_not_served_a_condition_names_the_alternatives(fragile, git, tmp_path):
    fragile.start(tmp_path / "pod")
    git.pools(pool(), gpu_pool()).push()
    sync = fragile.pool_sync(git.url, admission=True)

    assert "ExtendedResourceToleration" in sync.reaches("AdmissionNotServed", "Admission")
    sync.change(admission=False)
    sync.ready()
    assert "Admission" not in [condition["type"] for condition in sync.status["conditions"]]
