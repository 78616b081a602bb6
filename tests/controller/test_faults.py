"""Whatever breaks, it converges, with no entry or commit lost or doubled."""

import itertools
import shutil
from datetime import datetime

import pytest
import yaml

from tests.support.builders import config, exists, gpu_pool, pool
from tests.support.controller import LEASE, NAMESPACE, daemonset_path, until
from tests.support.git import Clone
from tests.support.pushed import DB, GPU, SshKey, agent

pytestmark = pytest.mark.xdist_group("controller-faults")

USERS_COMMIT, OUR_COMMIT = "Change the fleet", "Tolerate pool gpu"
SHORT_LEASE = "--lease-duration=4"


@pytest.fixture
def cluster(fragile, git):
    git.with_agents()
    fragile.plane.create(agent())
    return fragile


def mends_drift(cluster, *keys):
    cluster.drop_tolerations("agent", annotations={"poolsync.dev/patch-count": "0"})
    until(lambda: sorted(cluster.tolerated("agent")) == sorted(keys))


def lease(cluster):
    return cluster.plane.request("GET", LEASE)["spec"]


def test_killed_in_the_middle_of_a_push(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod", SHORT_LEASE)
    git.push()
    git.remote.hook("post-receive", f'rm "$0"; kill -KILL {replica.process.pid}')
    sync = cluster.pool_sync(git.url, writeBack="direct", interval="1h")
    assert replica.process.wait(90) == -9
    # As a kill would leave a fetch, and a patch between its two steps.
    (repository,) = (tmp_path / "pod/cache/fleets" / NAMESPACE / "fleet").iterdir()
    (repository / "refs/remotes/origin/main.lock").touch()
    cluster.drop_tolerations("agent")
    half = {"spec": {"template": {"spec": {"tolerations": [exists(GPU, "NoSchedule")]}}}}
    cluster.plane.request("PATCH", daemonset_path("agent") + "?fieldManager=poolsync", half)

    cluster.start(tmp_path / "pod", SHORT_LEASE)

    sync.ready(git.remote.head("main"))
    assert sync.condition("InSync")["status"] == "True"
    assert git.remote.subjects("main") == [OUR_COMMIT, USERS_COMMIT]
    assert cluster.tolerated("agent") == [GPU]
    managers = cluster.daemonset("agent")["metadata"].get("managedFields", [])
    assert "poolsync" not in [entry["manager"] for entry in managers]


def test_the_api_server_restarts_and_has_forgotten_what_the_watches_missed(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod", SHORT_LEASE)
    first = git.with_agents("agent", "late").push()
    sync = cluster.pool_sync(git.url, interval="1h")
    sync.ready(first)
    proposal = git.remote.head("poolsync/fleet")

    def while_it_is_down():
        assert until(lambda: replica.logged("lease lost"))[0]["level"] == "warning"
        assert "connection was cut" in str(replica.logged("watch broke"))
        assert replica.http("/healthz")[0] == replica.http("/readyz")[0] == 200

    cluster.plane.restart_api_server(while_it_is_down)
    cluster.plane.create(agent("late"))

    until(lambda: cluster.tolerated("late") == [GPU])
    expired = {line["resource"] for line in replica.logged("watch expired, listing again")}
    assert "daemonsets" in expired, "410 Gone"
    mends_drift(cluster, GPU)
    sync.ready(first)
    assert git.remote.head("poolsync/fleet") == proposal


def test_a_watch_that_is_refused_stalls_only_for_as_long_as_it_is(cluster, git, tmp_path):
    git.push()
    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none")
    role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/poolsync"
    nodes, *others = cluster.plane.request("GET", role)["rules"]
    try:
        cluster.plane.request("PATCH", role, {"rules": others})
        replica = cluster.start(tmp_path / "pod")
        assert 'cannot list resource "nodes"' in sync.reaches("WatchFailed", "Stalled")
        assert 'poolsync_ready{name="fleet"} 0' in replica.http("/metrics")[1]

        cluster.plane.request("PATCH", role, {"rules": [nodes | {"verbs": ["list"]}, *others]})
        until(lambda: cluster.tolerated("agent") == [GPU])
        until(lambda: 'cannot watch resource "nodes"' in sync.reaches("WatchFailed", "Stalled"))
    finally:
        cluster.plane.request("PATCH", role, {"rules": [nodes, *others]})
    sync.ready()
    assert [line["resource"] for line in replica.logged("watch restored")] == ["nodes"]


def test_the_remote_is_unreachable_and_then_force_pushed(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    first = git.push()
    with git.served() as server:
        secret = cluster.secret("git", {"password": server.password})
        sync = cluster.pool_sync(server.url, git={"secretRef": secret}, interval="1h")
        sync.ready(first)

        server.down = True
        sync.fetch()
        sync.reaches("FetchFailed", appliedRevision=first)
        assert sync.condition("Reconciling")["status"] == "True"
        assert sync.condition("Stalled")["status"] == "False"
        assert replica.metric("poolsync_git_failures_total", operation="fetch") >= 1
        assert replica.metric("poolsync_ready") == 0
        assert replica.http("/readyz")[0] == 200
        mends_drift(cluster, GPU)

        git.clone.git("update-ref", "-d", "HEAD")
        rewritten = git.with_db_pool().push(force=True)
        server.down = False
        sync.ready(rewritten)  # By its own retry.

    assert sorted(cluster.tolerated("agent")) == [DB, GPU]
    assert git.remote.subjects("poolsync/fleet") == ["Tolerate pools db and gpu", USERS_COMMIT]
    assert git.remote.head("poolsync/fleet^") == rewritten


def test_a_bad_commit_stalls_and_the_last_good_plan_outlives_a_restart(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    good = git.push()
    sync = cluster.pool_sync(git.url, interval="1s", writeBack="none")
    sync.ready(good)

    bad = git.write("pools/typo.yaml", pool("typo", taints=["a=b:NoShedule"])).push()
    message = sync.reaches("InvalidCommit", "Stalled", appliedRevision=good, attemptedRevision=bad)
    assert "pools/typo.yaml:7: taint effect" in message
    mends_drift(cluster, GPU)
    replica.after_fetches(2)
    assert [count for reason, _, count in sync.events if reason == "InvalidCommit"] == [1]

    assert replica.terminate() == 0
    assert lease(cluster)["holderIdentity"] == ""
    cluster.start(tmp_path / "another-pod")
    mends_drift(cluster, GPU)

    (git.root / "pools/typo.yaml").unlink()
    sync.ready(git.push())


def test_an_unsigned_commit_is_not_acted_on_until_a_signed_one_follows(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    key = SshKey(tmp_path / "key")
    git.push(signed=key.signing)
    verify = {"secretRef": cluster.secret("signers", {"platform.pub": key.public})}
    sync = cluster.pool_sync(git.url, git={"verify": verify}, writeBack="direct", interval="1h")
    until(lambda: git.remote.subjects("main") == [OUR_COMMIT, USERS_COMMIT])
    ours = git.remote.head("main")
    sync.ready(ours)

    git.pull()
    unsigned = git.with_db_pool().push()
    sync.fetch()
    assert "is not signed" in sync.reaches("UnverifiedCommit", "Stalled", appliedRevision=ours)
    mends_drift(cluster, GPU)
    assert git.remote.head("main") == unsigned

    git.push(signed=key.signing)
    sync.fetch()
    until(lambda: git.remote.subjects("main")[0] == "Tolerate pool db")
    sync.ready(git.remote.head("main"))
    assert sorted(cluster.tolerated("agent")) == [DB, GPU]
    assert len(git.remote.subjects("main")) == 5

    cluster.secret("signers", {"platform.pub": SshKey(tmp_path / "new-key").public})
    sync.reaches("NotJudged", "InSync")


def test_the_standby_takes_over_from_a_dead_leader_and_never_do_both_act(cluster, git, tmp_path):
    replicas = [cluster.start(tmp_path / name, "--lease-duration=6") for name in ("one", "two")]
    since = len(cluster.writes())
    secret = cluster.secret("git", {"webhookSecret": "shared"})
    git.push()
    sync = cluster.pool_sync(git.url, git={"secretRef": secret}, interval="1h")
    sync.ready()
    until(lambda: all(replica.http("/readyz")[0] == 200 for replica in replicas))

    def holds_the_lease(replica):
        holder = lease(cluster)["holderIdentity"]
        return any(line["identity"] == holder for line in replica.logged("leading"))

    standby, leader = sorted(replicas, key=holds_the_lease)
    told = until(lambda: standby.logged("standing by"))
    assert told[-1]["leader"] == lease(cluster)["holderIdentity"]

    second = git.with_db_pool().push()
    assert standby.http("/webhook/fleet", b"{}", {"X-Gitlab-Token": "shared"})[0] == 202
    sync.ready(second)
    proposal = git.remote.head("poolsync/fleet")

    # Worse than dead: it comes back, with work to do, in the belief that it leads.
    with leader.frozen():
        last = lease(cluster)
        mends_drift(cluster, DB, GPU)
        taken = lease(cluster)
    until(lambda: leader.metric("poolsync_leader") == leader.metric("poolsync_ready") == 0)
    assert holds_the_lease(standby)
    assert seconds_between(last["renewTime"], taken["acquireTime"]) >= 6

    standby.kill()
    mends_drift(cluster, DB, GPU)

    acts = [who for who, kind, _ in cluster.writes(since) if kind in ("daemonsets", "events")]
    turns = [who for who, _ in itertools.groupby(acts)]
    assert turns[-3:] == [leader.credential, standby.credential, leader.credential]
    assert len(turns) <= sum(len(replica.logged("leading")) for replica in replicas)
    assert git.remote.head("poolsync/fleet") == proposal


def seconds_between(*times):
    earlier, later = map(datetime.fromisoformat, times)
    return (later - earlier).total_seconds()


def test_in_sync_it_writes_nothing_but_its_lease_and_ignores_heartbeats(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    git.sync()
    tip = git.push()
    cluster.plane.add_node("plain")
    sync = cluster.pool_sync(git.url, interval="1s")
    until(lambda: ("Succeeded", sync.ready(tip), 1) in sync.events)
    replica.after_fetches(1)
    since = len(cluster.writes())

    replica.after_fetches(2)
    assert replica.terminate() == 0
    assert {kind for _, kind, _ in cluster.writes(since)} == {"leases"}

    # A new pod says that it has no plan, and then that it has.
    replica = cluster.start(tmp_path / "another-pod")
    replica.after_fetches(2)
    assert {kind for _, kind, _ in cluster.writes(since)} <= {"leases", "poolsyncs", "events"}
    assert git.remote.git("for-each-ref", "--format=%(objectname)") == tip

    def passes():
        return replica.metric("poolsync_reconciles_total", loop="live")

    sync.change(interval="1h")
    sync.ready()
    sync.fetch()
    before = passes()
    for second in range(20):
        beat = {"type": "Ready", "status": "True"}
        beat["lastHeartbeatTime"] = f"2030-01-01T00:00:{second:02}Z"
        body = {"status": {"conditions": [beat]}}
        cluster.plane.request("PATCH", "/api/v1/nodes/plain/status", body)
    cluster.plane.add_node("stray", taints=["stray=yes:NoSchedule"])
    until(lambda: sync.codes == ["unknown-pool"])
    assert passes() - before <= 2  # The last of the fetch, and the new node's.


def test_a_wrong_or_oversized_webhook_is_refused(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    first = git.push()
    secret = cluster.secret("git", {"webhookSecret": "shared"})
    sync = cluster.pool_sync(git.url, git={"secretRef": secret}, interval="1h", writeBack="none")
    sync.ready(first)
    second = git.with_db_pool().push()
    right = {"X-Gitlab-Token": "shared"}

    assert replica.http("/webhook/fleet", b"{}", {"X-Gitlab-Token": "wrong"})[0] == 401
    assert replica.http("/webhook/other", b"{}", right)[0] == 401
    assert replica.http("/webhook/fleet", b" " * (3 * 2**20 + 1), right)[0] == 413
    mends_drift(cluster, GPU)
    assert sync.status["attemptedRevision"] == first
    assert replica.metric("poolsync_webhooks_total", result="refused") == 3

    assert replica.http("/webhook/fleet", b"{}", right)[0] == 202
    sync.ready(second)


def test_a_push_to_the_pools_is_enforced_after_a_webhook_and_outlasts_an_outage(
    cluster, git, tmp_path
):
    infra = Clone.new(tmp_path / "infra", {"general.yaml": yaml.dump(pool())})
    infra.publish(git.remote.path.with_name("infra.git"))
    replica = cluster.start(tmp_path / "pod")
    with git.served() as server:
        url = server.url.replace("fleet.git", "infra.git")
        tip = git.configure(pools=[{"git": url, "ref": "main"}]).push()
        secret = cluster.secret("git", {"password": server.password, "webhookSecret": "shared"})
        fields = {"git": {"secretRef": secret}, "interval": "1h", "writeBack": "none"}
        sync = cluster.pool_sync(server.url, **fields)
        sync.ready(tip)
        assert sync.status["pools"] == [{"url": url, "ref": "main", "revision": infra.head()}]

        moved = infra.push({"gpu.yaml": yaml.dump(gpu_pool())})
        assert replica.http("/webhook/fleet", b"{}", {"X-Gitlab-Token": "shared"})[0] == 202
        until(lambda: sync.status["pools"][0]["revision"] == moved and cluster.tolerated("agent"))

        git.remote.path.with_name("infra.git").rename(tmp_path / "gone")
        sync.fetch()
        assert f"the pools in {url} at main could not be fetched" in sync.reaches("FetchFailed")
        assert sync.status["pools"][0]["revision"] == moved


def test_a_daemonset_from_a_submodule_is_patched_like_any_other(cluster, git, tmp_path):
    part = Clone.new(tmp_path / "part", {"agent.yaml": yaml.dump(agent())})
    url = part.path.as_uri()
    git.with_agents("beside")
    git.clone.git("-c", "protocol.file.allow=always", "submodule", "add", url, "manifests/part")
    tip = git.push()
    cluster.start(tmp_path / "pod")
    sync = cluster.pool_sync(git.url, interval="1h")
    sync.ready(tip)
    assert cluster.tolerated("agent") == [GPU]
    assert git.remote.changed("poolsync/fleet") == ["manifests/system.yaml"]
    assert "is in a submodule. Run `poolsync sync`" in str(sync.status["findings"])


def test_a_restart_while_the_remotes_hang(cluster, git, tmp_path):
    infra = Clone.new(tmp_path / "infra", {"pools.yaml": yaml.dump_all([pool(), gpu_pool()])})
    infra.publish(git.remote.path.with_name("infra.git"))
    replica = cluster.start(tmp_path / "pod")
    with git.served() as server:
        tip = git.configure(pools=[{"git": server.url.replace("fleet.git", "infra.git")}]).push()
        secret = cluster.secret("git", {"password": server.password})
        sync = cluster.pool_sync(server.url, git={"secretRef": secret}, interval="1h")
        sync.ready(tip)
        replica.terminate()

        with server.hanging():
            replica = cluster.start(tmp_path / "new-pod", SHORT_LEASE)
            sync.reaches("NotJudged", "InSync", appliedRevision=tip)
            assert {sync.condition(kind)["status"] for kind in ("Ready", "InSync")} == {"Unknown"}
            assert 'poolsync_ready{name="fleet"} 0.0' in replica.http("/metrics")[1]
            replica.kill()

            replica = cluster.start(tmp_path / "pod")
            mends_drift(cluster, GPU)
            until(lambda: f"Fetching. Enforcing main@{tip[:10]}." in sync.condition()["message"])
            sync.reaches("Errors", "InSync")
            assert 'poolsync_ready{name="fleet"} 0.0' in replica.http("/metrics")[1]
        sync.ready(tip)
        assert replica.metric("poolsync_ready") == 1

        # The cached commit and the new spec have never been in force together.
        replica.terminate()
        sync.change(interval="2h")
        cluster.drop_tolerations("agent")
        git.configure(pools=["pools/"]).pools(pool()).with_db_pool()
        later = git.push()
        replica = cluster.start(tmp_path / "pod")
        sync.ready(later)
        assert cluster.tolerated("agent") == [DB]

        replica.terminate()
        server.down = True
        replica = cluster.start(tmp_path / "third-pod")
        sync.reaches("FetchFailed")
        with server.hanging():
            sync.change(interval="3h")
            assert sync.reaches("Progressing") == "Fetching."
            assert 'poolsync_ready{name="fleet"} 0.0' in replica.http("/metrics")[1]


def test_credentials_come_only_from_a_labelled_secret_and_may_rotate(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod", insecure=False)
    first = git.push()
    plain = cluster.pool_sync(git.url, "plain")
    assert "--insecure-git" in plain.reaches("InvalidURL", "Stalled")

    with git.served(tls=True) as server:
        data = {"password": server.password, "ca.crt": server.authority}
        secret = cluster.secret("git", data, labelled=False)
        sync = cluster.pool_sync(server.url, git={"secretRef": secret}, interval="1h")
        command = "kubectl label secret git poolsync.dev/secret=true -n poolsync-system"
        assert command in sync.reaches("SecretNotFound", "Stalled")
        assert server.requests == 0

        cluster.secret("git", data)
        sync.ready(first)

        server.password = "rotated-password"
        second = git.with_db_pool().push()
        sync.fetch()
        assert "access was refused" in sync.reaches("FetchFailed", "Stalled")
        row = cluster.kubectl("get", "poolsync/fleet", "-n", "poolsync-system")
        assert "in the Secret git. fatal: Authentication failed" in row
        until(lambda: any("git. fatal: Auth" in message for _, message, _ in sync.events))
        cluster.secret("git", data | {"password": server.password})
        sync.ready(second)

    files = [path for path in (tmp_path / "pod").rglob("*") if path.is_file()]
    said = b"".join([*(path.read_bytes() for path in files), str(sync.events).encode()])
    assert data["password"].encode() not in said
    assert server.password.encode() not in said


def test_suspending_stops_everything_and_another_fleet_drops_the_old_plan(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    clusters = [{"name": "prod"}, {"name": "test"}]
    git.write("other/poolsync.yaml", config(pools=["../pools/"], clusters=clusters))
    git.push()
    sync = cluster.pool_sync(git.url, interval="1s", writeBack="none")
    sync.ready()

    sync.change(suspend=True)
    sync.reaches("Suspended")
    cluster.drop_tolerations("agent")
    without_gpus = git.pools(pool()).with_db_pool().push()
    shutil.rmtree(tmp_path / "pod/cache")
    sync.change(suspend=False)
    sync.ready(without_gpus)
    assert cluster.tolerated("agent") == [DB], "the plan from before the pause must not be used"

    sync.change(git={"path": "./other/"})
    assert "prod and test" in sync.reaches("ClusterNotNamed", appliedRevision=None)
    sync.change(cluster="prod")
    sync.ready(without_gpus)


def test_a_remote_that_drops_each_push_is_not_pushed_to_in_a_spin(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    git.remote.hook("post-receive", f"git update-ref refs/heads/main {git.push()}")
    cluster.pool_sync(git.url, interval="1h", writeBack="direct")

    until(lambda: replica.metric("poolsync_reconciles_total", loop="git") >= 2)
    mends_drift(cluster, GPU)
    mends_drift(cluster, GPU)
    assert replica.metric("poolsync_commits_total") == 2
