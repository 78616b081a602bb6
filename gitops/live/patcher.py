"""Adds a plan's entries to live DaemonSets, one at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from gitops.cluster.client import Client, Object, resource_path
from gitops.cluster.errors import ApiUnreachableError, ClusterError, ConflictError, NotFoundError
from gitops.live.objects import read_workload
from gitops.model.live import FIELD_MANAGER, Patch, PatchRecord, PatchResult, PatchState
from gitops.model.taints import Toleration
from gitops.model.wording import counted

_LONGEST_PAUSE = 2.0

# The DaemonSet controller writes the status all through a rollout, and that too is a conflict.
_again_on_conflict = retry(
    retry=retry_if_exception_type(ConflictError),
    stop=stop_after_attempt(8),
    wait=wait_random_exponential(multiplier=0.02, max=1),
    reraise=True,
)


class Patcher:
    """The writer of patches to live DaemonSets, which can also wait for their rollouts.

    A refusal is a result. Only an `ApiUnreachableError` is raised, since no later patch would do.
    `ledger` is told of each patch, for the live step to be given next time.
    """

    def __init__(self, client: Client, ledger: dict[str, PatchRecord]) -> None:
        self._client = client
        self._ledger = ledger

    def apply(
        self,
        patches: Iterable[Patch],
        timeout: float,
        written: Callable[[Patch], None],
        halt_after: int | None = None,
    ) -> Iterator[PatchResult]:
        """Each result comes after its rollout. `written` is called before the wait for it."""
        stalled: list[PatchResult] = []
        in_a_row = 0
        # An interrupted patch holds up Helm until it is finished, so it waits for no rollout.
        for patch in sorted(patches, key=lambda patch: bool(patch.insertions)):
            if in_a_row == halt_after:
                late = [r for r in stalled if self._checked(r).state is PatchState.ROLLED_OUT]
                if not late:
                    yield PatchResult(patch, PatchState.HALTED, counted(in_a_row, "rollout"))
                    continue
                stalled, in_a_row = [r for r in stalled if r not in late], 0
            result = self.write(patch)
            if result.state is PatchState.PATCHED:
                written(patch)
                result = self._await_rollout(result, timeout) if timeout else result
            if result.state is PatchState.TIMED_OUT:
                stalled.append(result)
                in_a_row += 1
            elif result.state is PatchState.ROLLED_OUT:
                in_a_row = 0
            yield result

    def write(self, patch: Patch, *, dry_run: bool = False) -> PatchResult:
        """Does not wait for the rollout. A dry run asks the server and its admission policies."""
        try:
            if patch.insertions:
                return self._add(patch, dry_run)
            self._disown(patch, dry_run)
            return PatchResult(patch, PatchState.ACCEPTED if dry_run else PatchState.HEALED)
        except ApiUnreachableError:
            raise
        except (ConflictError, NotFoundError):
            return PatchResult(patch, PatchState.CHANGED)
        except ClusterError as error:
            return PatchResult(patch, PatchState.REFUSED, error.message)

    def _checked(self, result: PatchResult) -> PatchResult:
        """The result if the wait were to end now."""
        try:
            raw = self._client.get(_path(result.patch))
        except NotFoundError:
            return replace(result, state=PatchState.DELETED)
        except ClusterError as error:
            return replace(result, state=PatchState.TIMED_OUT, detail=error.message)
        live = read_workload(raw)
        if live.uid != result.patch.target.uid:
            return replace(result, state=PatchState.DELETED)
        if not set(map(Toleration.read, _entries(raw))).issuperset(result.patch.added):
            return replace(result, state=PatchState.UNDONE)
        if progress := live.waits_for(result.generation, result.unavailable):
            return replace(result, state=PatchState.TIMED_OUT, detail=progress)
        return replace(result, state=PatchState.ROLLED_OUT)

    def _await_rollout(self, result: PatchResult, timeout: float) -> PatchResult:
        deadline, pause = time.monotonic() + timeout, 0.05
        while True:
            checked, left = self._checked(result), deadline - time.monotonic()
            if checked.state is not PatchState.TIMED_OUT or left <= 0:
                return checked
            time.sleep(min(pause, left))
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _add(self, patch: Patch, dry_run: bool) -> PatchResult:
        before = self._insert(patch, dry_run)
        if before is None:
            return PatchResult(patch, PatchState.CHANGED)
        if dry_run:
            return PatchResult(patch, PatchState.ACCEPTED)
        self._ledger[patch.target.key] = patch.record
        unavailable = before.get("status", {}).get("numberUnavailable", 0)
        generation = before["metadata"]["generation"] + 1
        result = PatchResult(
            patch, PatchState.PATCHED, unavailable=unavailable, generation=generation
        )
        try:
            self._disown(patch, dry_run=False)
        except ClusterError as error:
            warning = f"poolsync still owns the list, until its next run: {error.message}"
            return replace(result, warning=warning)
        return result

    @_again_on_conflict
    def _insert(self, patch: Patch, dry_run: bool) -> Object | None:
        """Gives the object as it was, or None if it is no longer what the plan judged."""
        raw = self._client.get(_path(patch))
        if replace(read_workload(raw), claimed=patch.target.claimed) != patch.target:
            return None
        entries = list(_entries(raw))
        for index, entry in reversed(patch.insertions):
            entries.insert(index, entry.manifest())
        spec = {"template": {"spec": {"tolerations": entries}}}
        self._send(patch, raw, {"annotations": patch.record.annotations()}, dry_run, spec=spec)
        return raw

    @_again_on_conflict
    def _disown(self, patch: Patch, dry_run: bool) -> None:
        """While we own the list, a server-side apply that changes it fails, as Helm 4's does."""
        raw = self._client.get(_path(patch))
        managers = raw["metadata"].get("managedFields", [])
        others = [entry for entry in managers if entry.get("manager") != FIELD_MANAGER]
        if others != managers and raw["metadata"]["uid"] == patch.target.uid:
            # The server takes an empty list for "unchanged".
            self._send(patch, raw, {"managedFields": others or [{}]}, dry_run)

    def _send(
        self, patch: Patch, read: Object, metadata: Object, dry_run: bool, **rest: Object
    ) -> None:
        guard = {"resourceVersion": read["metadata"]["resourceVersion"]}
        body = {"metadata": metadata | guard, **rest}
        self._client.request(
            "PATCH", _path(patch), body, query={"dryRun": "All"} if dry_run else {}
        )


def _path(patch: Patch) -> str:
    return resource_path("apps/v1", "daemonsets", patch.target.ref.namespace, patch.target.ref.name)


def _entries(raw: Object) -> list[Object]:
    return raw["spec"]["template"]["spec"].get("tolerations") or []
