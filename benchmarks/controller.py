"""Measures the controller on a large cluster. Run it as `python -m benchmarks.controller`.

It starts etcd and an API server, and runs the controller under its shipped account. Linux only.
"""

import argparse
import itertools
import math
import os
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import yaml

from benchmarks.live_step import DAEMON_SETS, NODES, POOLS, agent, taint
from gitops.cluster.client import NODES as NODES_PATH
from gitops.cluster.connect import connect
from tests.support.builders import pool
from tests.support.control_plane import eventually
from tests.support.controller import daemonset_path, installed
from tests.support.pushed import Pushed
from tests.support.snapshots import node

ROUNDS, RECONCILES, REST_SECONDS = 40, 1000, 120
# A kubelet that has nothing to tell posts its status every five minutes.
HEARTBEATS_A_SECOND = NODES / 300
TOOLS = Path(__file__).parent.parent / ".tools" / "bin"


def realistic_node(number):
    """About 6 kB, most of it the list of images."""
    home = number % POOLS
    labels = {f"example.com/feature-{key}": f"value-{home % (key + 1)}" for key in range(40)}
    labels["kubernetes.io/hostname"] = f"node-{number}"
    made = node(f"node-{number}", f"pool-{home}", taint(home), labels=labels)
    names = (f"example.com/image-{image}@sha256:{image:064x}" for image in range(30))
    made["status"] = {"images": [{"names": [name], "sizeBytes": 10**8} for name in names]}
    return made


def write_fleet(git, releases):
    """A new pool concerns only the first DaemonSet: a rule keeps the others to the old pools."""
    for number in range(POOLS):
        git.write(f"pools/pool-{number}.yaml", pool(f"pool-{number}", taints=[taint(number)]))
    (git.root / "pools/pools.yaml").unlink()
    for number in range(DAEMON_SETS):
        made = agent(number)
        if number < DAEMON_SETS - releases:
            git.write(f"manifests/agent-{number}.yaml", made)
            continue
        pod = made["spec"]["template"]["spec"]
        values, pod["tolerations"] = {"tolerations": pod["tolerations"]}, "LIST"
        template = yaml.safe_dump(made).replace("LIST", "{{ toJson .Values.tolerations }}")
        git.chart(template, at=f"charts/agent-{number}").release(values, name=f"agent-{number}")
    rules = [
        {"match": {"name": "agent-0"}, "runOn": "all"},
        {"match": {"name": "agent-*"}, "runOn": {"pools": ["pool-*"]}},
    ]
    return git.configure(manifests=["manifests/"], rules=rules).push()


