"""Times the live step on a large synthetic cluster. Run it as `python -m benchmarks.live_step`."""

import json
import resource
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from gitops.live.assignment import read_node
from gitops.live.audit import audit
from gitops.live.objects import read_workload
from gitops.live.snapshot import Snapshot
from gitops.model.owners import PatchMode
from tests.support.builders import daemonset, exists, pool
from tests.support.fleet import Fleet
from tests.support.snapshots import live_step, node

NODES, POOLS, DAEMON_SETS, ROUNDS = 5000, 200, 500, 20
TAINT_KEYS = 20


def taint(number):
    return f"team-{number % TAINT_KEYS}=pool-{number}:NoSchedule"


def agent(number, lacking=0):
    entries = [exists(f"team-{key}", "NoSchedule") for key in range(lacking, TAINT_KEYS)]
    return daemonset(f"agent-{number}", tolerations=[*entries, exists(f"own-{number}")])


def live_node(number):
    """With 60 labels that its pool shares, and two of its own."""
    home = number % POOLS
    labels = {f"example.com/feature-{key}": f"value-{home % (key + 1)}" for key in range(60)}
    labels |= {"kubernetes.io/hostname": f"node-{number}", "example.com/id": f"i-{number:017x}"}
    raw = node(f"node-{number}", f"pool-{home}", taint(home), labels=labels)
    return read_node(json.loads(json.dumps(raw)))


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed(what, runs):
    """Processor time, which a busy machine disturbs less."""
    times = []
    for run in runs:
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    print(f"{what:<36}{statistics.median(times):6.3f} s, at worst {max(times):.3f} s")
    return result


def main(folder):
    fleet = Fleet(folder).pools(*(pool(f"pool-{n}", taints=[taint(n)]) for n in range(POOLS)))
    step = live_step(fleet.manifests(*map(agent, range(DAEMON_SETS))))
    print(f"{'Peak memory with the plan':<36}{peak():6.0f} MiB")
    nodes = timed("Reading the nodes", [lambda: tuple(map(live_node, range(NODES)))])
    agents = timed(
        "Reading the DaemonSets", [lambda: [read_workload(agent(n)) for n in range(DAEMON_SETS)]]
    )
    whole = Snapshot(nodes, tuple(agents))

    def against(**changes):
        return lambda: step.against(replace(whole, **changes), PatchMode.UNOWNED)

    def drifted(number):
        return (*agents[:number], read_workload(agent(number, lacking=1)), *agents[number + 1 :])

    assert not timed("The first live step", [against()]).findings
    plan = timed("One DaemonSet drifts", [against(workloads=drifted(n)) for n in range(ROUNDS)])
    assert len(plan.live.patches) == 1
    lagging = tuple(read_workload(agent(n, lacking=1)) for n in range(DAEMON_SETS))
    timed("Every DaemonSet drifts", [against(workloads=lagging)])
    timed("The next step, while they still do", [against(workloads=lagging)] * ROUNDS)
    against()()
    timed("One node goes", [against(nodes=nodes[n:]) for n in range(1, ROUNDS + 1)])
    print(f"{'Peak memory with the live step':<36}{peak():6.0f} MiB")
    timed("An audit", [lambda: audit(whole)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
