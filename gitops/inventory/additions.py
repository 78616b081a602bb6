"""Completes a pool with what its nodes get without anybody writing it down."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fnmatch import fnmatchcase

from gitops.catalog.catalog import Catalog, matches
from gitops.catalog.entries import Addition
from gitops.model.pools import Gpu, Pool
from gitops.model.selectors import ARCH_LABEL, OS_LABEL, Label
from gitops.model.taints import Taint


def completed(pool: Pool, catalog: Catalog, dedicated_from: Decimal | None = None) -> Pool:
    pool = replace(pool, gpu=pool.gpu or _accelerator_by_taint(pool, catalog))
    pool = _with_provider(_with_startup_taints_apart(pool, catalog), catalog)
    marks = [f"{key}={value}" for key, value in pool.labels.items()]
    marks += [f"{taint.key}={taint.value}" for taint in pool.taints]
    costly = dedicated_from is not None and pool.cost and pool.cost.hourly >= dedicated_from
    return replace(
        pool,
        labels=dict(sorted((_kubelet_labels(pool) | dict(pool.labels)).items())),
        open_labels=(*pool.open_labels, *_run_time_labels(pool, catalog)),
        dedicated=bool(pool.gpu or costly) if pool.dedicated is None else pool.dedicated,
        virtual=pool.virtual
        or any(matches(m, catalog.providers.virtual_node_marks) for m in marks),
        control_plane=pool.control_plane
        or any(mark.partition("=")[0] in catalog.providers.control_plane_keys for mark in marks),
    )


def is_temporary(taint: Taint, catalog: Catalog) -> bool:
    providers = catalog.providers
    return matches(taint.key, (*providers.startup_taints, *providers.self_clearing_taints))


def _accelerator_by_taint(pool: Pool, catalog: Catalog) -> Gpu | None:
    """A pool that is tainted with a vendor's resource has that vendor's accelerator."""
    vendors = (catalog.resource_vendors.get(taint.key) for taint in pool.taints)
    return next((Gpu(vendor) for vendor in vendors if vendor), None)


def _with_startup_taints_apart(pool: Pool, catalog: Catalog) -> Pool:
    temporary = [taint for taint in pool.taints if is_temporary(taint, catalog)]
    return replace(
        pool,
        taints=tuple(taint for taint in pool.taints if taint not in temporary),
        startup_taints=tuple(dict.fromkeys([*pool.startup_taints, *temporary])),
    )


def _with_provider(pool: Pool, catalog: Catalog) -> Pool:
    facts = {
        "name": pool.name,
        "capacity": pool.capacity,
        "os": pool.os,
        "arch": pool.arch,
        "vendor": pool.gpu.vendor if pool.gpu else None,
        "model": pool.gpu.model if pool.gpu else None,
    }

    def applies(addition: Addition) -> bool:
        return addition.when_labelled.items() <= pool.labels.items() and all(
            fnmatchcase(facts[fact] or "", glob) for fact, glob in addition.when.items()
        )

    additions = list(filter(applies, catalog.providers.additions.get(pool.provider or "", ())))
    written = {(taint.key, taint.effect) for taint in pool.taints}

    def unwritten(texts: Iterator[str]) -> list[Taint]:
        return [t for t in map(Taint.parse, texts) if (t.key, t.effect) not in written]

    certain = unwritten(text for addition in additions for text in addition.taints)
    conditional = unwritten(text for addition in additions for text in addition.conditional_taints)
    labels = {key: value.format_map(facts) for a in additions for key, value in a.labels.items()}
    return replace(
        pool,
        labels=labels | dict(pool.labels),
        open_labels=(*pool.open_labels, *((k, Label()) for a in additions for k in a.open_labels)),
        taints=(*pool.taints, *certain, *conditional),
        added_taints=pool.added_taints.union(certain, conditional),
        conditional_taints=pool.conditional_taints.union(conditional),
    )


def _kubelet_labels(pool: Pool) -> dict[str, str]:
    labels = {
        OS_LABEL: pool.os,
        f"beta.{OS_LABEL}": pool.os,
        ARCH_LABEL: pool.arch,
        f"beta.{ARCH_LABEL}": pool.arch,
        "node.kubernetes.io/instance-type": pool.instance_type,
        "beta.kubernetes.io/instance-type": pool.instance_type,
    }
    return {key: value for key, value in labels.items() if value}


def _run_time_labels(pool: Pool, catalog: Catalog) -> Iterator[tuple[str, Label | None]]:
    for entry in catalog.entries.labels:
        values = None if entry.value is None else frozenset([entry.value])
        always = entry.value is not None if entry.always is None else entry.always
        label: Label | None = Label(values, always, entry.labeller)
        if entry.vendor and not (pool.gpu and pool.gpu.vendor == entry.vendor):
            undecided = pool.gpu_unknown and pool.gpu is None
            label = Label(values, False, entry.labeller) if undecided else None
        for key in entry.keys:
            yield key, label
