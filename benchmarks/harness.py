"""What the parts of `make bench` share: a fleet to write, a timed run in it, and a table's row."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

KUBE_VERSION = "1.34"
POOLS = 200


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    renders: int
    output: str


class Fleet:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.releases: list[dict[str, object]] = []
        # It is laid over what `run` writes to `poolsync.yaml`.
        self.config: dict[str, object] = {}
        self.log = root / "renders"
        # They count the renders and the builds, at the price of a shell for each.
        for program in ("helm", "kustomize"):
            script = f'#!/bin/sh\necho "$1" >> {self.log}\nexec {shutil.which(program)} "$@"\n'
            self.write(f"bin/{program}", script)
            (root / "bin" / program).chmod(0o755)

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def add_pools(self, count: int) -> None:
        """One in ten is plain, one in ten has GPUs, and each of the rest is one team's."""
        self.add_pool("general")
        for n in range(1, count):
            if n % 10 == 1:
                taints = ["nvidia.com/gpu=present:NoSchedule"]
                self.add_pool(f"gpu-{n}", taints=taints, gpu={"vendor": "nvidia"})
            else:
                taints = [f"team=t{n}:NoSchedule"] * bool(n % 10)
                self.add_pool(f"team-{n}", taints=taints, labels={"team": f"t{n}"})

    def add_pool(self, name: str, folder: str = "pools", **spec: object) -> None:
        pool = {"apiVersion": "poolsync.dev/v1", "kind": "Pool", "metadata": {"name": name}}
        text = yaml.safe_dump(pool | {"spec": {"arch": "amd64", **spec}})
        self.write(f"{folder}/{name}.yaml", text)

    def add_workloads(self, count: int) -> None:
        """One in five is an agent. Each of the others selects one team's pool, or none."""
        for n in range(count):
            team = f"t{n % 90 // 10 * 10 + 2}"
            agent = {
                "tolerations": [
                    {"key": k, "operator": "Exists"} for k in ("team", "nvidia.com/gpu")
                ]
            }
            tenant = {
                "nodeSelector": {"team": team},
                "tolerations": [{"key": "team", "value": team}],
            }
            kind, pod = ("Deployment", tenant if n % 2 else {}) if n % 5 else ("DaemonSet", agent)
            self.write(f"manifests/w{n}.yaml", yaml.safe_dump(workload(kind, f"w{n}", pod)))

    def add_releases(self, count: int, charts: list[Path]) -> None:
        for n, source in zip(range(count), itertools.cycle(charts)):
            (chart,) = source.glob("chart*")
            copy = self.root / "charts" / source.name / chart.name
            if not copy.exists():
                copy.parent.mkdir(parents=True)
                (shutil.copytree if chart.is_dir() else shutil.copy)(chart, copy)
            self.write(f"values/{n}.yaml", (source / "values.yaml").read_text())
            chart_path = str(copy.relative_to(self.root))
            self.releases.append(
                {
                    "name": "rel",
                    "namespace": f"n{n}",
                    "chart": chart_path,
                    "values": [f"values/{n}.yaml"],
                }
            )

    def floor(self) -> float:
        start = time.perf_counter()
        for n, release in enumerate(self.releases):
            flags = [
                f"--namespace=n{n}",
                f"--values=values/{n}.yaml",
                f"--kube-version={KUBE_VERSION}",
            ]
            command = ["helm", "template", "rel", str(release["chart"]), *flags]
            subprocess.run(command, cwd=self.root, check=True, capture_output=True)
        return time.perf_counter() - start

    def commit(self) -> str:
        def git(*arguments: str) -> str:
            someone = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
            command = ["git", *someone, "-c", "commit.gpgsign=false", *arguments]
            return subprocess.check_output(command, cwd=self.root, text=True).strip()

        git("-c", "init.defaultBranch=main", "init", "--quiet")
        git("add", "--force", "poolsync.yaml", "pools", "charts", "values")
        git("commit", "--quiet", "--no-verify", "--message=Change the fleet")
        return git("rev-parse", "HEAD")

    def run(self, *arguments: str, cold: bool = False, stdin: str = "") -> Run:
        manifests = ["manifests/"] * (self.root / "manifests").exists()
        config = {"kubeVersion": KUBE_VERSION, "pools": ["pools/"], "manifests": manifests}
        self.write("poolsync.yaml", json.dumps(config | {"releases": self.releases} | self.config))
        self.log.write_text("")
        if cold:
            shutil.rmtree(self.root / "cache", ignore_errors=True)
        path = f"{self.root / 'bin'}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"POOLSYNC_CACHE_DIR": "cache", "POOLSYNC_HELM": "helm", "PATH": path}
        start = time.perf_counter()
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            ["poolsync", *arguments],
            cwd=self.root,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT,
            text=True,
        )
        with process.stdin:
            process.stdin.write(stdin)
        output = process.stdout.read()
        # The peak is that of the largest process, which may be one of Helm's.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"poolsync {' '.join(arguments)} could not judge the fleet:\n{output}")
        mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        renders = sum(map(self.log.read_text().count, ("template", "build")))
        return Run(seconds, mebibytes, renders, output)


def workload(kind: str, name: str, pod: dict[str, object]) -> dict[str, object]:
    labels = {"app": name}
    container = {
        "name": "main",
        "image": f"example.com/{name}:1",
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    }
    template = {"metadata": {"labels": labels}, "spec": {**pod, "containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": dict(labels)}, "template": template},
    }


def generated_charts(folder: Path) -> list[Path]:
    """Thirty charts, each with an agent, a service and a hundred other objects."""
    charts = Fleet(folder)
    settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c{{ . }} } }"
    filler = "{{ range until 100 }}\n---\n" + settings + "\n{{ end }}"
    for n in range(30):
        charts.write(f"c{n}/values.yaml", "")
        charts.write(f"c{n}/chart/Chart.yaml", f"apiVersion: v2\nname: c{n}\nversion: 1.0.0\n")
        charts.write(
            f"c{n}/chart/values.yaml", "agent: {tolerations: []}\nweb: {tolerations: []}\n"
        )
        charts.write(f"c{n}/chart/templates/filler.yaml", filler)
        for kind, name in (("DaemonSet", "agent"), ("Deployment", "web")):
            text = yaml.safe_dump(workload(kind, name, {"tolerations": "LIST"}))
            text = text.replace("LIST", f"{{{{ toJson .Values.{name}.tolerations }}}}")
            charts.write(f"c{n}/chart/templates/{name}.yaml", text)
    return sorted(folder.glob("c*"))


def middle(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def row(work: str, run: Run, ratio: str, most: str) -> None:
    print(f"| {work} | {run.seconds:.2f} s | {run.renders} | {ratio} | {most} |", flush=True)
