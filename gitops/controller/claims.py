"""Tells when two PoolSync objects speak for one DaemonSet, and so may pull it different ways."""

from collections.abc import Callable

from gitops.model.findings import Code
from gitops.model.plan import Plan
from gitops.model.rules import Scope


class DaemonSetClaims:
    """The DaemonSets that each PoolSync vouches for or reports drift on, as `namespace/name`."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._claimed: dict[str, frozenset[str]] = {}

    def of(self, pool_sync: str) -> frozenset[str]:
        return self._claimed.get(pool_sync, frozenset())

    def stake(self, pool_sync: str, plan: Plan | None) -> None:
        """Without a plan, it claims nothing."""
        drifted = {f.workload for f in (plan.findings if plan else ()) if f.code is Code.DRIFT}
        claimed = frozenset(
            seen.live.key
            for seen in (plan.live.sightings if plan and plan.live else ())
            if (seen.vouched_for or seen.coverage.workload.ref in drifted)
            and seen.coverage.policy.run_on is not Scope.IGNORE
        )
        if claimed != self.of(pool_sync):
            before = self.shared(pool_sync)
            self._claimed[pool_sync] = claimed
            if self.shared(pool_sync) != before:
                self._on_change()

    def shared(self, pool_sync: str) -> dict[str, frozenset[str]]:
        """Its DaemonSets that others claim too, by the name of each other."""
        own, every = self.of(pool_sync), sorted(self._claimed.copy().items())
        return {name: own & keys for name, keys in every if name != pool_sync and own & keys}
