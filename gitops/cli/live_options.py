"""`--live`, and the options that go with it. Nothing here loads the Kubernetes client."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitops.cli.arguments import PlanFlags
from gitops.cli.terminal import say
from gitops.files.root import has_fleet
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.live import Patch
from gitops.model.owners import PatchMode
from gitops.model.plan import Plan

if TYPE_CHECKING:
    from gitops.live.session import LiveSession

ContextOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The kubeconfig's context.")
]
KubeconfigOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Default: $KUBECONFIG, then ~/.kube/config.")
]
RolloutTimeout = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0, help="How long to wait for each patched DaemonSet."),
]
HaltAfter = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Patch no more once N rollouts in a row have timed out."),
]


@dataclass(frozen=True)
class LivePlanFlags(PlanFlags):
    """The flags of a command whose plan can also be compared with a cluster."""

    live: Annotated[bool, typer.Option("--live", help="Judge the cluster too.")] = False
    context: ContextOption = None
    kubeconfig: KubeconfigOption = None
    patch: Annotated[
        PatchMode | None,
        typer.Option(help="Whose DaemonSets sync patches. Default: unowned.", case_sensitive=False),
    ] = None

    def __post_init__(self) -> None:
        if not self.live and (given := next(iter(self._live_options), None)):
            raise InputError(f"{given} has no effect without --live. Add that, or drop it.")

    @property
    def repeated(self) -> str:
        given = (f" {flag} {shlex.quote(str(v))}" for flag, v in self._live_options.items())
        return super().repeated + " --live" * self.live + "".join(given)

    def plan(self, tree: Tree, *, prune: bool = False) -> Plan:
        if not self.live:
            return super().plan(tree, prune=prune)
        if self._lacks_fleet(tree):
            return self._session.audit()
        return self._session.plan(tree, self.cluster, lambda seen: self.offline(tree, prune, seen))

    def refuse_audit(self) -> None:
        if self.live and self._lacks_fleet(self.tree()):
            raise InputError(
                "there is no poolsync.yaml and no pools/ here, and sync follows the pools in git. "
                f"`poolsync check{self.repeated}` audits the cluster without them."
            )

    def with_idle_nodes(self, plan: Plan) -> Plan:
        """Reads the cluster's pods, which nothing else needs."""
        return self._session.with_idle_nodes(plan) if self.live else plan

    def rehearsed(self, plan: Plan) -> Plan:
        """With the server's answer to a dry run of each patch."""
        return self._session.rehearse(plan) if self.live else plan

    def patched(self, plan: Plan, rollout_timeout: float, halt_after: int | None) -> Plan:
        """Makes the patches. The plan comes back with their results, and with what is left."""

        def announce(patch: Patch) -> None:
            if rollout_timeout:
                wait = f"Waiting up to {rollout_timeout:g} s for its rollout."
                say(f"Patched {patch.target.ref}. {wait}")

        if not self.live:
            return plan
        return self._session.patch(plan, rollout_timeout, halt_after, announce)

    @property
    def _live_options(self) -> dict[str, object]:
        given = {"--context": self.context, "--kubeconfig": self.kubeconfig, "--patch": self.patch}
        return {flag: value for flag, value in given.items() if value is not None}

    @cached_property
    def _session(self) -> "LiveSession":
        from gitops.live.session import LiveSession

        return LiveSession(self.kubeconfig, self.context, self.patch or PatchMode.UNOWNED)

    def _lacks_fleet(self, tree: Tree) -> bool:
        """Whoever names a folder or a cluster expects a fleet, and is told that it is missing."""
        expected = self.directory or self.cluster
        return not expected and not has_fleet(tree)
