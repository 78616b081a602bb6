"""A node pool, whatever format it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Final

from gitops.model.errors import Place
from gitops.model.selectors import Label
from gitops.model.taints import Taint

HOURS_A_MONTH: Final = 730


@dataclass(frozen=True, slots=True)
class Gpu:
    vendor: str
    model: str | None = None
    count: int | None = None
    opens: tuple[str, ...] = ()
    """Further taint keys that a request for this accelerator opens."""


@dataclass(frozen=True, slots=True)
class Cost:
    """The price of one node."""

    hourly: Decimal
    currency: str = "USD"

    @property
    def monthly(self) -> Decimal:
        return self.hourly * HOURS_A_MONTH


def money(amount: Decimal, currency: str, places: int = 0) -> str:
    figure = f"{amount:,.{places}f}"
    return f"${figure}" if currency == "USD" else f"{figure} {currency}"


@dataclass(frozen=True)
class Pool:
    """A reader fills in what its format says, and `inventory.additions` what follows from that."""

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
    dedicated: bool | None = None
    place: Place | None = field(default=None, compare=False)

    added_taints: frozenset[Taint] = frozenset()
    """Those of `taints` that the provider adds."""
    conditional_taints: frozenset[Taint] = frozenset()
    """Those of `added_taints` that may be absent: they need tolerating, and protect nothing."""
    virtual: bool = False
    control_plane: bool = False

    @cached_property
    def hard_taints(self) -> tuple[Taint, ...]:
        return tuple(taint for taint in self.taints if taint.hard)

    def label(self, key: str) -> Label | None:
        if key in self.labels:
            return Label(frozenset([self.labels[key]]))
        return next((label for glob, label in self.open_labels if fnmatchcase(key, glob)), None)


def cheapest_first(pool: Pool) -> tuple[bool, Decimal, str]:
    """A sort key. A pool without a price comes last."""
    return (pool.cost is None, pool.cost.hourly if pool.cost else Decimal(), pool.name)
