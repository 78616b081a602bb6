import pytest

from gitops.model.resources import ResourceList, quantity
from gitops.sources.podspec.requests import requests
from tests.support.builders import deployment, pool, resource

MI = 2**20


def asking(cpu=None, kind="requests", memory=None, **more):
    amounts = {k: v for k, v in {"cpu": cpu, "memory": memory}.items() if v is not None}
    return {"resources": {kind: amounts}, **more}


def sidecar(cpu):
    return asking(cpu, restartPolicy="Always")


@pytest.mark.parametrize(
    ("text", "amount"),
    [("1.5Gi", 1536 * MI), ("129M", 129 * 10**6), ("1e3", 1000), ("1E", 10**18), ("100m", 1)],
)
def test_quantities(text, amount):
    assert quantity(text) == amount


@pytest.mark.parametrize("text", ["", "-1", "1GB", "1K", "1e999999", "NaN", "${CPU}"])
def test_what_is_no_quantity(text):
    assert quantity(text) is None


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [{}]}, 0),
        ({"containers": [asking("100m"), asking(0.5)]}, 600),
        ({"containers": [asking(2, "limits")]}, 2000),
        ({"containers": [{"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 2}}}]}, 0),
        ({"containers": [asking(1)], "initContainers": [asking(3), asking(2)]}, 3000),
        ({"containers": [asking(1)], "initContainers": [sidecar(2)]}, 3000),
        ({"containers": [asking(1)], "initContainers": [sidecar(2), asking(4)]}, 6000),
        ({"containers": [asking(1)], "initContainers": [asking(4), sidecar(2)]}, 4000),
        ({"containers": [asking(1)], **asking(2)}, 2000),
        ({"containers": [asking(1)], **asking(2, "limits")}, 1000),
        ({"containers": [{}], **asking(2, "limits")}, 2000),
    ],
)
def test_requests_follow_the_scheduler(spec, cpu):
    assert requests(spec) == ResourceList(cpu, 0)


def test_each_resource_has_its_own_peak():
    spec = {"containers": [asking(2, memory="1Mi")], "initContainers": [asking(1, memory="8Mi")]}
    assert requests(spec) == ResourceList(2000, 8 * MI)


@pytest.mark.parametrize("container", [asking("${CPU}"), {"resources": "${RESOURCES}"}])
def test_a_placeholder_is_unknown_and_not_zero(container):
    assert requests({"containers": [container]}) is None


def test_overhead_counts_once_and_pods_are_counted(fleet):
    overhead = {"cpu": "250m"}
    kata = resource("node.k8s.io/v1", "RuntimeClass", "kata") | {"overhead": {"podFixed": overhead}}
    web = deployment(runtimeClassName="kata", overhead=overhead)
    web["spec"]["replicas"] = 3
    job = {"parallelism": 4, "template": {"spec": {"containers": [asking(1)]}}}
    fleet.pools(pool()).manifests(
        kata,
        web,
        deployment("scaled", runtimeClassName="kata"),
        resource("batch/v1", "Job", "job", **job),
        resource("batch/v1", "CronJob", "piling", jobTemplate={"spec": job}),
        resource(
            "batch/v1", "CronJob", "one", jobTemplate={"spec": job}, concurrencyPolicy="Forbid"
        ),
    )
    rows = fleet.plan().clusters[0].coverage
    assert {r.workload.ref.name: (r.pod.requests.cpu, r.workload.replicas) for r in rows} == {
        "web": (250, 3),
        "scaled": (250, None),
        "job": (1000, 4),
        "piling": (1000, None),
        "one": (1000, 4),
    }
