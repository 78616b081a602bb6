"""What a request for an extended resource entitles any pod to, whether or not git describes it."""

from collections import defaultdict
from dataclasses import dataclass

from gitops.derive.context import ClusterContext
from gitops.model.pools import Pool
from gitops.model.taints import Taint, Toleration


@dataclass(frozen=True, slots=True)
class Grant:
    """A toleration that a pod is given at admission, if it requests one of some resources."""

    entry: Toleration
    resources: tuple[str, ...]
    """Globs. A request for any of them earns the entry."""
    values: tuple[str, ...]
    """Those of the taints that it is for. A pod that tolerates them all does not need it."""


def grants(context: ClusterContext) -> list[Grant]:
    """Each entry once, in an order that does not depend on the order of the pools."""
    pools = context.index.among(context.index.names - context.virtual - context.ignored)
    resources: dict[Toleration, set[str]] = defaultdict(set)
    values: dict[Toleration, set[str]] = defaultdict(set)
    tenants = _tenants(context)
    for pool in pools:
        family = _family(context, pool)
        for taint in pool.hard_taints:
            if family and taint.key == family[0]:
                entry, earned_by = Toleration.exists(taint), family
            elif _opens(pool, taint) and (family, taint) not in tenants:
                entry, earned_by = Toleration.equal(taint), family
            elif _could_be_a_resource(taint.key):
                entry, earned_by = Toleration.exists(taint), (taint.key,)
            else:
                continue
            resources[entry].update(earned_by)
            values[entry].add(taint.value)
    return [
        Grant(entry, tuple(sorted(resources[entry])), tuple(sorted(values[entry])))
        for entry in sorted(resources, key=str)
        if resources[entry]
    ]


def _tenants(context: ClusterContext) -> set[tuple[tuple[str, ...], Taint]]:
    """The taints that one pool opens, and that alone keep the same request off another."""
    opened = {(_family(context, p), t) for p in context.pools for t in p.taints if _opens(p, t)}
    guarding = set()
    for pool in context.pools:
        if family := _family(context, pool):
            barriers = {
                (family, t) for t in pool.hard_taints if t.key != family[0] and not _opens(pool, t)
            }
            guarding |= barriers if barriers <= opened else set()
    return guarding


def _family(context: ClusterContext, pool: Pool) -> tuple[str, ...]:
    """The resources of the pool's accelerator. The first is the usual key of its taint."""
    accelerator = context.catalog.accelerators.get(pool.gpu.vendor) if pool.gpu else None
    return tuple(accelerator.resources) if accelerator else ()


def _opens(pool: Pool, taint: Taint) -> bool:
    return pool.gpu is not None and taint.key in pool.gpu.opens


def _could_be_a_resource(key: str) -> bool:
    """If it is none, a pod that requests it fits no node, so the entry opens nothing."""
    return "/" in key and "kubernetes.io/" not in key
