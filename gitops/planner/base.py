"""Plans the base of a change, and compares that with the plan of its head."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gitops.config.load import load_config
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.errors import InputError, Place
from gitops.model.findings import Code, Finding, Severity, in_order
from gitops.model.plan import Plan
from gitops.planner.comparison import Comparison, compare
from gitops.planner.pools import pools_are_piped


@dataclass(frozen=True, slots=True)
class Base:
    """The commit that a change is compared with, and its files."""

    ref: str
    commit: str
    tree: Tree

    def against(
        self, head: Tree, plan: Plan, planner: Callable[[Tree], Plan]
    ) -> tuple[Plan, Comparison]:
        """The plan comes back with each `unreadable` that the change did not touch as a warning."""
        tree = _configured(self.tree, head)
        # Given the head's pools, the base would have every gap that a new pool brings.
        before = Plan() if pools_are_piped(tree) else planner(tree)
        inputs_then = {
            (finding.cluster, finding.message, _inputs(finding))
            for finding in before.findings
            if finding.code is Code.UNREADABLE
        }

        def inputs_changed(finding: Finding) -> bool:
            # Without a config, pools or Helm nothing is judged, and any new gap would pass unseen.
            if plan.lacks_program or not (plan.clusters and before.clusters):
                return True
            files = _inputs(finding)
            return (
                (finding.cluster, finding.message, files) not in inputs_then
                or any(_contents(tree, file) != _contents(head, file) for file in files)
                or finding.place in _changed_releases(tree, head)
            )

        comparison = compare(before, plan, self.ref, self.commit, inputs_changed)
        excused = {replace(f, severity=Severity.ERROR): f for f in comparison.old if not f.is_error}
        remaining = tuple(excused.get(finding, finding) for finding in plan.remaining)
        findings = in_order([*comparison.new, *comparison.old])
        return replace(plan, findings=findings, remaining=remaining), comparison


def _inputs(finding: Finding) -> frozenset[str]:
    """Without the config, of which only the finding's own release counts."""
    blamed = [finding.place.file] if finding.place else []
    return finding.inputs.union(blamed).difference(CONFIG_NAMES)


def _contents(tree: Tree, file: str) -> bytes | None:
    try:
        # A work tree may have other line ends than the commit that it was checked out from.
        return tree.read(file).replace(b"\r\n", b"\n")
    except InputError:
        return None


def _changed_releases(base: Tree, head: Tree) -> set[Place | None]:
    """The lines of the releases that the head's config lists differently."""
    known = {release for cluster in load_config(base).clusters for release in cluster.releases}
    return {
        place
        for cluster in load_config(head).clusters
        for release in cluster.releases
        if release not in known
        for place in (release.place, *(one.place for one in (release.chart, *release.values)))
    }


def _configured(base: Tree, head: Tree) -> Tree:
    """The change that brings poolsync.yaml has not caused the gaps that it uncovers."""
    try:
        names = [name for name in CONFIG_NAMES if head.kind(name)]
        if not names or any(base.kind(name) for name in CONFIG_NAMES):
            return base
        return base.edited({names[0]: head.read(names[0])})
    except InputError:
        return base
