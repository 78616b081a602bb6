"""The watches and the Lease, on a way to the API server that is as awkward as kubectl allows."""

import pytest

from gitops.cluster.client import resource_path
from gitops.cluster.connect import connect
from gitops.controller.failures import NotLeaderError
from gitops.controller.runtime.election import Election
from tests.support.controller import LEASE, NAMESPACE, until
from tests.support.front import INNER_NAME, Plugin, front_of, proxy
from tests.support.pushed import GPU, agent

pytestmark = pytest.mark.xdist_group("controller-faults")

MAPS = resource_path("v1", "configmaps", "default")


def test_it_keeps_the_lease_and_mends_drift_through_throttling_and_a_lost_token(
    fragile, git, tmp_path
):
    plugin = Plugin(tmp_path, token="first")
    with front_of(fragile.plane, tmp_path) as front, proxy() as (address, _):
        front.account = fragile.token()
        config = front.kubeconfig(plugin.user, INNER_NAME, **{"proxy-url": f"socks5://{address}"})
        front.throttle(3)
        replica = fragile.start(tmp_path / "pod", f"--kubeconfig={config}")
        head = git.with_agents().push()
        fragile.plane.create(agent())
        fragile.pool_sync(git.url, interval="1h", writeBack="none").ready(head)
        until(lambda: fragile.tolerated("agent") == [GPU])

        plugin.gives(token="second")
        front.accepted = "second"
        front.throttle(3)
        front.cut_watches()
        fragile.drop_tolerations("agent")
        until(lambda: fragile.tolerated("agent") == [GPU])
        until(lambda: front.requests.count(("PUT", LEASE, "second")) > 4)

        assert plugin.runs == 2
        for trouble in ("lease lost", "lease not reached", "watch failed"):
            assert replica.logged(trouble) == []
        assert replica.terminate() == 0


def test_a_write_is_not_repeated_once_the_lease_has_lapsed(fragile, tmp_path):
    with front_of(fragile.plane, tmp_path) as front, connect(front.kubeconfig()) as client:
        election = Election(client, NAMESPACE, 6, lambda _: None)
        election.thread.start()
        try:
            until(lambda: election.leading)
            # The tenure is four seconds, so this would be let through after its end.
            front.throttle(8, retry_after=1)
            with pytest.raises(NotLeaderError):
                client.fenced(election.fence).request("POST", MAPS, {"metadata": {"name": "late"}})
            assert ("POST", MAPS, "first") in front.requests
            assert fragile.plane.request("GET", MAPS)["items"] == []
        finally:
            front.throttle(0)
            election.release()
