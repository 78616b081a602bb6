"""Words for what a change does to the fleet, shared by the terminal, Markdown and JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import chain
from typing import Final

from gitops.model.findings import Acceptance, Finding, SeverityOverride
from gitops.model.grouping import grouped
from gitops.model.pools import Pool
from gitops.model.rules import flow_yaml
from gitops.model.wording import counted, listed
from gitops.planner.compare.comparison import Comparison, PoolChange
from gitops.planner.compare.loosening import Loosening
from gitops.report.accepting import Quote
from gitops.report.causes import ClusterRow, by_cause, gathered

LOOSENED: Final = "Newly accepted or lowered"
_MOST_NAMES = 8
_SETTINGS = {
    "instance_type": "instance type",
    "os": "OS",
    "gpu": "accelerator",
    "min_size": "size",
    "max_size": "size",
    "allocatable": "node size",
    **{name: name for name in ("provider", "capacity", "arch", "labels", "cost", "dedicated")},
}


def summary(comparison: Comparison) -> str:
    """Counts alone, so it needs no quoting."""
    pools, shifts = comparison.pools, comparison.shifts
    items = [one.item for one in comparison.loosenings]
    lowered = sum(isinstance(item, SeverityOverride) for item in items)
    counts = [
        (sum(pool.before is None for pool in pools), "pool added", "pools added"),
        (sum(pool.after is None for pool in pools), "pool removed", "pools removed"),
        (sum(bool(pool.before and pool.after) for pool in pools), "pool changed", "pools changed"),
        (sum(bool(s.gains) for s in shifts), "workload gains a pool", "workloads gain a pool"),
        (sum(bool(s.loses) for s in shifts), "workload loses a pool", "workloads lose a pool"),
        (sum(s.restarts for s in shifts), "workload restarts", "workloads restart"),
        (len(comparison.new), "new finding", "new findings"),
        (len(comparison.fixed), "finding fixed", "findings fixed"),
        (len(comparison.accepted), "finding newly accepted", "findings newly accepted"),
        (len(items) - lowered, "new item of accept", "new items of accept"),
        (lowered, "severity lowered", "severities lowered"),
    ]
    parts = [counted(*count) for count in counts if count[0]]
    if not parts and not comparison.quiet:
        parts = ["only what the leaks can cost changes"]
    said = f"{', '.join(parts)}." if parts else "no pool or workload is affected."
    unjudged = " The base has no readable config and pools in git, so everything counts as new."
    return said + unjudged * (not comparison.base_judged)


def verdict(findings: Sequence[Finding], calm: str, adjective: str) -> str:
    """`2 new errors, 1 new warning`, with `calm` in place of no errors."""
    errors = sum(finding.is_error for finding in findings)
    said = counted(errors, f"{adjective}error") if errors else calm
    warnings = len(findings) - errors
    return f"{said}, {counted(warnings, f'{adjective}warning')}" if warnings else said


def pool_lines(comparison: Comparison, quote: Quote = str, verbose: bool = False) -> Iterator[str]:
    changes = (
        ClusterRow(one, one.cluster, _told(one, quote), one.name) for one in comparison.pools
    )
    for same, where in gathered(changes, quote, verbose):
        verb, how = _told(same[0], quote)
        yield f"{verb} {listed(dict.fromkeys(quote(change.name) for change in same))}{where}{how}."


def _told(change: PoolChange, quote: Quote) -> tuple[str, str]:
    """What stands before a pool's name, and what after."""
    added, removed = (names(t, quote) for t in (change.taints_added, change.taints_removed))
    if change.before is None:
        return "Adds", f", tainted {added}" if added else ", with no taint"
    if change.after is None:
        return "Removes", f", which was tainted {removed}" if removed else ""
    parts = [f"adds taint {added}"] * bool(added)
    parts += [f"removes taint {removed}"] * bool(removed)
    parts += [f"new {listed(what, 9)}"] if (what := _settings(change)) else []
    return "Changes", f"{': ' if parts else ''}{'; '.join(parts)}"


