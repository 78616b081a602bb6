"""How the time of a whole command grows with ten times the clusters, or the pools."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Fleet, generated_charts, middle, row

RELEASES = 10


def clusters(fleet: Fleet, count: int) -> None:
    """They share every release. Each has three pools, of which one has a taint of its own."""
    for n in range(count):
        pools = {"general": [], "spot": ["spot=true:NoSchedule"], "team": [f"team=t{n}:NoSchedule"]}
        for name, taints in pools.items():
            fleet.add_pool(name, f"pools/c{n}", taints=taints)
    listed = [{"name": f"c{n}", "pools": [f"pools/c{n}/"]} for n in range(count)]
    fleet.config = {"pools": [], "clusters": listed}


def pools(fleet: Fleet, count: int) -> None:
    """Each agent needs an entry for each of them but one."""
    fleet.add_pool("general")
    for n in range(1, count):
        fleet.add_pool(f"team-{n}", taints=[f"example.com/team-{n}=true:NoSchedule"])


def growth(scratch: Path, given: argparse.Namespace) -> None:
    charts = generated_charts(scratch / "generated")

    def compare(what: str, add: Callable[[Fleet, int], None], few: int) -> None:
        fleets = [Fleet(scratch / f"{add.__name__}-{count}") for count in (few, 10 * few)]
        for fleet, count in zip(fleets, (few, 10 * few), strict=True):
            fleet.add_releases(RELEASES, charts)
            add(fleet, count)
        for work, cold in (("`diff`, cold,", True), ("`diff` again,", False)):
            rounds = [[f.run("diff", cold=cold) for f in fleets] for _ in range(given.repeats)]
            small, large = map(middle, zip(*rounds, strict=True))
            row(f"{work} of {few} {what}", small, "", "")
            ratio = f"{large.seconds / small.seconds:.1f} times"
            row(f"The same of {10 * few:,}", large, ratio, "6 times")

    compare("clusters that share ten releases", clusters, 20)
    compare("pools with a taint key each", pools, 200)
