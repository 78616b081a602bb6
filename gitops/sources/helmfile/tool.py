"""How discovery follows a helmfile."""

from collections.abc import Iterator
from typing import Any

from gitops.sources.helmfile.release import HelmfileRelease
from gitops.sources.helmfile.state import Helmfile
from gitops.sources.layout import Layout, strings_under
from gitops.sources.provenance.builds import Build, ResourceRef
from gitops.sources.tool import Deployed, Tool

_PATH_KEYS = ("bases", "helmfiles", "path", "chart", "values", "secrets", "transformers")


class HelmfileTool(Tool):
    """helmfile. Its file is read as one object for each release."""

    def root(self, file: str) -> Build:
        return Helmfile(file, self.context)

    def follow(self, ref: ResourceRef) -> Deployed:
        return [HelmfileRelease(ref, self.context)]

    @staticmethod
    def named_paths(body: dict[str, Any], layout: Layout) -> Iterator[str]:
        return strings_under(_PATH_KEYS, body)
