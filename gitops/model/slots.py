"""The seam between sources and derivation: a list in a file, and the workloads that it reaches."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gitops.model.edits import Address, ValueEdit
from gitops.model.errors import Place
from gitops.model.taints import Toleration
from gitops.model.workloads import Ref


class Encoding(StrEnum):
    LIST = "list"
    YAML = "yaml"
    """YAML inside a string."""
    DELIMITED = "delimited"
    """`key=value:Effect;key:Effect`."""


@dataclass(frozen=True, slots=True)
class Slot:
    address: Address
    place: Place
    label: str
    """What its owner calls it, such as `worker.tolerations`."""
    reaches: frozenset[Ref]
    entries: tuple[Any, ...] = ()
    """The list in effect there, as plain data."""
    written: bool = False
    """Whether the file holds `entries`. If not, an edit must carry them over."""
    marked: frozenset[int] = frozenset()
    encoding: Encoding = Encoding.LIST
    scaffold: tuple[ValueEdit, ...] = ()
    """What must be written first, such as the rest of a list that holds this one."""
    rank: int = 0
    """Among slots that reach equally many workloads, the lowest is tried first."""

    @property
    def tolerations(self) -> tuple[Toleration, ...]:
        return tuple(map(Toleration.read, self.entries))


@dataclass(frozen=True, slots=True)
class Override:
    """A list in the user's values, and the chart's default that it replaces."""

    slot: Slot
    default: tuple[Toleration, ...]
