"""The programs and caches that one plan shares, and the scratch folder that goes when it ends."""

import os
import tempfile
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from gitops import __version__
from gitops.files.interrupts import uninterrupted
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.render.cache import Cache, fingerprint
from gitops.render.chart import Chart
from gitops.render.helm import Helm
from gitops.render.kustomize import Kustomize
from gitops.render.local import chart_at, refuse_outside_schemas
from gitops.render.mirrors import Mirrors
from gitops.render.pull import ChartRef, Puller
from gitops.yamledit.documents import parse

MAX_FACT_BYTES: Final = 64 * 2**20


def default_cache() -> Path:
    return Path(os.environ.get("POOLSYNC_CACHE_DIR") or user_cache_path("poolsync"))


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """How charts are pulled and rendered. Whoever runs poolsync says, and never the repository."""

    helm: str = "helm"
    timeout: float = 30
    """Seconds for one render."""
    chart_hosts: tuple[str, ...] = ()
    cache: Path = field(default_factory=default_cache)
    own_urls: tuple[str, ...] = ()
    """The addresses of this repository, besides those of its remotes."""
    remember: bool = True
    """Whether what renders gave is taken from the cache, and put there."""


class Renderer:
    """Helm, kustomize and the caches of one plan."""

    follows_only = False
    """Whether to skip the builds that can deploy nothing further, and only note their files."""

    def __init__(self, options: RenderOptions, scratch: Path) -> None:
        self.options = options
        self.kustomize = Kustomize(scratch, options.timeout)
        self.helm = Helm(options.helm, scratch, options.timeout)
        self._puller = Puller(self.helm, options.cache / "charts", options.chart_hosts)
        self.facts = Cache(options.cache / "facts" if options.remember else None, MAX_FACT_BYTES)
        self.parse = cache(parse)
        """For the files of builds, many of which share a base or a component."""
        self._charts: dict[Hashable, Chart] = {}
        self._reading = threading.Lock()

    def chart(self, tree: Tree, reference: str | ChartRef, mirrors: Mirrors | None = None) -> Chart:
        """A chart by its path in the tree, or from a repository."""
        key = (tree.store, tree.prefix, reference, mirrors)
        chart = self._charts.get(key)
        if chart is None or not chart.inputs.isdisjoint(tree.edits):
            # Threads that each read many small files spend their time handing over the GIL.
            alone = nullcontext() if isinstance(reference, ChartRef) else self._reading
            read: set[str] = set()
            try:
                with alone, tree.recording(read, apart=True):
                    chart = chart_at(tree, reference, self._puller, mirrors or Mirrors())
                chart = replace(chart, inputs=frozenset(read)) if read else chart
                if self.schema_files(chart):
                    refuse_outside_schemas(tree, chart)
            except InputError as error:
                # They hold up no edit, as values that merely lie in the chart would. But a change
                # to one of them is a change to what failed.
                error.inputs = frozenset(read)
                raise
            if chart.inputs.isdisjoint(tree.edits):
                chart = self._charts.setdefault(key, chart)
        tree.record(chart.inputs)
        return chart

    def schema_files(self, chart: Chart) -> bool:
        """Whether a schema of the chart refers to a file. Large schemas are slow to search."""
        key = fingerprint(["no schema refers to a file", __version__, chart.digest])
        if self.facts.get(key) is not None:
            return False
        found = any(urlsplit(url).scheme == "file" for _, url in chart.schema_references())
        if not found:
            self.facts.put(key, b"")
        return found


@contextmanager
def open_renderer(options: RenderOptions) -> Iterator[Renderer]:
    scratch = tempfile.TemporaryDirectory(prefix="poolsync-")
    renderer = Renderer(options, Path(scratch.name))
    try:
        yield renderer
    finally:
        with uninterrupted():
            scratch.cleanup()
        renderer.facts.trim()
