"""A node pool, whatever format it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Final

from gitops.model.errors import Place
from gitops.model.resources import ResourceList
from gitops.model.selectors import Label
from gitops.model.taints import Taint

HOURS_A_MONTH: Final = 730
NATIVE: Final = "poolsync"
NODES: Final = "nodes"
COMPUTE_CLASS_LABEL: Final = "cloud.google.com/compute-class"
OWN_KINDS: Final = frozenset(
    [
        ("karpenter.sh", "NodePool"),
        ("karpenter.sh", "Provisioner"),
        ("machine.openshift.io", "MachineSet"),
        ("autoscaling.openshift.io", "MachineAutoscaler"),
        ("cloud.google.com", "ComputeClass"),
    ]
)
"""The API group and kind of the objects that make nodes for the cluster that they stand in."""


@dataclass(frozen=True, slots=True)
class Gpu:
    """The accelerators of one node: GPUs, or the like."""

    vendor: str
    model: str | None = None
    count: int | None = None
    opens: tuple[str, ...] = ()
    """Further taint keys that a request for this accelerator opens."""


@dataclass(frozen=True, slots=True)
class Cost:
    """The price of one node."""

    hourly: Decimal
    """The highest, where nodes may differ."""
    currency: str = "USD"
    lowest: Decimal | None = None
    """Set where nodes may differ. Zero says that only the highest is known."""

    @property
    def monthly(self) -> Decimal:
        return self.hourly * HOURS_A_MONTH

    @property
    def least(self) -> Decimal:
        """What every node costs an hour, at least."""
        return self.hourly if self.lowest is None else self.lowest

    @property
    def least_monthly(self) -> Decimal | None:
        return None if self.lowest == 0 else self.least * HOURS_A_MONTH

    def __str__(self) -> str:
        """By the hour."""
        least, most = (
            money(price, self.currency, max(2, len(f"{price:.4f}".rstrip("0").partition(".")[2])))
            for price in (self.least, self.hourly)
        )
        if self.lowest is None:
            return most
        return f"{least} to {most}" if self.lowest else f"at most {most}"


def money(amount: Decimal, currency: str, places: int = 0) -> str:
    """With more places where a small amount would otherwise pass for nothing."""
    if 0 < amount < 10:
        places = max(places, 2, -amount.adjusted())
    with localcontext(rounding=ROUND_HALF_UP):
        figure = f"{amount:,.{places}f}"
    return f"${figure}" if currency == "USD" else f"{figure} {currency}"


@dataclass(frozen=True)
class Pool:
    """A node pool: nodes that are made alike, with the same labels and taints.

    A reader fills in what its format says, and `inventory.provider_defaults` what follows from it.
    """

    name: str
    provider: str | None = None
    instance_type: str | None = None
    capacity: str | None = None
    os: str = "linux"
    arch: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    open_labels: tuple[tuple[str, Label | None], ...] = field(default=(), repr=False)
    """Labels without one fixed value, by key or glob. The first match wins."""
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    gpu: Gpu | None = None
    gpu_unknown: bool = False
    """Whether its nodes may have an accelerator though `gpu` names none."""
    min_size: int | None = None
    max_size: int | None = None
    cost: Cost | None = None
    unpriced: str | None = field(default=None, compare=False)
    """Why the price lists give it no `cost`."""
    allocatable: ResourceList | None = None
    """What one node has for pods."""
    dedicated: bool | None = None
    place: Place | None = field(default=None, compare=False)

    added_taints: frozenset[Taint] = frozenset()
    """Those of `taints` and `startup_taints` that the provider adds."""
    conditional_taints: frozenset[Taint] = frozenset()
    """Those of `added_taints` that may be absent: they need tolerating, and protect nothing."""
    virtual: bool = False
    namespaces: tuple[str, ...] | None = None
    """Globs for the only namespaces whose pods a Fargate profile takes."""
    control_plane: bool = False

    format: str = NATIVE
    """What it was read from."""
    cluster: str | None = field(default=None, compare=False)
    """The cloud's name for its cluster, if its file says. It may hold placeholders."""
    platforms: tuple[str, ...] | None = None
    """Whose defaults its nodes get, by their keys in the catalogue. None means the provider's."""
    declined_taints: tuple[str, ...] = ()
    """The keys of the taints that the provider is told not to add."""
    instance_types: tuple[str, ...] = ()
    """Every type that a node can have, if they are known. `instance_type` is the only one."""
    instance_families: tuple[str, ...] = ()
    """The families that a node's type is from, where the pool chooses by family."""
    capacities: tuple[str, ...] = ()
    """Every way that a node can be bought, if they are known. `capacity` is the only one."""
    max_price: Decimal | None = None
    """The most that it bids for a spot node, by the hour."""
    gpu_from_type: bool = False
    """Whether `gpu` comes from the table of instance families."""
    image: str | None = None
    """The type or family of its machine image, in lower case."""
    declines_driver: bool = False
    """Whether the provider is told to install no GPU driver."""
    template_labels: tuple[str, ...] = ()
    """Globs for the keys of the labels that the autoscaler is told a new node will have."""
    gpu_shared: bool = False
    """Whether its provider is told to share or partition its accelerators."""
    generated_name: bool = False
    """Whether the cloud knows it by a name that git does not hold in full."""
    labels_unknown: bool = False
    """Whether it may have further labels."""
    taints_unknown: bool = False
    """Whether it may have further taints. An `unreadable` finding always goes with this."""

    @cached_property
    def hard_taints(self) -> tuple[Taint, ...]:
        return tuple(taint for taint in self.taints if taint.hard)

    def label(self, key: str) -> Label | None:
        if key in self.labels:
            return Label(frozenset([self.labels[key]]))
        index = _first_fit(key, self._open_keys)
        return None if index is None else self.open_labels[index][1]

    @cached_property
    def _open_keys(self) -> tuple[str, ...]:
        return tuple(glob for glob, _ in self.open_labels)


@lru_cache(maxsize=4096)
def _first_fit(key: str, globs: tuple[str, ...]) -> int | None:
    """Most pools of a fleet have the same globs."""
    return next((index for index, glob in enumerate(globs) if fnmatchcase(key, glob)), None)


def cheapest_first(pool: Pool) -> tuple[bool, Decimal, str]:
    """A sort key. A pool without a price comes last."""
    return (pool.cost is None, pool.cost.hourly if pool.cost else Decimal(), pool.name)


def dearest_first(pool: Pool) -> tuple[bool, Decimal, str]:
    """A sort key. A pool without a price comes last here too."""
    unpriced, hourly, name = cheapest_first(pool)
    return unpriced, -hourly, name
