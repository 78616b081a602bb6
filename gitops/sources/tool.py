"""What discovery asks of a deploy tool. Each row of `kinds` names the class that answers."""

from collections.abc import Iterable
from functools import cache
from pkgutil import resolve_name
from typing import Any

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.sources.context import SourceContext
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.kinds import SourceKind
from gitops.sources.layout import Layout
from gitops.sources.provenance.builds import Build, FileBuild, ResourceIndex, ResourceRef
from gitops.sources.provenance.resources import Identity, Resource

Deployed = Iterable[Build | DeclaredRelease]


class Tool:
    """A deploy tool, as discovery sees it. Unless overridden, it answers for plain manifests."""

    def root(self, file: str, context: SourceContext) -> Build:
        """The objects of a file that the config lists."""
        return FileBuild(file, dict(context.config.variables))

    def follow(
        self, ref: ResourceRef, context: SourceContext, index: ResourceIndex, tree: Tree
    ) -> Deployed:
        """What one of its deployers deploys."""
        return ()

    def lacks(self, ref: ResourceRef, index: ResourceIndex) -> float:
        """How much a deployer would miss if it were followed now. The lowest goes first."""
        return 0

    def is_for(self, obj: Resource, config: ClusterConfig) -> bool:
        """Whether a deployer deploys to this cluster."""
        return True

    def aliases(self, obj: Resource) -> Iterable[Identity]:
        """The further names by which its deployers may refer to any object."""
        return ()

    def named_paths(self, body: dict[str, Any], layout: Layout) -> Iterable[str]:
        """The paths in an object as it is written, from its folder or, after a /, from the root."""
        return ()


@cache
def tool_of(kind: SourceKind) -> Tool:
    tool: Tool = resolve_name(kind.value.tool)()
    return tool
