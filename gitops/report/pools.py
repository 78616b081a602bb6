"""The pools as they were read, with what their providers add."""

from collections.abc import Iterator, Sequence

from gitops.model.plan import Plan
from gitops.model.pools import NATIVE, Pool
from gitops.model.selectors import ARCH_LABEL
from gitops.model.taints import Taint
from gitops.model.wording import counted, in_cluster
from gitops.report.data import Data, resources_data
from gitops.report.terminal import QUIET, STRONG, TerminalPage
from gitops.report.text import findings_text


def pools_data(plan: Plan) -> list[Data]:
    return [{"cluster": c.name, **pool_data(pool)} for c in plan.clusters for pool in c.pools]


def pools_text(page: TerminalPage, plan: Plan) -> None:
    for cluster in plan.clusters:
        for pool in cluster.pools:
            page.gap()
            name = pool.name + in_cluster(cluster.name)
            origin = "" if pool.format == NATIVE else f" ({pool.format})"
            page.line((name, STRONG), "  ", (f"{pool.place or ''}{origin}", QUIET))
            page.paragraph(", ".join(pool_facts(pool)), indent=2)
            unknown = ["(not all known: see below)"] if pool.taints_unknown else []
            _rows(page, "taints", [*(taint_words(pool, taint) for taint in pool.taints), *unknown])
            _rows(page, "startup", [taint_words(pool, taint) for taint in pool.startup_taints])
            # Every node has the kubelet's labels, and they only repeat the line above.
            labels = (f"{key}={value}" for key, value in pool.labels.items())
            _rows(page, "labels", [label for label in labels if not label.startswith(_KUBELET)])
    findings_text(page, plan, plan.findings)
    page.heading(f"{counted(sum(len(c.pools) for c in plan.clusters), 'pool')}.")
    if origin := plan.pools_from():
        page.paragraph(origin)


_KUBELET = ("kubernetes.io/", "beta.kubernetes.io/", "node.kubernetes.io/instance-type")


def pool_data(pool: Pool) -> Data:
    gpu, cost = pool.gpu, pool.cost
    return {
        "name": pool.name,
        "provider": pool.provider,
        "format": pool.format,
        "poolsOf": pool.cluster,
        "instanceType": pool.instance_type,
        "instanceTypes": [*pool.instance_types],
        "instanceFamilies": [*pool.instance_families],
        "capacity": pool.capacity,
        "capacities": [*pool.capacities],
        "maxPrice": pool.max_price and float(pool.max_price),
        "os": pool.os,
        "arch": pool.arch,
        "architectures": _architectures(pool),
        # An empty list would say that it has none.
        "taints": None if pool.taints_unknown else [str(taint) for taint in pool.taints],
        "addedTaints": [str(taint) for taint in sorted(pool.added_taints)],
        "conditionalTaints": [str(taint) for taint in sorted(pool.conditional_taints)],
        "startupTaints": [str(taint) for taint in pool.startup_taints],
        "labels": dict(pool.labels),
        "openLabels": _open_labels(pool),
        "labelsUnknown": pool.labels_unknown,
        "gpu": gpu
        and {"vendor": gpu.vendor, "model": gpu.model, "count": gpu.count, "opens": [*gpu.opens]},
        "gpuUnknown": pool.gpu_unknown,
        "gpuFromType": pool.gpu_from_type,
        "size": {"min": pool.min_size, "max": pool.max_size},
        "cost": cost and {"hourly": float(cost.hourly), "currency": cost.currency},
        "lowestHourly": float(cost.least) if cost and cost.lowest != 0 else None,
        "allocatable": resources_data(pool.allocatable),
        "dedicated": bool(pool.dedicated),
        "file": pool.place.file if pool.place else None,
        "line": pool.place.line if pool.place else None,
    }


def _architectures(pool: Pool) -> list[str]:
    label = pool.label(ARCH_LABEL)
    return sorted(label.values or ()) if label else []


def _open_labels(pool: Pool) -> dict[str, list[str]]:
    """Those that have one of several values, or that only some of its nodes have."""
    keys = sorted({key for key, _ in pool.open_labels} - pool.labels.keys())
    return {
        key: sorted(label.values)
        for key in keys
        if (label := pool.label(key)) and label.values and not label.labeller
    }


def _any_of(choices: Sequence[str]) -> str:
    more = f"{len(choices) - 2:,} more"
    return f"{', '.join(choices[:2])} or {more}" if len(choices) > 3 else " or ".join(choices)


def pool_facts(pool: Pool, *, priced: bool = True) -> Iterator[str]:
    """`priced` is for its size and price, which a report may give apart."""
    machines = _any_of(pool.instance_families or pool.instance_types)
    hardware = (machines, _any_of(pool.capacities), pool.os, _any_of(_architectures(pool)))
    yield from filter(None, (pool.provider, *hardware))
    if pool.gpu_unknown:
        yield "may have an accelerator"
    if gpu := pool.gpu:
        count = f"{gpu.count} x " if gpu.count else ""
        model = (gpu.model or "accelerator").removeprefix(f"{gpu.vendor}-")
        yield f"{count}{gpu.vendor} {model}"
    if priced and pool.max_size is not None:
        least = "" if pool.min_size == pool.max_size else f"{pool.min_size or 0} to "
        yield f"{least}{counted(pool.max_size, 'node')}"
    if priced and pool.cost:
        yield f"{pool.cost} an hour"
    if pool.allocatable:
        yield f"{pool.allocatable} allocatable"
    roles = {
        "dedicated": pool.dedicated,
        "virtual": pool.virtual,
        "control plane": pool.control_plane,
    }
    yield from (role for role, holds in roles.items() if holds)


def taint_words(pool: Pool, taint: Taint) -> str:
    if taint not in pool.added_taints:
        return str(taint)
    verb = "may add" if taint in pool.conditional_taints else "adds"
    return f"{taint} ({pool.provider or 'the provider'} {verb} it)"


def _rows(page: TerminalPage, heading: str, rows: list[str]) -> None:
    for number, row in enumerate(rows):
        page.paragraph(row, indent=2, label=(f"{'' if number else heading:<9}", QUIET))
