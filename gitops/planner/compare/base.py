"""Plans the base of a change, and compares that with the plan of its head."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gitops.config.load import load_config
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import FileStore, Tree
from gitops.model.errors import InputError
from gitops.model.findings import Code, Finding, Severity, in_order
from gitops.model.plan import Plan
from gitops.planner.checkout import as_checked_out
from gitops.planner.compare.comparison import Comparison, compare
from gitops.planner.compare.loosening import loosenings
from gitops.planner.compare.untouched import untouched
from gitops.planner.pools import pools_are_piped


@dataclass(frozen=True, slots=True)
class Base:
    """The commit that a change is compared with, and its files."""

    ref: str
    commit: str
    tree: Tree
    mirrors: Mapping[str, FileStore] = field(default_factory=dict)
    """The other checkouts that the change is in, as they were before it, by URL."""

    def against(
        self, head: Tree, plan: Plan, planner: Callable[[Tree, Mapping[str, FileStore]], Plan]
    ) -> tuple[Plan, Comparison]:
        """The plan comes back with each `unreadable` that the change did not touch as a warning."""
        head = as_checked_out(head)
        tree = as_checked_out(_configured(self.tree, head))
        # Given the head's pools, the base would have every gap that a new pool brings.
        skipped = pools_are_piped(tree) or _lacks_repository(head, plan)
        before = Plan() if skipped else planner(tree, self.mirrors)
        # What this checkout lacks is no fault of the base: it excuses nothing, and is never fixed.
        own = (finding for finding in before.findings if finding.place not in tree.absent)
        before = replace(before, findings=tuple(own))
        # Without a config, pools or Helm nothing is judged, and any new gap would pass unseen.
        judged = plan.clusters and before.clusters and not plan.lacks_program
        same = untouched(tree, before.findings, head, plan.findings) if judged else {}
        if self.mirrors:  # Their files are not in these trees, and may have changed.
            same = {
                now: then for now, then in same.items() if not any(map(plan.is_foreign, now.inputs))
            }
        comparison = compare(before, plan, self.ref, self.commit, same)
        if comparison.new:
            comparison = replace(comparison, old=(*comparison.old, *self._unseen(tree, plan)))
        fixed = tuple(one for one in comparison.fixed if not _left_to_sync(tree, one))
        comparison = replace(comparison, fixed=fixed, loosenings=loosenings(self.tree, head))
        excused = {replace(f, severity=Severity.ERROR): f for f in comparison.old if not f.is_error}
        remaining = tuple(excused.get(finding, finding) for finding in plan.remaining)
        findings = in_order([*comparison.new, *comparison.old])
        return replace(plan, findings=findings, remaining=remaining), comparison

    def _unseen(self, tree: Tree, plan: Plan) -> Iterator[Finding]:
        """Says why a finding may count as new though it is not."""
        for place in tree.absent.keys() - {finding.place for finding in plan.findings}:
            message = (
                f"at {self.ref}, {tree.absent[place].message} Until then, what it may have held "
                "counts as new."
            )
            yield Finding(Code.UNREADABLE, Severity.WARNING, message, place=place)


def _left_to_sync(base: Tree, finding: Finding) -> bool:
    """A commit has no path into a submodule, and a work tree has. No change has done that."""
    file = finding.code is Code.NO_PATH and finding.place and finding.place.file
    return bool(file and base.store.in_submodule(base.in_repository(file)))


def _lacks_repository(head: Tree, plan: Plan) -> bool:
    """The base would only wait a second time for the repository of its pools."""
    if plan.clusters or plan.pool_repositories:
        return False
    with suppress(InputError):
        return any(cluster.pool_repositories for cluster in load_config(head).clusters)
    return False


def _configured(base: Tree, head: Tree) -> Tree:
    """The change that brings poolsync.yaml has not caused the gaps that it uncovers."""
    try:
        names = [name for name in CONFIG_NAMES if head.kind(name)]
        if not names or any(base.kind(name) for name in CONFIG_NAMES):
            return base
        return base.edited({names[0]: head.read(names[0])})
    except InputError:
        return base
