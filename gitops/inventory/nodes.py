"""Groups Node objects into pools, for `kubectl get nodes -o json` and for a live cluster."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Final, NamedTuple

from gitops.catalog.catalog import Catalog, matches
from gitops.catalog.entries import PoolNameLabel
from gitops.catalog.machines import only, shared_gpu
from gitops.inventory.provider_defaults import TYPE_LABEL, is_temporary
from gitops.model.pools import NODES, Gpu, Pool
from gitops.model.selectors import ARCH_LABEL, OS_LABEL, Label
from gitops.model.taints import Taint, as_text

_HOSTNAME: Final = "kubernetes.io/hostname"
_MODEL_LABELS: Final = (
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "nvidia.com/gpu.product",
)

NodeObject = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class NodeGroup:
    """The nodes of one pool, and the pool as they show it."""

    pool: Pool
    """As its nodes are, with the taints that at least half of them have. Not yet `completed`."""
    nodes: tuple[str, ...]
    uneven: Mapping[Taint, tuple[str, ...]]
    """The taints that only some of the nodes have, and those nodes."""


def naming_label(labels: Mapping[str, str], catalog: Catalog) -> PoolNameLabel | None:
    """The first of a node's labels that names its pool."""
    return next((n for n in catalog.providers.pool_name_labels if labels.get(n.key)), None)


def lasting_taints(node: NodeObject, catalog: Catalog) -> tuple[Taint, ...]:
    """A node's taints, sorted, without those of its start, its condition or its end."""
    taints = {
        Taint(as_text(entry.get("key")), as_text(entry.get("value")), as_text(entry.get("effect")))
        for entry in (node.get("spec") or {}).get("taints") or ()
    }
    return tuple(sorted(taint for taint in taints if _lasts(taint, catalog)))


def group_nodes(nodes: Iterable[NodeObject], catalog: Catalog) -> tuple[NodeGroup, ...]:
    """The pools of these nodes, sorted by name. It goes over them once and keeps none."""
    tallies: defaultdict[_Key, _Tally] = defaultdict(_Tally)
    for node in nodes:
        metadata = node.get("metadata") or {}
        labels = {key: as_text(value) for key, value in (metadata.get("labels") or {}).items()}
        taints = lasting_taints(node, catalog)
        tally = tallies[_key(labels, taints, catalog)]
        tally.add(as_text(metadata.get("name")), labels, taints, _gpu(node, labels, catalog))
    names = Counter(key.name for key in tallies)
    groups = (
        tally.group(key.name if names[key.name] == 1 else key.qualified, catalog)
        for key, tally in tallies.items()
    )
    return tuple(sorted(groups, key=lambda group: group.pool.name))


@cache
def _lasts(taint: Taint, catalog: Catalog) -> bool:
    passing = matches(f"{taint.key}={taint.value}", catalog.providers.condition_taints)
    return not passing and not is_temporary(taint, catalog)


class _Key(NamedTuple):
    name: str
    qualified: str
    """The name to use where another pool has the same one."""


def _key(labels: Mapping[str, str], taints: tuple[Taint, ...], catalog: Catalog) -> _Key:
    if naming := naming_label(labels, catalog):
        name = labels[naming.key]
        return _Key(name, f"{naming.platform}/{name}")
    # A pool has one operating system and one role, so those part nodes as taints do.
    words = ["control-plane" for key in catalog.providers.control_plane_keys if key in labels]
    words += ["windows"] if labels.get(OS_LABEL) == "windows" else []
    digest = hashlib.sha256(repr((words[:1], labels.get(OS_LABEL), taints)).encode()).hexdigest()
    for taint in taints:
        words += [taint.key.rpartition("/")[2], taint.value]
    telling = dict.fromkeys(word for word in words if word not in ("", "true", "present"))
    name = re.sub(r"[^a-z0-9]+", "-", "-".join(telling).lower())[:56].strip("-") or "untainted"
    return _Key(name, f"{name}-{digest[:6]}")


def _gpu(node: NodeObject, labels: Mapping[str, str], catalog: Catalog) -> Gpu | None:
    for resource, amount in ((node.get("status") or {}).get("capacity") or {}).items():
        if (vendor := _vendor(resource, catalog)) and (count := as_text(amount)) != "0":
            model = next((labels[key] for key in _MODEL_LABELS if key in labels), None)
            return Gpu(vendor, model, int(count) if count.isdecimal() else None)
    return None


@cache
def _vendor(resource: str, catalog: Catalog) -> str | None:
    owners = catalog.accelerators.values()
    return next((owner.vendor for owner in owners if matches(resource, owner.resources)), None)


@dataclass(slots=True)
class _Tally:
    nodes: list[str] = field(default_factory=list)
    labels: Counter[tuple[str, str]] = field(default_factory=Counter)
    taints: defaultdict[Taint, list[str]] = field(default_factory=lambda: defaultdict(list))
    gpus: list[Gpu | None] = field(default_factory=list)

    def add(
        self, name: str, labels: Mapping[str, str], taints: Iterable[Taint], gpu: Gpu | None
    ) -> None:
        self.nodes.append(name)
        self.labels.update(pair for pair in labels.items() if pair[0] != _HOSTNAME)
        self.gpus.append(gpu)
        for taint in taints:
            self.taints[taint].append(name)

    def group(self, name: str, catalog: Catalog) -> NodeGroup:
        size, providers = len(self.nodes), catalog.providers
        seen = dict(self._labels())
        fixed = {key: value for (key, value), count in self.labels.items() if count == size}
        types = seen.get(TYPE_LABEL) or seen.get("beta.kubernetes.io/instance-type") or Label()
        bought = {providers.capacity_labels.get(f"{key}={value}") for key, value in self.labels}
        clouds = (
            p for p, keys in providers.provider_labels.items() for k in seen if matches(k, keys)
        )
        gpu = shared_gpu(self.gpus)
        pool = Pool(
            name=name,
            format=NODES,
            provider=only(clouds),
            platforms=(),
            instance_types=tuple(sorted(types.values or ())),
            capacities=tuple(sorted(filter(None, bought))),
            os=fixed.get(OS_LABEL, "linux"),
            arch=fixed.get(ARCH_LABEL),
            labels=dict(sorted(fixed.items())),
            open_labels=tuple(pair for pair in seen.items() if pair[0] not in fixed),
            taints=tuple(sorted(t for t, nodes in self.taints.items() if 2 * len(nodes) >= size)),
            gpu=gpu,
            gpu_unknown=gpu is None and any(self.gpus),
        )
        uneven = {t: tuple(sorted(nodes)) for t, nodes in self.taints.items() if len(nodes) < size}
        return NodeGroup(pool, tuple(sorted(self.nodes)), dict(sorted(uneven.items())))

    def _labels(self) -> Iterator[tuple[str, Label]]:
        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (key, value), count in self.labels.items():
            values[key][value] = count
        for key, counts in sorted(values.items()):
            yield key, Label(frozenset(counts), counts.total() == len(self.nodes))
