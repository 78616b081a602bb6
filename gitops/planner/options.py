"""How a plan is made. None of this comes from the repository."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.catalog.unknown import ApiKind, KindSchema, UnknownResource
from gitops.files.tree import FileStore
from gitops.model.rules import Scope
from gitops.model.taints import Taint
from gitops.model.workloads import LoadBalancer, Role
from gitops.render.renderer import RenderOptions
from gitops.sources.memo import Memo

if TYPE_CHECKING:
    from gitops.repo.revision import Revision

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""


@dataclass(frozen=True, slots=True)
class KindsInCluster:
    """What a live cluster says of kinds that no catalogue knows."""

    owners: Mapping[tuple[ApiKind, str, str], Scope] = field(default_factory=dict)
    """Where the DaemonSets of a resource belong, by its kind, their namespace and its name."""
    schemas: Callable[[ApiKind], Iterable[KindSchema]] = lambda _: ()

    def run_on(self, resource: UnknownResource) -> Scope | None:
        """A cluster-scoped resource that a chart renders seems to be in the release's namespace."""
        ref = resource.ref
        services = all(one.role is Role.SERVICE for one in resource.lists)
        anywhere = not ref.namespace or (resource.release is not None and not services)
        for (of, namespace, name), run_on in self.owners.items():
            named = (of.group, of.kind, name) == (resource.of.group, ref.kind, ref.name)
            if named and (anywhere or namespace == ref.namespace):
                return run_on
        return None


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of `make_plan`."""

    cluster: str | None = None
    """Plan for this cluster alone. An edit is still proved for every cluster that it reaches."""
    prune: bool = False
    render: RenderOptions = field(default_factory=RenderOptions)
    progress: Progress = lambda *_: None
    carried: frozenset[Taint] = frozenset()
    """The taints of live nodes. An entry for one is not stale, though no pool has it."""
    only_add: bool = False
    """Leave leaks open, since closing one removes an entry."""
    memo: Memo = field(default_factory=Memo, compare=False)
    """A process that plans commit after commit passes the same one, and parses what changed."""
    in_cluster: KindsInCluster = field(default_factory=KindsInCluster, compare=False)
    load_balancers: tuple[LoadBalancer, ...] = ()
    """Those of the live cluster. Git may hold a DaemonSet, and not the Service that selects it."""
    node_labels: frozenset[tuple[str, str]] = frozenset()
    """The labels of live nodes. A selector's value for one is not stale either."""
    mirrors: Mapping[str, Path | FileStore] = field(default_factory=dict, hash=False)
    """Local checkouts, by the URL that each stands for. They win over the config's `mirrors`."""
    fetch: "Callable[[str, str], Revision] | None" = field(default=None, compare=False)
    """Gives a repository of pools by its URL and ref, in place of the user's own git."""
