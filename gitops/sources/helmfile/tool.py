"""How discovery follows a helmfile."""

from collections.abc import Iterator
from typing import Any

from gitops.files.tree import Tree
from gitops.sources.context import SourceContext
from gitops.sources.helmfile.release import HelmfileRelease
from gitops.sources.helmfile.state import Helmfile
from gitops.sources.layout import Layout, strings_under
from gitops.sources.provenance.builds import Build, ResourceIndex, ResourceRef
from gitops.sources.tool import Deployed, Tool


class HelmfileTool(Tool):
    """helmfile. Its file is read as one object for each release."""

    def root(self, file: str, context: SourceContext) -> Build:
        return Helmfile(file)

    def follow(
        self, ref: ResourceRef, context: SourceContext, index: ResourceIndex, tree: Tree
    ) -> Deployed:
        return [HelmfileRelease(ref, context)]

    def named_paths(self, body: dict[str, Any], layout: Layout) -> Iterator[str]:
        return strings_under(("bases", "helmfiles", "path", "chart", "values", "secrets"), body)
