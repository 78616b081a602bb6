"""How discovery follows a kustomization."""

from collections.abc import Iterator
from typing import Any

from gitops.sources.kustomize.folder import Kustomization
from gitops.sources.layout import Layout, list_at, string_at, strings_under
from gitops.sources.provenance.builds import Build
from gitops.sources.tool import Tool

_PATH_KEYS = (
    *("resources", "bases", "components", "patches", "patchesStrategicMerge", "path", "files"),
    *("transformers", "generators", "valuesFile", "additionalValuesFiles", "chartHome"),
)


class KustomizeTool(Tool):
    """kustomize. Its file stands for all that the folder builds."""

    def root(self, file: str) -> Build:
        return Kustomization(file, self.context)

    @staticmethod
    def named_paths(body: dict[str, Any], layout: Layout) -> Iterator[str]:
        yield from (text.rpartition("=")[2] for text in strings_under(_PATH_KEYS, body))
        yield from (f"charts/{string_at(chart, 'name')}" for chart in list_at(body, "helmCharts"))
