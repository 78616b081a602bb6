"""Times poolsync beside its floor F: one plain `helm template` of each release, in turn.

Run it as `make bench`, or `make bench ARGS="--charts DIR"` on real charts. Each folder in DIR holds
a release: `chart/` or `chart.tgz`, and `values.yaml`.
"""

import argparse
import compileall
import itertools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import gitops
from benchmarks.growth import growth
from benchmarks.harness import POOLS, Fleet, Run, generated_charts, middle, row
from benchmarks.kustomizations import flux_kustomizations

HELM_RELEASE = """\
resource "helm_release" "this" {
  name      = "rel"
  namespace = "n%(n)s"
  chart     = "../%(chart)s"
  values    = [file("${path.module}/../../values/%(n)s.yaml")]
}
"""
PARSE = """
import pathlib, time, yaml
start = time.perf_counter()
for path in pathlib.Path().glob("*/*.yaml"):
    list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))
print(time.perf_counter() - start)
"""


def against_the_floor(fleet: Fleet, charts: list[Path], repeats: int) -> Run:
    fleet.add_pools(POOLS)
    fleet.add_releases(len(charts), charts)
    fleet.run("sync")
    floor = statistics.median(fleet.floor() for _ in range(repeats))
    row(f"F, {len(charts)} releases", Run(floor, 0, len(charts), ""), "1 F", "")
    names = (f"more-{n}" for n in itertools.count())

    def after_a_plain_pool() -> Run:
        fleet.add_pool(next(names))
        return fleet.run("check")

    def push_of_a_plain_pool() -> Run:
        fleet.add_pool(next(names))
        commits.append(fleet.commit())
        update = f"refs/heads/main {commits[-1]} refs/heads/main {commits[-2]}\n"
        return fleet.run("hook", "run", stdin=update)

    def measure(work: str, most: float | None, once: Callable[[], Run]) -> Run:
        run = middle([once() for _ in range(repeats)])
        row(work, run, f"{run.seconds / floor:.2f} F", f"{most} F" if most else "")
        return run

    cold = measure("`check`, cold, in sync", 1.1, lambda: fleet.run("check", cold=True))
    measure("`check` again", 0.15, lambda: fleet.run("check"))
    measure("`check` after a pool that needs no edit", 0.15, after_a_plain_pool)
    commits = [fleet.commit()]
    measure("The hook, on a push of such a pool", None, push_of_a_plain_pool)
    fleet.add_pool("new", taints=["new:NoSchedule"])
    measure("`diff`, cold, after a new taint", 1.9, lambda: fleet.run("diff", cold=True))
    return cold


def plain_workloads(scratch: Path, given: argparse.Namespace) -> None:
    def fleet_of(pools: int, workloads: int) -> Fleet:
        fleet = Fleet(scratch / f"plain-{pools}-{workloads}")
        fleet.add_pools(pools)
        fleet.add_workloads(workloads)
        return fleet

    def one_round() -> list[Run]:
        seconds = subprocess.check_output([sys.executable, "-c", PARSE], cwd=fleets[0].root)
        return [Run(float(seconds), 0, 0, ""), *(fleet.run("check") for fleet in fleets)]

    fleets = [fleet_of(*size) for size in ((1000, 1000), (1, 1), (100, 1000), (1000, 100))]
    # They are short, so they take turns and more of them: a busy moment then slows all alike.
    rounds = [one_round() for _ in range(3 * given.repeats)]
    parse, large, start_up, *tenths = map(middle, zip(*rounds, strict=True))
    row("Start-up: `check` of one workload on one pool", start_up, "", "")
    parses = (large.seconds - start_up.seconds) / parse.seconds
    ratio = f"{parses:.1f} parses of {parse.seconds:.2f} s, and start-up"
    row("`check` of 1,000 workloads on 1,000 pools", large, ratio, "3")
    for noun, small in zip(("pools", "workloads"), tenths, strict=True):
        share = f"1/{large.seconds / small.seconds:.1f}"
        row(f"The same with a tenth of the {noun}", small, share, "1/12")


def many_releases(fleet: Fleet, charts: list[Path], few: Run) -> None:
    fleet.add_pools(POOLS)
    fleet.add_releases(10 * len(charts), charts)
    fleet.run("sync")
    run = fleet.run("check", cold=True)
    ratio = f"{run.seconds / few.seconds:.1f} times, {run.mebibytes:.0f} MiB"
    row(f"`check`, cold, of {len(fleet.releases)} releases", run, ratio, "12 times, 200 MiB")


def terraform_modules(scratch: Path, charts: list[Path], repeats: int) -> None:
    """Each release is the one of a module of its own, which the root module calls."""

    def fleet_of(count: int) -> Fleet:
        fleet = Fleet(scratch / f"terraform-{count}")
        fleet.add_pools(POOLS)
        fleet.add_releases(count, charts)
        for n, release in enumerate(fleet.releases):
            fleet.write(f"modules/m{n}/main.tf", HELM_RELEASE % {"n": n, "chart": release["chart"]})
        calls = (f'module "m{n}" {{\n  source = "../modules/m{n}"\n}}\n' for n in range(count))
        fleet.write("manifests/main.tf", "".join(calls))
        fleet.releases = []
        fleet.run("sync")
        return fleet

    few, many = fleet_of(len(charts)), fleet_of(10 * len(charts))
    for work, cold in (("`check`, cold,", True), ("`check` again,", False)):
        small = middle([few.run("check", cold=cold) for _ in range(repeats)])
        row(f"{work} of {len(charts)} releases in Terraform modules", small, "", "")
        large = many.run("check", cold=cold)
        ratio = f"{large.seconds / small.seconds:.1f} times, {large.mebibytes:.0f} MiB"
        row(f"The same of {10 * len(charts)}", large, ratio, "12 times")


def helm_releases(scratch: Path, given: argparse.Namespace) -> None:
    real = given.charts and sorted(path for path in given.charts.iterdir() if path.is_dir())
    charts = real or generated_charts(scratch / "generated")
    cold = against_the_floor(Fleet(scratch / "fleet"), charts, given.repeats)
    if not given.quick:
        many_releases(Fleet(scratch / "large"), charts, cold)
        terraform_modules(scratch, charts, given.repeats)


# Each prints its rows, from a scratch folder and the command's options.
PARTS = {
    "helm": helm_releases,
    "kustomize": flux_kustomizations,
    "manifests": plain_workloads,
    "growth": growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--charts", type=Path, metavar="DIR", help="default: generated ones")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--quick", action="store_true", help="leave out the largest fleets")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    # pip does this, but not for an editable install, and PYTHONDONTWRITEBYTECODE would leave it so.
    compileall.compile_dir(Path(gitops.__file__).parent, quiet=1)
    print("| Work | Time | Renders | Ratio | Target |\n|---|---|---|---|---|")
    for part in given.only:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), given)


if __name__ == "__main__":
    main()
