"""The seam between sources and derivation: a list in a file, and the workloads that it reaches."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, Final

from gitops.model.edits import INSIDE, Address, KeyPath, ValueEdit
from gitops.model.errors import Place
from gitops.model.selectors import OS_LABEL
from gitops.model.taints import EQUAL, EXISTS, Toleration
from gitops.model.workloads import Ref

REQUIRED_TERMS: Final = ("requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


class PodField(StrEnum):
    """The field of a pod that a slot sets, and so what the slot's entries are."""

    TOLERATIONS = "tolerations"
    AFFINITY = "affinity"
    """The terms of the required node affinity."""
    LABEL_VALUES = "labelValues"
    """The values of one expression in those terms, which a chart takes as a list of its own."""
    NODE_SELECTOR = "nodeSelector"
    """The operating system that it selects: one entry, or none."""

    @property
    def inner(self) -> KeyPath:
        """The way from the pod's field to the entries."""
        if self is PodField.AFFINITY:
            return ("nodeAffinity", *REQUIRED_TERMS)
        return (OS_LABEL,) if self is PodField.NODE_SELECTOR else ()

    def outer(self, path: KeyPath) -> KeyPath:
        """A path to the entries without that way, as its owner would name it."""
        for step in (*reversed(self.inner), INSIDE):
            path = path[:-1] if path[1:] and path[-1] == step else path
        return path


class Encoding(StrEnum):
    """How a file spells a list of tolerations."""

    LIST = "list"
    YAML = "yaml"
    """YAML inside a string."""
    DELIMITED = "delimited"
    """`key=value:Effect;key:Effect`. Its entries are the pieces between the semicolons."""

    def read(self, entries: Iterable[Any]) -> tuple[Toleration, ...]:
        return tuple(
            map(_from_delimited if self is Encoding.DELIMITED else Toleration.read, entries)
        )


class Cause(Enum):
    """The kinds of reason why a list cannot be written."""

    ENCRYPTED = auto()
    SECRET = auto()
    TEMPLATED = auto()
    """Its text is not YAML until something fills it in."""
    IN_CHART = auto()
    """A chart's template holds it, so a value may still reach it."""
    GENERATED = auto()
    """A program prints the object or the file that holds it."""
    FOREIGN = auto()
    """It is in another repository, a download or a packaged chart."""
    ASSIGNED = auto()
    """It is set by `--set` or the like."""
    UNDEPLOYED = auto()
    """Its tool would not deploy an edit there."""
    PER_CLUSTER = auto()
    """A list there would override a layer that differs by cluster."""
    UNTRACED = auto()
    NO_FILE = auto()


@dataclass(frozen=True, slots=True)
class ReadOnly:
    """Why poolsync may not write somewhere: a cause for code, and a way out for people."""

    cause: Cause
    message: str


@dataclass(frozen=True, slots=True)
class Graft:
    """A patch that is not there yet: a new last item for a list of patches."""

    patches: Address
    length: int
    item: Any
    """Plain data. What lies past an `INSIDE` step of `hole` is written as YAML in a string."""
    hole: KeyPath
    """Where in the item the list goes."""


@dataclass(frozen=True, slots=True)
class Anchor:
    """A list under a key that is only there for aliases to refer to."""

    address: Address
    aliases: frozenset[Address]


@dataclass(frozen=True)
class Slot:
    """A place in a file where a pod's tolerations or selectors are, or could be, written."""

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
    read_only: ReadOnly | None = None
    hides: tuple[Toleration, ...] = ()
    """The chart's default, which a written list replaces."""
    unused: frozenset[int] = frozenset()
    """The written entries that appear in nothing rendered."""
    reaches_unseen: bool = False
    """Whether hidden values may bring a workload that has it too. It then loses no entry."""
    replaced_by: Place | None = None
    """A later layer that sets the same list."""
    graft: Graft | None = None
    """Set where an edit writes a new patch. `address` then only tells it from the others."""
    anchor: Anchor | None = None
    """Set where a written list is an alias of one."""
    field: PodField = PodField.TOLERATIONS
    marked_values: frozenset[KeyPath] = frozenset()
    """Of a selector: the label values that carry the marker, by their paths in `entries`."""
    detour: bool = False
    """Whether it adds to a shared list at one of its uses, in case that may not be edited."""

    def with_detour(self) -> tuple["Slot", ...]:
        if not (address := self.address.at_use()):
            return (self,)
        return self, replace(self, address=address, marked=frozenset(), detour=True)

    @cached_property
    def tolerations(self) -> tuple[Toleration, ...]:
        return self.encoding.read(self.entries) if self.field is PodField.TOLERATIONS else ()

    @property
    def read_only_cause(self) -> Cause | None:
        return self.read_only.cause if self.read_only else None

    @property
    def obstacle(self) -> str | None:
        return self.read_only.message if self.read_only else None


def delimited(entry: Toleration) -> str:
    return f"{entry.key}{'=' if entry.value else ''}{entry.value}:{entry.effect}"


def _from_delimited(piece: str) -> Toleration:
    pair, _, effect = piece.partition(":")
    key, equals, value = pair.partition("=")
    return Toleration(key.strip(), EQUAL if equals else EXISTS, value.strip(), effect.strip())
