"""A new image under the definition that an older version installed."""

import json

import pytest

from tests.support.controller import MANIFESTS, until
from tests.support.pushed import GPU, agent

pytestmark = pytest.mark.xdist_group("controller-faults")

STATUS = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties"


@pytest.fixture
def apply_definition(fragile):
    """Until it is called, the server drops the fields that tell of rollouts."""

    def apply():
        fragile.kubectl("apply", "-k", MANIFESTS / "controller")

    fields = ("rollouts", "patched/items/properties/uid")
    steps = json.dumps([{"op": "remove", "path": f"{STATUS}/{field}"} for field in fields])
    fragile.kubectl("patch", "crd/poolsyncs.poolsync.dev", "--type=json", "-p", steps)
    yield apply
    apply()


def test_a_stalled_rollout_outlasts_a_definition_that_drops_it(
    fragile, apply_definition, git, tmp_path
):
    replica = fragile.start(tmp_path / "pod", "--rollout-timeout=0.1")
    git.with_agents().push()
    sync = fragile.pool_sync(git.url, interval="1h", writeBack="none")
    assert "crd.yaml" in sync.reaches("OutdatedDefinition", "RolloutStalled")
    assert sync.condition("RolloutStalled")["status"] == "Unknown"

    fragile.plane.create(agent())  # Nothing here rolls it out.
    sync.reaches("TimedOut", "RolloutStalled", rollouts=None)
    assert replica.terminate() == 0

    apply_definition()
    replica = fragile.start(tmp_path / "another-pod", "--rollout-timeout=0.1")
    until(lambda: [row for row in sync.status.get("rollouts", ()) if "stalled" in row])
    assert "system/agent" in sync.reaches("TimedOut", "RolloutStalled")
    assert replica.metric("poolsync_stalled_rollouts") == 1
    assert fragile.tolerated("agent") == [GPU]
    (record,) = sync.status["patched"]
    assert record["uid"] == fragile.daemonset("agent")["metadata"]["uid"]
