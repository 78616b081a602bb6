"""The pools as they were read, with what their providers add."""

from collections.abc import Iterator

from gitops.model.plan import Plan
from gitops.model.pools import Pool, money
from gitops.model.taints import Taint
from gitops.model.wording import counted
from gitops.report.data import Data
from gitops.report.page import QUIET, STRONG, Page
from gitops.report.text import findings_text


def pools_data(plan: Plan) -> list[Data]:
    return [{"cluster": c.name, **_pool_data(pool)} for c in plan.clusters for pool in c.pools]


def pools_text(page: Page, plan: Plan) -> None:
    for cluster in plan.clusters:
        for pool in cluster.pools:
            page.gap()
            name = f"{pool.name} in {cluster.name}" if cluster.name else pool.name
            page.line((name, STRONG), "  ", (str(pool.place or ""), QUIET))
            page.paragraph(", ".join(_facts(pool)), indent=2)
            _rows(page, "taints", [_taint(pool, taint) for taint in pool.taints])
            _rows(page, "startup", [str(taint) for taint in pool.startup_taints])
            # Every node has the kubelet's labels, and they only repeat the line above.
            labels = (f"{key}={value}" for key, value in pool.labels.items())
            _rows(page, "labels", [label for label in labels if not label.startswith(_KUBELET)])
    findings_text(page, plan.findings)
    page.gap()
    page.line((f"{counted(sum(len(c.pools) for c in plan.clusters), 'pool')}.", STRONG))


_KUBELET = ("kubernetes.io/", "beta.kubernetes.io/", "node.kubernetes.io/instance-type")


def _pool_data(pool: Pool) -> Data:
    gpu, cost = pool.gpu, pool.cost
    return {
        "name": pool.name,
        "provider": pool.provider,
        "instanceType": pool.instance_type,
        "capacity": pool.capacity,
        "os": pool.os,
        "arch": pool.arch,
        "taints": [str(taint) for taint in pool.taints],
        "addedTaints": [str(taint) for taint in sorted(pool.added_taints)],
        "conditionalTaints": [str(taint) for taint in sorted(pool.conditional_taints)],
        "startupTaints": [str(taint) for taint in pool.startup_taints],
        "labels": dict(pool.labels),
        "gpu": gpu
        and {"vendor": gpu.vendor, "model": gpu.model, "count": gpu.count, "opens": [*gpu.opens]},
        "size": {"min": pool.min_size, "max": pool.max_size},
        "cost": cost and {"hourly": float(cost.hourly), "currency": cost.currency},
        "dedicated": bool(pool.dedicated),
        "file": pool.place.file if pool.place else None,
        "line": pool.place.line if pool.place else None,
    }


def _facts(pool: Pool) -> Iterator[str]:
    yield from filter(None, (pool.provider, pool.instance_type, pool.capacity, pool.os, pool.arch))
    if gpu := pool.gpu:
        count = f"{gpu.count} x " if gpu.count else ""
        yield f"{count}{gpu.vendor} {gpu.model or 'accelerator'}"
    if pool.max_size is not None:
        yield f"{pool.min_size or 0} to {counted(pool.max_size, 'node')}"
    if pool.cost:
        yield f"{money(pool.cost.hourly, pool.cost.currency, 2)} an hour"
    roles = {
        "dedicated": pool.dedicated,
        "virtual": pool.virtual,
        "control plane": pool.control_plane,
    }
    yield from (role for role, holds in roles.items() if holds)


def _taint(pool: Pool, taint: Taint) -> str:
    if taint not in pool.added_taints:
        return str(taint)
    verb = "may add" if taint in pool.conditional_taints else "adds"
    return f"{taint} ({pool.provider or 'the provider'} {verb} it)"


def _rows(page: Page, heading: str, rows: list[str]) -> None:
    for number, row in enumerate(rows):
        page.paragraph(row, indent=2, label=(f"{'' if number else heading:<9}", QUIET))
