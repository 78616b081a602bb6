"""Reads poolsync's own `Pool` format, which describes a pool or adds to an imported one."""

from dataclasses import dataclass

from gitops.catalog.catalog import Catalog
from gitops.config.pool_format import PoolFile
from gitops.config.validation import validated
from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.model.errors import InputError, suggest
from gitops.model.pools import Cost, Gpu, Pool
from gitops.model.resources import ResourceList
from gitops.model.taints import Taint


@dataclass(frozen=True, slots=True)
class DeclaredPool:
    """A pool from a `Pool` file. It stands alone, or adds to the imported pool of its name."""

    pool: Pool
    states_os: bool
    states_taints: bool
    """Whether it has a list of taints, even an empty one."""

    def add_to(self, builder: PoolBuilder) -> None:
        own, imported = self.pool, builder.pool
        for taint in own.taints:
            rivals = (t for t in imported.taints if (t.key, t.effect) == (taint.key, taint.effect))
            if (rival := next(rivals, taint)) != taint:
                message = (
                    f"pool {own.name} has {rival} at {imported.place}, so it cannot have {taint}."
                )
                builder.errors.append(InputError(f"{message} Remove one.", own.place))
        for key, value in own.labels.items():
            builder.label(key, value)
        builder.set(
            **{fact: getattr(own, fact) for fact in _REPLACED if getattr(own, fact) is not None},
            taints=tuple(dict.fromkeys([*imported.taints, *own.taints])),
            startup_taints=tuple(dict.fromkeys([*imported.startup_taints, *own.startup_taints])),
            instance_types=() if own.instance_type else imported.instance_types,
            capacities=() if own.capacity else imported.capacities,
            gpu_unknown=imported.gpu_unknown and not own.instance_type,
            gpu_from_type=imported.gpu_from_type and not own.gpu,
            os=own.os if self.states_os else builder.pool.os,
        )
        if self.states_taints:
            builder.doubts.clear()


_REPLACED = (
    *("provider", "instance_type", "capacity", "arch", "gpu"),
    *("min_size", "max_size", "cost", "allocatable", "dedicated"),
)


def read_pool(source: Field, catalog: Catalog) -> DeclaredPool:
    fields = validated(PoolFile, source.value, source.place_of)
    spec = fields.spec
    gpu, cost, node = spec.gpu, spec.cost, spec.allocatable
    if gpu and gpu.vendor not in catalog.accelerators:
        hint = suggest(gpu.vendor, catalog.accelerators)
        raise InputError(
            f'GPU vendor "{gpu.vendor}" is not known. {hint} '
            "Add another under catalog.accelerators in poolsync.yaml.",
            source.place_of(("spec", "gpu", "vendor")),
        )
    pool = Pool(
        name=fields.metadata.name,
        provider=spec.provider,
        instance_type=spec.instance_type,
        capacity=spec.capacity,
        os=spec.os or spec.labels.get("kubernetes.io/os", "linux"),
        arch=spec.arch or spec.labels.get("kubernetes.io/arch"),
        labels=spec.labels,
        taints=_distinct(spec.taints, source, "taints"),
        startup_taints=_distinct(spec.startup_taints, source, "startupTaints"),
        gpu=Gpu(gpu.vendor, gpu.model, gpu.count, gpu.opens) if gpu else None,
        min_size=spec.size.min,
        max_size=spec.size.max,
        cost=Cost(cost.hourly, cost.currency.upper()) if cost else None,
        allocatable=ResourceList(node.cpu, node.memory) if node else None,
        dedicated=spec.dedicated,
        place=source.place_of(("metadata", "name")),
    )
    return DeclaredPool(pool, spec.os is not None, "taints" in spec.model_fields_set)


def _distinct(taints: tuple[Taint, ...], source: Field, key: str) -> tuple[Taint, ...]:
    seen: dict[tuple[str, str], Taint] = {}
    for index, taint in enumerate(taints):
        if (first := seen.setdefault((taint.key, taint.effect), taint)) != taint:
            raise InputError(
                f"a node cannot have both {first} and {taint}. Keep one, or make two pools.",
                source.place_of(("spec", key, index)),
            )
    return tuple(seen.values())