def shift_lines(comparison: Comparison, quote: Quote = str, verbose: bool = False) -> Iterator[str]:
    """Workloads that fare alike share a line, and losses come first."""
    shifts = sorted((s for s in comparison.shifts if s.gains or s.loses), key=lambda s: not s.loses)
    groups = grouped(((s.cluster, s.gains, s.loses), str(s.workload)) for s in shifts)
    fates = (
        ClusterRow((who, gains, loses), cluster, (*who, bool(gains), bool(loses)), (gains, loses))
        for (cluster, gains, loses), who in groups.items()
    )
    for same, where in gathered(fates, quote, verbose):
        workloads, gains, loses = (
            [*dict.fromkeys(chain(*part))] for part in zip(*same, strict=True)
        )
        what = moves(gains, loses, quote, several=len(workloads) > 1)
        named = listed(map(quote, workloads), len(workloads) if verbose else _MOST_NAMES)
        yield f"{named}{where} {what}."


def restart_lines(
    comparison: Comparison, quote: Quote = str, verbose: bool = False
) -> Iterator[str]:
    restarting = (
        ClusterRow(s.workload, s.cluster, str(s.workload)) for s in comparison.shifts if s.restarts
    )
    return (quote(same[0]) + where for same, where in gathered(restarting, quote, verbose))


def fixed_lines(comparison: Comparison, quote: Quote = str, verbose: bool = False) -> Iterator[str]:
    """Without their messages, which are no longer true."""
    return (group.in_brief(quote) for group in by_cause(comparison.fixed, verbose))


def loosening_line(loosening: Loosening, quote: Quote = str) -> str:
    item = loosening.item
    where = f" in {names(loosening.clusters, quote)}" if loosening.clusters else ""
    if isinstance(item, SeverityOverride):
        return f"Lowers {item.code} to {item.severity or 'off'}{where}."
    match = _match(item)
    which = f"{item.code} for {quote(flow_yaml(match))}" if match else f"every {item.code}"
    pools = f" on {names(item.pools, quote)}" if item.pools else ""
    return f"Accepts {which}{pools}{where}: {quote(item.reason)}"


def loosened_lines(
    comparison: Comparison, quote: Quote = str, verbose: bool = False
) -> Iterator[str]:
    """The lines of the config first, and then the findings that now pass."""
    yield from (loosening_line(one, quote) for one in comparison.loosenings)
    yield from (
        f"Now accepted, {g.in_brief(quote)}" for g in by_cause(comparison.accepted, verbose)
    )


def moves(gains: Sequence[str], loses: Sequence[str], quote: Quote, several: bool = False) -> str:
    ending = "" if several else "s"
    parts = [f"gain{ending} {names(gains, quote)}"] * bool(gains)
    return ", and ".join(parts + [f"lose{ending} {names(loses, quote)}"] * bool(loses))


def names(items: Iterable[object], quote: Quote) -> str:
    return listed(map(quote, items), _MOST_NAMES)


def as_data(comparison: Comparison, finding: Callable[[Finding], object]) -> dict[str, object]:
    pools = [
        {
            "cluster": pool.cluster,
            "name": pool.name,
            "change": "added" if not pool.before else "removed" if not pool.after else "changed",
            "taintsAdded": list(map(str, pool.taints_added)),
            "taintsRemoved": list(map(str, pool.taints_removed)),
        }
        for pool in comparison.pools
    ]
    workloads = [
        {
            "cluster": shift.cluster,
            "kind": shift.workload.kind,
            "namespace": shift.workload.namespace,
            "name": shift.workload.name,
            "gains": list(shift.gains),
            "loses": list(shift.loses),
            "restarts": shift.restarts,
        }
        for shift in comparison.shifts
    ]
    return {
        "ref": comparison.ref,
        "commit": comparison.commit,
        "pools": pools,
        "workloads": workloads,
        "new": list(map(finding, comparison.new)),
        "fixed": list(map(finding, comparison.fixed)),
        "accepted": list(map(finding, comparison.accepted)),
        "loosened": list(map(_loosening_data, comparison.loosenings)),
    }


def _loosening_data(loosening: Loosening) -> dict[str, object]:
    item = loosening.item
    data: dict[str, object] = {"code": item.code, "clusters": list(loosening.clusters)}
    if isinstance(item, SeverityOverride):
        return data | {"key": "severity", "severity": item.severity or "off"}
    scope = {"match": _match(item), "pools": list(item.pools)}
    return data | {"key": "accept", **scope, "reason": item.reason}


def _match(item: Acceptance) -> dict[str, str]:
    return item.match.given | ({"file": item.file} if item.file else {})


def _settings(change: PoolChange) -> list[str]:
    differing = (
        _SETTINGS.get(field.name)
        for field in fields(Pool)
        if getattr(change.before, field.name) != getattr(change.after, field.name)
    )
    return list(dict.fromkeys(filter(None, differing)))
