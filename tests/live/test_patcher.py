import threading

import pytest

from gitops.catalog.catalog import built_in
from gitops.cluster.connect import connect
from gitops.cluster.errors import ApiUnreachableError
from gitops.live.observe import observe
from gitops.live.patcher import Patcher
from gitops.model.owners import PatchMode
from tests.support.builders import GPU_TAINT, daemonset, exists, gpu_pool, pool
from tests.support.control_plane import eventually
from tests.support.snapshots import live_step

GPU = exists("nvidia.com/gpu", "NoSchedule")

CHART = """\
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      terminationGracePeriodSeconds: 0
      tolerations: {{ toJson .Values.tolerations }}
      containers: [{name: main, image: "example.com/agent:1"}]
"""


@pytest.fixture
def client(stage):
    with connect() as client:
        yield client


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool())


@pytest.fixture
def planned(fleet, client):
    return lambda: live_step(fleet).against(observe(client, built_in()), PatchMode.ALL).live.patches


@pytest.fixture
def agents(stage, fleet):
    fleet.manifests(daemonset("a"), daemonset("b"))
    stage.node("gpu-1", "gpu", GPU_TAINT)
    stage.create(daemonset("a"))
    stage.create(daemonset("b"))


@pytest.fixture
def helm(stage, fleet):
    """Installs or upgrades the release with entries for these keys."""
    fleet.chart(CHART).release({"tolerations": [exists("first")]})

    def upgrade(*keys, program="helm"):
        fleet.write("applied.yaml", {"tolerations": [exists(key) for key in keys]})
        arguments = ("upgrade", "--install", "app", "charts/app", "-f", "applied.yaml")
        return stage.helm(*arguments, program=program, cwd=fleet.root)

    yield upgrade
    stage.helm("uninstall", "app", program="helm3")


def before_each_patch(client, monkeypatch, interfere):
    """Lets something happen between the patcher's read and its write."""
    send = client.request

    def request(method, path, body=None, **options):
        if method == "PATCH":
            interfere(body)
        return send(method, path, body, **options)

    monkeypatch.setattr(client, "request", request)


def applied(client, patches, timeout=0, written=lambda _: None):
    return Patcher(client, {}).apply(patches, timeout, written)


def states(results):
    return [result.state for result in results]


@pytest.mark.parametrize("program", ["helm", "helm3"])
def test_helm_upgrades_twice_after_a_patch(stage, client, planned, helm, program):
    assert helm("first", program=program).returncode == 0
    assert states(applied(client, planned())) == ["patched"]
    assert stage.tolerations() == [exists("first"), GPU]
    for keys in (["first", "second"], ["third"]):
        done = helm(*keys, program=program)
        assert done.returncode == 0, done.stderr
        assert stage.tolerations() == [exists(key) for key in keys]


def test_helm_rolls_back_after_a_patch(stage, client, planned, helm):
    assert [helm(key).returncode for key in ("old", "first")] == [0, 0]
    assert states(applied(client, planned())) == ["patched"]
    done = stage.helm("rollback", "app")
    assert (done.returncode, stage.tolerations()) == (0, [exists("old")]), done.stderr


def test_a_crash_between_the_two_steps_is_healed(stage, client, planned, helm, monkeypatch):
    def crash(body):
        if "managedFields" in body["metadata"]:
            raise SystemExit

    assert helm("first").returncode == 0
    with monkeypatch.context() as patching:
        before_each_patch(client, patching, crash)
        with pytest.raises(SystemExit):
            Patcher(client, {}).write(*planned())
    assert 'conflict with "poolsync"' in helm("second").stderr
    generation = stage.daemonset()["metadata"]["generation"]

    assert states(applied(client, planned(), 300)) == ["healed"]
    assert (planned(), stage.daemonset()["metadata"]["generation"]) == ((), generation)
    assert helm("second").returncode == 0


def test_a_permanent_entry_goes_before_a_timed_one(stage, client, fleet, planned):
    entries = [{"key": "as-written"}, exists(effect="NoExecute", seconds=30)]
    fleet.pools(pool(taints=["spot:NoExecute"])).manifests(daemonset(tolerations=[exists()]))
    stage.create(daemonset(tolerations=entries))
    Patcher(client, {}).write(*planned())
    assert stage.tolerations() == [entries[0], exists("spot", "NoExecute"), entries[1]]


@pytest.mark.parametrize(
    ("edit", "state", "entries"),
    [
        ({"tolerations": [exists("theirs")]}, "changed", [exists("theirs")]),
        ({"annotations": {"poolsync.dev/ignore": "true"}}, "changed", []),
        ({"annotations": {"note": "harmless"}}, "patched", [GPU]),
    ],
)
def test_a_write_that_races_ours_is_never_lost(
    stage, client, fleet, planned, monkeypatch, edit, state, entries
):
    fleet.manifests(daemonset())
    stage.create(daemonset())
    before_each_patch(client, monkeypatch, lambda _: stage.edit(**edit))
    assert Patcher(client, {}).write(*planned()).state == state
    assert stage.tolerations() == entries


def test_the_next_patch_waits_for_the_rollout_before_it(stage, client, planned, agents):
    results = []
    due = planned()
    thread = threading.Thread(target=lambda: results.extend(applied(client, due, 120)))
    thread.start()
    eventually(lambda: stage.nodes_of("a") == {"gpu-1"})
    assert (results, stage.tolerations("b")) == ([], [])
    with stage.kubelet():
        thread.join()
    assert states(results) == ["rolled-out", "rolled-out"]


def test_pods_that_update_on_delete_are_not_waited_for(stage, client, fleet, planned):
    manual = daemonset()
    manual["spec"]["updateStrategy"] = {"type": "OnDelete"}
    fleet.manifests(manual)
    stage.node("general-1", "general")
    stage.create(manual)
    stage.await_pods(1)
    (result,) = applied(client, planned(), 120)
    assert (result.state, result.patch.target.restarts) == ("rolled-out", 0)


def test_a_stuck_rollout_times_out_and_the_next_goes_on(client, planned, agents):
    results = list(applied(client, planned(), 0.1))
    assert states(results) == ["timed-out", "timed-out"]
    assert all(result.detail for result in results)


def test_a_patch_that_is_undone_is_not_waited_for(stage, client, planned, agents):
    def undo(patch):
        stage.edit(patch.target.ref.name, tolerations=None)

    assert states(applied(client, planned(), 600, undo)) == ["undone"] * 2


def test_a_daemonset_that_is_deleted_has_not_undone_its_patch(stage, client, planned, agents):
    def delete(patch):
        name = patch.target.ref.name
        stage.plane.request("DELETE", f"/apis/apps/v1/namespaces/system/daemonsets/{name}")
        if name == "b":
            stage.create(daemonset(name))

    assert states(applied(client, planned(), 600, delete)) == ["deleted"] * 2


def test_a_server_that_goes_away_ends_the_run(stage, client, planned, agents, monkeypatch):
    def cut(_):
        raise ApiUnreachableError("gone")

    before_each_patch(client, monkeypatch, cut)
    ledger = {}
    with pytest.raises(ApiUnreachableError):
        list(Patcher(client, ledger).apply(planned(), 300, print))
    assert (ledger, stage.tolerations("b")) == ({}, [])
