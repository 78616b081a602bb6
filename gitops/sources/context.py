"""What the sources of one cluster share: its config, the programs, and other repositories."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.slots import Cause, ReadOnly
from gitops.render.chart import Chart
from gitops.render.helm import Target
from gitops.render.mirrors import Mirrors
from gitops.render.pull import ChartRef
from gitops.render.renderer import Renderer
from gitops.sources.locations import Location, Repositories

DOWNLOADED: Final = ReadOnly(
    Cause.FOREIGN, "The list is set in a file that is downloaded, so poolsync cannot write it."
)
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}")


@dataclass(frozen=True, eq=False)
class SourceContext:
    """The means by which one cluster's sources reach charts, repositories and downloads."""

    config: ClusterConfig
    renderer: Renderer
    repositories: Repositories
    _foreign: dict[Chart, Chart] = field(default_factory=dict)
    """Other repositories' charts, named by their URL and with no inputs in this one."""

    @property
    def mirrors(self) -> Mirrors:
        return Mirrors(self.config.mirrors)

    def git(self, tree: Tree, url: str, ref: str = "") -> Location:
        if not self.mirrors.path(url, ref):
            refuse_placeholder(f"{url} {ref}")
        return self.repositories.git(tree, url, ref, self.mirrors)

    def mirror(self, tree: Tree, url: str) -> Location | None:
        return self.repositories.mirror(tree, url, "", self.mirrors)

    def download(self, tree: Tree, url: str) -> bytes:
        return copy.read() if (copy := self.mirror(tree, url)) else self.repositories.file(url)

    def target(
        self, name: str, namespace: str, kube_version: str = "", api_versions: Iterable[object] = ()
    ) -> Target:
        """A release's own `kube_version` overrides the config's, and its `api_versions` add."""
        # Helm refuses a name that is not a host name, as one with a placeholder is not.
        name = _PLACEHOLDER.sub(lambda found: re.sub(r"\W|_", "", found[0]).lower(), name)
        config = self.config
        served = (*config.api_versions, *map(str, api_versions))
        return Target(name, namespace or "default", kube_version or config.kube_version, served)

    def chart(self, tree: Tree, where: Location | ChartRef) -> Chart:
        if isinstance(where, ChartRef):
            if not self.mirrors.chart(tree, where):
                refuse_placeholder(str(where))
            return self.renderer.chart(tree, where, self.mirrors)
        if not where.existing().label:
            return self.renderer.chart(tree, where.path, self.mirrors)
        chart = self.renderer.chart(where.tree, where.path)
        return self._foreign.setdefault(chart, Chart(chart.files, str(where), chart.archive))


def refuse_placeholder(text: str) -> None:
    if found := _PLACEHOLDER.search(text):
        raise InputError(
            f"{found[0]} decides what is deployed, and has no value here. Give it one under "
            "variables in poolsync.yaml."
        )
