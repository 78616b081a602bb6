"""Times a Flux fleet beside its floor K: one plain `kustomize build` of each folder, in turn."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

import yaml

from benchmarks.harness import Fleet, Run, middle, row, workload

COUNT, MANY, POOLS = 200, 1000, 20
TOLERATIONS = [{"key": key, "operator": "Exists"} for key in ("team", "nvidia.com/gpu")]


def flux_kustomization(name: str, path: str, **more: object) -> dict[str, object]:
    source = {"kind": "GitRepository", "name": "flux-system"}
    return {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": "flux-system"},
        "spec": {"interval": "10m", "path": path, "prune": True, "sourceRef": source, **more},
    }


def add_app(fleet: Fleet, name: str, *, agent: bool) -> None:
    """A workload and its Service, with a patch, an image's tag and a generated ConfigMap.

    It is a JSON patch. A strategic merge makes a build seven times as slow, and K easy to meet.
    """
    kind = "DaemonSet" if agent else "Deployment"
    field, value = ("tolerations", TOLERATIONS) if agent else ("priorityClassName", "${priority}")
    ports = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": "http"}]}
    files = {
        "workload": workload(kind, name, {}),
        "service": {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name},
            "spec": ports,
        },
        "patch": [{"op": "add", "path": f"/spec/template/spec/{field}", "value": value}],
        "kustomization": {
            "namespace": name,
            "resources": ["workload.yaml", "service.yaml"],
            "patches": [{"path": "patch.yaml", "target": {"kind": kind}}],
            "images": [{"name": f"example.com/{name}", "newTag": "1.2.3"}],
            "configMapGenerator": [{"name": name, "literals": ["LOG_LEVEL=info"]}],
        },
    }
    for stem, body in files.items():
        fleet.write(f"apps/{name}/{stem}.yaml", yaml.safe_dump(body))


def flux_fleet(root: Path, count: int) -> Fleet:
    """As `flux bootstrap` leaves it, the cluster's folder deploys itself."""
    fleet, names = Fleet(root), [f"app-{n}" for n in range(count)]
    fleet.config = {"manifests": ["clusters/prod"]}
    fleet.add_pools(POOLS)
    variables = {"substitute": {"priority": "low"}}
    deployers = (flux_kustomization(n, f"./apps/{n}", postBuild=variables) for n in names)
    fleet.write("clusters/prod/apps.yaml", yaml.safe_dump_all(deployers))
    sync = flux_kustomization("flux-system", "./clusters/prod")
    fleet.write("clusters/prod/flux-system/gotk-sync.yaml", yaml.safe_dump(sync))
    fleet.write("clusters/prod/flux-system/kustomization.yaml", "resources: [gotk-sync.yaml]\n")
    for n, name in enumerate(names):
        add_app(fleet, name, agent=not n % 5)
    return fleet


def floor_of(fleet: Fleet) -> float:
    start = time.perf_counter()
    for folder in (fleet.root / "apps").iterdir():
        subprocess.run(["kustomize", "build", folder], check=True, capture_output=True)
    return time.perf_counter() - start


def flux_kustomizations(scratch: Path, given: argparse.Namespace) -> None:
    fleet = flux_fleet(scratch / "flux", COUNT)
    floor = statistics.median(floor_of(fleet) for _ in range(given.repeats))
    row(f"K, {COUNT} Flux Kustomizations", Run(floor, 0, COUNT, ""), "1 K", "")
    for work, cold, most in (("`check`, cold", True, 1.0), ("`check` again", False, 0.35)):
        run = middle([fleet.run("check", cold=cold) for _ in range(given.repeats)])
        row(work, run, f"{run.seconds / floor:.2f} K", f"{most} K")
    if not given.quick:
        run = flux_fleet(scratch / "many", MANY).run("check", cold=True)
        row(f"`check`, cold, of {MANY:,}", run, f"{run.mebibytes:.0f} MiB", "200 MiB")
