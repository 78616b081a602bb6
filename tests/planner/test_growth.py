"""The work of a plan grows in step with the fleet. It is counted in calls, and never timed."""

import cProfile

import pytest

from tests.support.builders import daemonset, deployment, exists, from_value, pool, template
from tests.support.fleet import Fleet

SOPS = {"mac": "ENC[AES256_GCM,data:x]", "version": "3.9.0"}


def many_clusters(fleet, count):
    for n in range(count):
        fleet.write(f"pools/{n}.yaml", pool(), pool("spot", taints=["spot=true:NoSchedule"]))
    clusters = [{"name": f"c{n}", "pools": [f"pools/{n}.yaml"]} for n in range(count)]
    fleet.configure(pools=[], clusters=clusters)
    return [exists("spot", "NoSchedule")]


def many_keys(fleet, count):
    keys = [f"team-{n:03}" for n in range(4 * count)]
    fleet.pools(pool(), *(pool(key, taints=[f"{key}=true:NoSchedule"]) for key in keys))
    return [exists(key, "NoSchedule") for key in keys]


def many_keys_and_one_that_must_stay_narrow(fleet, count):
    *wide, last = many_keys(fleet, count)
    closed = pool("closed", taints=[f"{last['key']}=other:NoSchedule"])
    rule = {"match": {"name": "agent"}, "runOn": {"pools": ["general", "team-*"]}}
    fleet.write("pools/closed.yaml", closed).configure(rules=[rule])
    return [*wide, last | {"operator": "Equal", "value": "true"}]


@pytest.mark.parametrize(
    "grow", [many_clusters, many_keys, many_keys_and_one_that_must_stay_narrow]
)
def test_twice_the_growth_takes_about_twice_the_further_calls(tmp_path, grow):
    calls = {}
    for count in (1, 10, 20, 40):  # The first run pays for what is loaded once.
        fleet = Fleet(tmp_path / str(count)).manifests(daemonset("agent"), deployment("web"))
        expected = grow(fleet, count)

        with cProfile.Profile() as profile:
            result = fleet.run("sync")

        assert result.code == 0, result.said
        assert fleet.tolerations() == {"agent": expected, "web": []}
        calls[count] = sum(entry.callcount for entry in profile.getstats())
    assert calls[40] - calls[20] < 2.2 * (calls[20] - calls[10])


def test_a_list_that_may_not_be_written_is_not_worked_out_for_each_pair_of_clusters(tmp_path):
    calls = {}
    for count in (1, 10, 20, 40):
        fleet = Fleet(tmp_path / str(count)).manifests(daemonset("agent") | {"sops": SOPS})
        many_clusters(fleet, count)

        with cProfile.Profile() as profile:
            findings = fleet.findings()

        assert findings.count(("no-path", "agent")) == count
        calls[count] = sum(entry.callcount for entry in profile.getstats())
    assert calls[40] - calls[20] < 2.2 * (calls[20] - calls[10])


def test_an_edit_that_is_turned_down_is_not_proved_again_for_each_cluster(tmp_path):
    selects = "\nnodeSelector: {{ if .Values.tolerations }}{a: b}{{ end }}"
    calls = {}
    for count in (1, 10, 20, 40):
        fleet = Fleet(tmp_path / str(count)).release("tolerations: []")
        many_clusters(fleet.chart(template(pod=from_value(".Values.tolerations") + selects)), count)

        with cProfile.Profile() as profile:
            plan = fleet.plan()

        assert sum("would change in more" in one.message for one in plan.findings) == count
        calls[count] = sum(entry.callcount for entry in profile.getstats())
    assert calls[40] - calls[20] < 2.5 * (calls[20] - calls[10])
