"""Lets one DaemonSet of the cluster roll at a time, without holding up a pass while it does.

A rollout that runs out of time holds up nobody, and is followed as stalled until it has finished.
"""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from gitops.live.patcher import Patcher
from gitops.model.live import LiveWorkload, Patch, PatchResult, PatchState
from gitops.model.taints import Toleration


@dataclass(frozen=True, slots=True)
class Rollout:
    """The unfinished rollout of one patch."""

    pool_sync: str | None
    """Which one began it. None for somebody else's, which is only waited for."""
    daemon_set: str
    """As `namespace/name`."""
    uid: str
    generation: int
    unavailable: int
    """The pods that were down before it."""
    began: float
    stalled: str = ""
    """What it still lacks, once it has timed out."""
    in_a_row: bool = False
    """Whether it timed out after the last rollout of its PoolSync that finished."""
    added: tuple[Toleration, ...] = field(default=(), compare=False)


class Rollouts:
    """The DaemonSet rollouts that patches have begun. All reconcilers of a term share one."""

    def __init__(
        self, patcher: Patcher, timeout: float, find: Callable[[str], LiveWorkload | None]
    ) -> None:
        """`find` gives a DaemonSet as the watch has it, so following a rollout costs no request."""
        self.turn = threading.RLock()
        """Held from asking what rolls until the next patch is written."""
        self.timeout = timeout
        self._patcher = patcher
        self._find = find
        self._unfinished: list[Rollout] = []

    def of(self, pool_sync: str) -> list[Rollout]:
        return [one for one in self._unfinished if one.pool_sync == pool_sync]

    def restore(self, rollouts: Iterable[Rollout]) -> None:
        """From the status that the last leader wrote."""
        with self.turn:
            self._unfinished = [*self._unfinished, *rollouts]

    def inherit(self, pool_sync: str | None, live: LiveWorkload) -> None:
        """For a patched DaemonSet that may be rolling, though no status says so."""
        with self.turn:
            known = any(one.uid == live.uid and one.pool_sync for one in self._unfinished)
            if live.updating and not known:
                begun = PatchResult(Patch(live), PatchState.PATCHED, unavailable=live.pods)
                self._begin(pool_sync, begun)

    def awaited(self, pool_sync: str) -> Rollout | None:
        """Its own rollouts hold it up until `follow` has counted their time-outs."""
        rolling = (one for one in self._unfinished if not one.stalled)
        return next((r for r in rolling if r.pool_sync == pool_sync or not self._overdue(r)), None)

    def pause(self, pool_sync: str) -> float | None:
        """Until it is worth asking again. Small rollouts end at once, and large ones in minutes."""
        watched = filter(None, [self.awaited(pool_sync), *self.of(pool_sync)])
        return min((min(max((time.time() - r.began) / 2, 0.1), 5) for r in watched), default=None)

    def write(self, pool_sync: str, patch: Patch) -> PatchResult:
        result = self._patcher.write(patch)
        if result.state is PatchState.PATCHED:
            self._begin(pool_sync, result)
        return result

    def follow(self, pool_sync: str) -> list[Rollout]:
        """Forgets those that have ended. Gives those of this PoolSync that have just timed out."""
        with self.turn:
            going: list[tuple[Rollout, str]] = []
            finished: set[str | None] = set()
            for one in self._unfinished:
                live = self._find(one.daemon_set)
                if live is None or live.uid != one.uid or _undone(one, live):
                    continue
                if lacks := live.waits_for(one.generation, one.unavailable):
                    going.append((one, lacks))
                else:
                    finished.add(one.pool_sync)
            left, timed_out = [], []
            for one, lacks in going:
                if one.stalled:
                    in_a_row = one.in_a_row and one.pool_sync not in finished
                    left.append(replace(one, stalled=lacks, in_a_row=in_a_row))
                elif one.pool_sync == pool_sync and self._overdue(one):
                    timed_out.append(replace(one, stalled=lacks, in_a_row=True))
                elif one.pool_sync or not self._overdue(one):
                    left.append(one)
            self._unfinished = [*left, *timed_out]
            return timed_out

    def _overdue(self, rollout: Rollout) -> bool:
        return time.time() >= rollout.began + self.timeout

    def _begin(self, pool_sync: str | None, result: PatchResult) -> None:
        if not self.timeout:
            return
        live = result.patch.target
        # The pods that an earlier patch took down are no excuse for this one.
        earlier = (one.unavailable for one in self._unfinished if one.uid == live.uid)
        unavailable = min([result.unavailable, *earlier])
        begun = Rollout(pool_sync, live.key, live.uid, result.generation, unavailable, time.time())
        self._unfinished = [*self._unfinished, replace(begun, added=result.patch.added)]


def halts(rollouts: Iterable[Rollout], halt_after: int | None) -> bool:
    return halt_after is not None and sum(one.in_a_row for one in rollouts) >= halt_after


def _undone(rollout: Rollout, live: LiveWorkload) -> bool:
    """A stalled DaemonSet stays so until its pods are well, whatever has become of the patch."""
    seen = live.progress.generation >= rollout.generation
    return seen and not rollout.stalled and not set(rollout.added) <= set(live.workload.declared)
