"""Lets one DaemonSet of the cluster roll at a time, without holding up a pass while it does."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from gitops.live.patcher import Patcher
from gitops.model.live import LiveWorkload, Patch, PatchResult, PatchState


@dataclass(frozen=True, slots=True)
class _Rollout:
    result: PatchResult
    began: float


class Rollouts:
    """The DaemonSet rollouts that patches have begun. All reconcilers of a term share one."""

    def __init__(self, patcher: Patcher, timeout: float) -> None:
        self.turn = threading.Lock()
        """Held from asking what rolls until the next patch is written."""
        self._patcher = patcher
        self._timeout = timeout
        self._rolling: list[_Rollout] = []
        self._inherited = False

    def inherit(self, workloads: Iterable[LiveWorkload]) -> None:
        """The last leader may have died between a patch and the end of its rollout."""
        if not self._inherited:
            self._inherited = True
            for live in workloads:
                if live.record and live.updating:
                    self._begin(PatchResult(Patch(live), PatchState.PATCHED, unavailable=live.pods))

    @property
    def awaited(self) -> LiveWorkload | None:
        return self._rolling[0].result.patch.target if self._rolling else None

    @property
    def pause(self) -> float:
        """Until it is worth asking again. Small rollouts end at once, and large ones in minutes."""
        age = min((time.monotonic() - rollout.began for rollout in self._rolling), default=0)
        return min(max(age / 2, 0.1), 5)

    def write(self, patch: Patch) -> PatchResult:
        result = self._patcher.write(patch)
        if result.state is PatchState.PATCHED:
            self._begin(result)
        return result

    def ended(self) -> list[PatchResult]:
        """Those that finished, were undone or ran out of time since this was last asked."""
        looked = [(one, self._patcher.check_rollout(one.result)) for one in self._rolling]
        oldest = time.monotonic() - self._timeout
        self._rolling = [
            one for one, now in looked if now.state is PatchState.TIMED_OUT and one.began > oldest
        ]
        return [now for one, now in looked if one not in self._rolling]

    def _begin(self, result: PatchResult) -> None:
        if self._timeout:
            self._rolling.append(_Rollout(result, time.monotonic()))
