"""What poolsync has to say about a fleet. `docs/findings.md` explains each code."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from fnmatch import fnmatchcase
from functools import partial
from typing import Final

from gitops.model.edits import Address
from gitops.model.errors import Place, PoolsyncError, SharedCause
from gitops.model.owners import Owner
from gitops.model.rules import Match, Rule
from gitops.model.taints import Taint
from gitops.model.wording import counted, listed
from gitops.model.workloads import Ref


class Severity(StrEnum):
    """How bad a finding is. An error fails `check`, and a warning only `check --strict`."""

    ERROR = "error"
    WARNING = "warning"


class Code(StrEnum):
    """The kind of a finding. Those of one workload are shown in this order."""

    UNREADABLE = "unreadable"
    INVALID = "invalid"
    GAP = "gap"
    DRIFT = "drift"
    NOT_PROPAGATED = "not-propagated"
    UNSCHEDULABLE = "unschedulable"
    LEAK = "leak"
    NO_PATH = "no-path"
    SHARED_PATH = "shared-path"
    UNJUDGED = "unjudged"
    UNCOVERED = "uncovered"
    BLOCKED = "blocked"
    MISPLACED = "misplaced"
    HIDDEN_DEFAULT = "hidden-default"
    UNDECIDED = "undecided"
    DEAD_VALUE = "dead-value"
    WILDCARD = "wildcard"
    NO_POOL = "no-pool"
    UNTAINTED = "untainted"
    STARTUP_TAINT = "startup-taint"
    NO_ROOM = "no-room"
    STALE = "stale"
    POOL_DRIFT = "pool-drift"
    UNKNOWN_POOL = "unknown-pool"
    REVERTED = "reverted"
    UNUSED_RULE = "unused-rule"


NOT_JUDGED: Final = (Code.UNREADABLE, Code.UNJUDGED)
"""Nothing is in sync beside a finding with one of these codes."""


@dataclass(frozen=True, slots=True)
class Acceptance:
    """One item of `accept` in `poolsync.yaml`: findings that their owner has seen."""

    code: Code
    reason: str
    match: Match = field(default_factory=Match)
    file: str | None = None
    """A glob for the file that a finding names, or a folder that holds it."""
    pools: tuple[str, ...] = ()
    """Globs. Without any, it is for every pool."""
    place: Place | None = None

    def has_file(self, place: Place | None) -> bool:
        """Without a `file`, it is for any."""
        globs = (self.file, f"{self.file}/*") if self.file else ()
        return not globs or any(fnmatchcase(place.file, glob) for glob in globs if place)


@dataclass(frozen=True, slots=True)
class SeverityOverride:
    """One item of `severity` in `poolsync.yaml`."""

    code: Code
    severity: Severity | None
    """None is `off`."""
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """One error or warning about a workload, a pool or a file."""

    code: Code
    severity: Severity
    message: str
    workload: Ref | None = None
    pools: tuple[str, ...] = ()
    taints: tuple[Taint, ...] = ()
    place: Place | None = None
    cluster: str | None = None
    fixable: bool = False
    """Whether the plan's edits end it. For `stale`: whether they would, with `--prune`."""
    snippet: str | None = None
    """YAML for the user to write."""
    owner: Owner | None = None
    """Of the workload in the cluster, if that was read."""
    inputs: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """For `unreadable`: the files that the source which failed depends on.

    For `unjudged`: the files that nothing deploys, if it is about those.
    """
    source: str | None = field(default=None, compare=False, repr=False)
    """For `unreadable`: the key of that source."""
    subject: Address | Taint | Rule | Acceptance | Enum | None = field(
        default=None, compare=False, repr=False
    )
    """What it is about where no workload says so: a list, a taint, or an item of the config.

    Or the cause that tells it from another finding with the same code and workload.
    """
    release: str | None = field(default=None, compare=False, repr=False)
    """The Helm release that renders `workload`, which an item of `accept` may name."""
    acceptance: Acceptance | None = None
    """The item of `accept` that covers it."""
    others: tuple[Ref, ...] = field(default=(), compare=False, repr=False)
    """The further objects that it stands for, since they share its cause with `workload`."""
    shared: SharedCause | None = field(default=None, compare=False, repr=False)
    """For `unreadable`: what it has in common with the same failure of other sources."""
    rule: Rule | None = field(default=None, compare=False, repr=False)
    """The rule for this one workload that `snippet` spells."""

    @property
    def objects(self) -> tuple[Ref, ...]:
        return (self.workload, *self.others) if self.workload else ()

    @property
    def identity(self) -> Hashable:
        """What stays the same about it while edits move lines and end some of its causes."""
        if self.workload or self.subject:
            return self.cluster, self.code, self.severity, self.workload, self.subject
        file = self.place and self.place.file
        return self.cluster, self.code, self.severity, file, self.pools, self.taints

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR


def unreadable(error: PoolsyncError) -> list[Finding]:
    finding = partial(Finding, Code.UNREADABLE, Severity.ERROR, inputs=error.inputs)
    return [finding(one.message, place=one.place, shared=one.shared) for one in error.each()]


def unjudged(
    message: str, place: Place | None, about: Ref | None = None, snippet: str | None = None
) -> Finding:
    """`about` is an object that may make pods or pools. It need not be a workload of the plan."""
    return Finding(Code.UNJUDGED, Severity.WARNING, message, about, place=place, snippet=snippet)


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, in an order that does not depend on the order of the inputs."""
    codes = {code: position for position, code in enumerate(Code)}

    def key(finding: Finding) -> tuple[object, ...]:
        ref, place = finding.workload, finding.place or Place("")
        about = (ref.namespace, ref.name, ref) if ref else ()
        return finding.cluster or "", about, codes[finding.code], place.file, place.line or 0

    return tuple(sorted(dict.fromkeys(findings), key=key))


def tally(findings: Collection[Finding]) -> str:
    """`2 errors and 1 warning`. Empty if there are none."""
    errors = sum(finding.is_error for finding in findings)
    counts = ((errors, "error"), (len(findings) - errors, "warning"))
    return listed(counted(count, noun) for count, noun in counts if count)
