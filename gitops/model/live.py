"""What a Plan says about a cluster: its workloads, and the patches for them.

Two readings of a workload are equal unless it changed in a way that could change a plan. So a
rollout's progress need wake nobody.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Final

from gitops.model.coverage import Coverage
from gitops.model.owners import Owner, PatchMode
from gitops.model.taints import Toleration
from gitops.model.workloads import Ref, Workload

LIVE: Final = "the cluster"
"""The source of a workload that was read from the API server."""
IN_CLUSTER: Final = "in-cluster"
"""What stands for the context of a pod that has no kubeconfig."""
DAEMON_SET: Final = "DaemonSet"
FIELD_MANAGER: Final = "poolsync"

OPT_OUT: Final = "poolsync.dev/ignore"
"""An annotation. Any value but `false` opts out, so that a misspelling does no harm."""
PATCHED_FOR: Final = "poolsync.dev/patched-for"
PATCH_COUNT: Final = "poolsync.dev/patch-count"
MOST_PATCHES: Final = 3


@dataclass(frozen=True, slots=True)
class PatchRecord:
    """The taints that a DaemonSet was patched for, and how many times in a row."""

    taints: frozenset[str] = frozenset()
    count: int = 0
    uid: str = field(default="", compare=False)
    """Of the DaemonSet, where the record is kept apart from it."""

    def annotations(self) -> dict[str, str]:
        return {PATCHED_FOR: ",".join(sorted(self.taints)), PATCH_COUNT: str(self.count)}

    @classmethod
    def read(cls, annotations: Mapping[str, str]) -> "PatchRecord | None":
        count = annotations.get(PATCH_COUNT)
        if count is None:
            return None
        taints = frozenset(filter(None, annotations.get(PATCHED_FOR, "").split(",")))
        return cls(taints, int(count) if count.isdecimal() and len(count) < 9 else 0)


@dataclass(frozen=True, slots=True)
class RolloutProgress:
    """A DaemonSet's generation, and what its status says of that generation's pods."""

    generation: int = 0
    observed: int = 0
    desired: int = 0
    updated: int = 0
    available: int = 0


@dataclass(frozen=True, slots=True)
class LiveWorkload:
    """A DaemonSet, Deployment or StatefulSet as the API server has it."""

    workload: Workload
    """Without traits: they follow from `images` and a config's catalogue."""
    uid: str = ""
    images: tuple[str, ...] = ()
    owner: Owner = field(default_factory=Owner)
    rolls: bool = True
    """Whether a change restarts its pods. Under `OnDelete` it does not."""
    leaving: bool = False
    opted_out: bool = False
    record: PatchRecord | None = None
    claimed: bool = False
    """Whether poolsync is among its field managers, as it is between the two steps of a patch."""
    problem: str | None = None
    """Why its pod template could not be read."""
    pods: int = field(default=0, compare=False)
    progress: RolloutProgress = field(default=RolloutProgress(), compare=False)

    @property
    def ref(self) -> Ref:
        return self.workload.ref

    @property
    def key(self) -> str:
        return f"{self.ref.namespace}/{self.ref.name}"

    @property
    def judged(self) -> bool:
        """Not what is about to go, as a hook is."""
        return not (self.leaving or self.problem or self.workload.hook)

    @property
    def restarts(self) -> int:
        return self.pods if self.rolls else 0

    @property
    def updating(self) -> bool:
        """Whether a DaemonSet still has pods of an older template, or may have."""
        now = self.progress
        return now.observed < now.generation or now.updated < now.desired

    def waits_for(self, generation: int, unavailable: int) -> str:
        """What the rollout of that generation still lacks, if so many pods were down before it."""
        now = self.progress
        if now.observed < max(generation, now.generation):
            return "the DaemonSet controller has not seen the change"
        if self.rolls and now.updated < now.desired:
            return f"{now.updated} of {now.desired} pods are updated"
        if now.available < now.desired - unavailable:
            return f"{now.available} of {now.desired} pods are available"
        return ""


@dataclass(frozen=True, slots=True)
class Patch:
    """Tolerations to add to one live DaemonSet. Without any, it finishes an interrupted patch."""

    target: LiveWorkload
    insertions: tuple[tuple[int, Toleration], ...] = ()
    """Each entry, after the index in the present list before which it goes."""
    gains: tuple[str, ...] = ()
    record: PatchRecord = PatchRecord()

    @property
    def added(self) -> tuple[Toleration, ...]:
        return tuple(entry for _, entry in self.insertions)


class PatchState(StrEnum):
    """How far a patch got."""

    ACCEPTED = "accepted"
    """In a dry run."""
    PATCHED = "patched"
    """Written. Its rollout was not awaited."""
    ROLLED_OUT = "rolled-out"
    TIMED_OUT = "timed-out"
    """Written, and still rolling out."""
    UNDONE = "undone"
    """Written, and taken away again during its rollout."""
    DELETED = "deleted"
    """Written, and the DaemonSet was deleted during its rollout."""
    HEALED = "healed"
    CHANGED = "changed"
    """Not written: the DaemonSet changed after it was judged, so plan again."""
    REFUSED = "refused"
    HALTED = "halted"
    """Not written, because too many rollouts in a row had timed out."""

    @property
    def written(self) -> bool:
        return self not in (self.ACCEPTED, self.CHANGED, self.REFUSED, self.HALTED)


@dataclass(frozen=True, slots=True)
class PatchResult:
    """What came of sending one patch, or its dry run."""

    patch: Patch
    state: PatchState
    detail: str = ""
    """The server's refusal, or what the rollout still waited for."""
    warning: str = ""
    unavailable: int = 0
    """The pods that were down before the patch."""
    generation: int = 0
    """The one that the patch gave the DaemonSet."""


@dataclass(frozen=True, slots=True)
class ObservedWorkload:
    """A live workload, with the pools that it reaches and its counterpart in git."""

    live: LiveWorkload
    coverage: Coverage
    owner: Owner
    in_git: Ref | None = None
    """The same object in git, or the resource from which an operator makes it."""
    vouched_for: bool = False
    """Whether git holds it in its namespace, or a rule names that namespace."""


@dataclass(frozen=True, slots=True)
class IdleNode:
    """A dedicated node on which nothing runs but agents and leaked services."""

    name: str
    pool: str
    services: tuple[Ref, ...] = ()


@dataclass(frozen=True, slots=True)
class Live:
    """The part of a Plan that comes from comparing it with a cluster."""

    context: str = ""
    nodes: Mapping[str, int] = field(default_factory=dict, hash=False)
    """How many each pool has."""
    node_count: int = 0
    sightings: tuple[ObservedWorkload, ...] = ()
    patches: tuple[Patch, ...] = ()
    mode: PatchMode = PatchMode.UNOWNED
    """The one under which those were decided."""
    results: tuple[PatchResult, ...] = ()
    """Once the patches were tried, in earnest or as a dry run."""
    absent: tuple[Ref, ...] = ()
    """What git holds and the cluster does not."""
    audit: bool = False
    """Whether there is no repository, so that the pools too come from the cluster."""
    idle: tuple[IdleNode, ...] | None = None
    """None unless the pods were read."""

    @property
    def refused(self) -> bool:
        return any(result.state is PatchState.REFUSED for result in self.results)

    @property
    def halted(self) -> bool:
        return any(result.state is PatchState.HALTED for result in self.results)