class Bench:
    def __init__(self, cluster, git, replica, sync):
        self.git, self.replica, self.sync = git, replica, sync
        self.client = connect(cluster.plane.kubeconfig)
        self._process = Path(f"/proc/{replica.process.pid}")

    def cpu(self):
        """Seconds, with those of git and Helm."""
        fields = (self._process / "stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def memory(self, field="VmRSS"):
        rows = (line.split() for line in (self._process / "status").read_text().splitlines())
        return next((int(row[1]) / 1024 for row in rows if row[0] == f"{field}:"), math.nan)

    def footprint(self):
        return f"{self.memory():.1f} MiB, {len(list((self._process / 'fd').iterdir()))} descriptors"

    def passes(self, loop=None):
        return self.replica.metric("poolsync_reconciles_total", **({"loop": loop} if loop else {}))

    def settle(self):
        def still():
            before = self.cpu()
            time.sleep(0.25)
            return self.cpu() - before < 0.03

        eventually(still, 300)
        self.sync.ready()

    def deliver_webhook(self):
        assert self.replica.http("/webhook/fleet", b"{}", {"X-Gitlab-Token": "shared"})[0] == 202

    def until_patched(self, name, key, cause):
        """Seconds from `cause` until a watch shows the entry: by the clock, and of CPU."""
        query = {"fieldSelector": f"metadata.name={name}"}
        version = self.client.get(daemonset_path(""), query)["metadata"]["resourceVersion"]
        with self.client.watch(daemonset_path(""), version, query) as events:
            cpu, start = self.cpu(), time.monotonic()
            cause()
            for event in (event for event in events if event["type"] == "MODIFIED"):
                entries = event["object"]["spec"]["template"]["spec"]["tolerations"]
                if key in [entry["key"] for entry in entries]:
                    return time.monotonic() - start, self.cpu() - cpu
        raise AssertionError(f"{name} was not patched")

    def drift(self, number):
        name, body = f"agent-{number}", {"spec": agent(number, lacking=1)["spec"]}
        body["metadata"] = {"annotations": {"poolsync.dev/patch-count": "0"}}
        path = daemonset_path(name)
        return self.until_patched(name, "team-0", lambda: self.client.request("PATCH", path, body))

    def new_pool(self, number):
        made = pool("extra", taints=[f"extra-{number}=yes:NoSchedule"])
        self.git.write("pools/extra.yaml", made).push()
        return self.until_patched("agent-0", f"extra-{number}", self.deliver_webhook)

    def latency(self, what, trial):
        trials = []
        for number in range(1, ROUNDS + 1):
            trials.append(trial(number))
            self.settle()
        clock, cpu = (spread(times) for times in zip(*trials, strict=True))
        report(what, f"{clock}; of CPU, {cpu}")

    def rest(self, what):
        cpu, git, live = self.cpu(), self.passes("git"), self.passes("live")
        time.sleep(REST_SECONDS)
        share = (self.cpu() - cpu) / REST_SECONDS
        fetches, passes = self.passes("git") - git, self.passes("live") - live
        report(what, f"{share:.2%} of a core; {fetches:.0f} fetches, {passes:.0f} live passes")

    @contextmanager
    def heartbeats(self):
        done = threading.Event()

        def beat():
            start = time.monotonic()
            for count in itertools.count():
                if done.wait(start + count / HEARTBEATS_A_SECOND - time.monotonic()):
                    return
                now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
                ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now}
                path = f"{NODES_PATH}/node-{count % NODES}/status"
                self.client.request("PATCH", path, {"status": {"conditions": [ready]}})

        with ThreadPoolExecutor(1) as thread:
            beating = thread.submit(beat)
            try:
                yield
            finally:
                done.set()
            beating.result()

    def soak(self):
        """Each round fetches and mends a drift. Every tenth plans and pushes a new commit."""
        start, rounds = self.passes(), itertools.count(1)
        for mark in range(0, RECONCILES + 1, RECONCILES // 5):
            while self.passes() - start < mark:
                if (count := next(rounds)) % 10:
                    self.deliver_webhook()
                    self.drift(1 + count % (DAEMON_SETS - 1))
                else:
                    self.new_pool(ROUNDS + count)
            self.settle()
            report(f"After {self.passes() - start:,.0f} reconciles", self.footprint())


def spread(times):
    p95 = sorted(times)[math.ceil(0.95 * len(times)) - 1]
    return f"median {statistics.median(times):.2f} s, p95 {p95:.2f} s"


def report(what, figures):
    print(f"{what:<30}{figures} (load {os.getloadavg()[0]:.1f})", flush=True)


def main(folder, releases, parts):
    git = Pushed(folder)
    write_fleet(git, releases)
    with installed(folder / "plane", scheduling=False) as cluster:
        client = connect(cluster.plane.kubeconfig)
        objects = itertools.chain(
            ((NODES_PATH, realistic_node(number)) for number in range(NODES)),
            ((daemonset_path(""), agent(number)) for number in range(DAEMON_SETS)),
        )
        with ThreadPoolExecutor(4) as threads:
            all(threads.map(lambda pair: bool(client.request("POST", *pair)), objects))
        secret = cluster.secret("git", {"webhookSecret": "shared"})
        sync = cluster.pool_sync(git.url, git={"secretRef": secret})
        start = time.monotonic()
        bench = Bench(cluster, git, cluster.start(folder / "pod"), sync)
        try:
            sync.reaches("NoErrors", "InSync")
            took = f"{time.monotonic() - start:.1f} s, {bench.cpu():.1f} s of CPU"
            report("Start to in sync", f"{took}; {bench.footprint()}")
            if "rest" in parts:
                bench.rest("At rest")
                with bench.heartbeats():
                    bench.rest(f"With {HEARTBEATS_A_SECOND:.0f} heartbeats a second")
            if "latency" in parts:
                bench.latency("Drift to patch", bench.drift)
                bench.latency("Webhook to patch", bench.new_pool)
            if "soak" in parts:
                bench.soak()
            report("Peak", f"{bench.memory('VmHWM'):.1f} MiB; now {bench.footprint()}")
            report("Passes", f"{bench.passes('git'):.0f} git, {bench.passes('live'):.0f} live")
        finally:
            bench.replica.kill()


if __name__ == "__main__":
    every = ["rest", "latency", "soak"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--releases", type=int, default=30, help="DaemonSets that are Helm charts")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    options = parser.parse_args()
    # The second is the image's setting.
    os.environ |= {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}", "MALLOC_ARENA_MAX": "2"}
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), options.releases, options.only)
