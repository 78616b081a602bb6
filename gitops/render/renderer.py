"""The programs and caches that one plan shares, and the scratch folder that goes when it ends."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from gitops.files.tree import Tree
from gitops.render.chart import Chart
from gitops.render.helm import Helm
from gitops.render.kustomize import Kustomize
from gitops.render.local import chart_at, refuse_outside_schemas
from gitops.render.mirrors import Mirrors
from gitops.render.pull import Puller, Remote


def default_cache() -> Path:
    return Path(os.environ.get("POOLSYNC_CACHE_DIR") or user_cache_path("poolsync"))


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """They come from whoever runs poolsync, never from the repository."""

    helm: str = "helm"
    timeout: float = 30
    """Seconds for one render."""
    chart_hosts: tuple[str, ...] = ()
    cache: Path = field(default_factory=default_cache)
    own_urls: tuple[str, ...] = ()
    """The addresses of this repository, besides those of its remotes."""


class Renderer:
    def __init__(self, options: RenderOptions, scratch: Path) -> None:
        self.options = options
        self.kustomize = Kustomize(scratch, options.timeout)
        self.helm = Helm(options.helm, scratch, options.timeout)
        self._puller = Puller(self.helm, options.cache / "charts", options.chart_hosts)

    def chart(self, tree: Tree, reference: str | Remote, mirrors: Mirrors | None = None) -> Chart:
        """A chart by its path in the tree, or from a repository."""
        chart = chart_at(tree, reference, self._puller, mirrors or Mirrors())
        refuse_outside_schemas(tree, chart)
        return chart


@contextmanager
def open_renderer(options: RenderOptions) -> Iterator[Renderer]:
    with tempfile.TemporaryDirectory(prefix="poolsync-") as scratch:
        yield Renderer(options, Path(scratch))
