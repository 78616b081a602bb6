"""Reads poolsync's own `Pool` format."""

from gitops.catalog.catalog import Catalog
from gitops.config.pool_format import PoolFile
from gitops.config.validation import validated
from gitops.files.documents import Document
from gitops.model.errors import InputError, suggest
from gitops.model.pools import Cost, Gpu, Pool
from gitops.model.taints import Taint


def read_pool(document: Document, catalog: Catalog) -> Pool:
    fields = validated(PoolFile, document)
    spec = fields.spec
    if spec.gpu and spec.gpu.vendor not in catalog.accelerators:
        hint = suggest(spec.gpu.vendor, catalog.accelerators)
        raise InputError(
            f'GPU vendor "{spec.gpu.vendor}" is not known. {hint} '
            "Add another under catalog.accelerators in poolsync.yaml.",
            document.place(("spec", "gpu", "vendor")),
        )
    gpu, cost = spec.gpu, spec.cost
    return Pool(
        name=fields.metadata.name,
        provider=spec.provider,
        instance_type=spec.instance_type,
        capacity=spec.capacity,
        os=spec.os or spec.labels.get("kubernetes.io/os", "linux"),
        arch=spec.arch or spec.labels.get("kubernetes.io/arch"),
        labels=spec.labels,
        taints=_distinct(spec.taints, document, "taints"),
        startup_taints=_distinct(spec.startup_taints, document, "startupTaints"),
        gpu=Gpu(gpu.vendor, gpu.model, gpu.count, gpu.opens) if gpu else None,
        min_size=spec.size.min,
        max_size=spec.size.max,
        cost=Cost(cost.hourly, cost.currency.upper()) if cost else None,
        dedicated=spec.dedicated,
        place=document.place(("metadata", "name")),
    )


def _distinct(taints: tuple[Taint, ...], document: Document, key: str) -> tuple[Taint, ...]:
    seen: dict[tuple[str, str], Taint] = {}
    for index, taint in enumerate(taints):
        if (first := seen.setdefault((taint.key, taint.effect), taint)) != taint:
            raise InputError(
                f"a node cannot have both {first} and {taint}. Keep one, or make two pools.",
                document.place(("spec", key, index)),
            )
    return tuple(seen.values())
