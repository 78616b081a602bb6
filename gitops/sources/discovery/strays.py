"""The files under `manifests` that may deploy pods by a tool which poolsync does not read."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import Final, NamedTuple

from gitops.config.settings import ClusterConfig
from gitops.files.globs import YAML_SUFFIXES, find
from gitops.files.tree import Tree, join
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding, unjudged
from gitops.model.grouping import grouped
from gitops.model.wording import listed
from gitops.sources.kinds import KUSTOMIZATION_FILES

_PODS = (
    rb"kind\W+(DaemonSet|Deployment|StatefulSet)\b"
    rb"|(daemonSet|deployment|statefulSet|helm)\.(new|template)\("
)
_COMMIT = "Commit what is rendered beside it as YAML, under the same name"


class _Row(NamedTuple):
    endings: tuple[str, ...]
    sign: bytes
    """Matches in a file that deploys something."""
    cause: str
    way_out: str
    is_yaml: bool = False
    """If so it was opened as a manifest, which does not make it used."""


_ROWS: Final = (
    _Row(
        ("/Chart.yaml",),
        rb"\A(?![\s\S]*^type:\W*library)",
        "No release installs the chart of",
        "List it under releases, or the object that installs it under manifests",
    ),
    _Row(
        ("/fleet.yaml", "/helmwave.yml", "/helmwave.yaml", "/skaffold.yaml", "/zarf.yaml"),
        rb"^[-\s]*(chart|charts|remoteChart):",
        "poolsync does not read the releases in",
        "List them under releases, and accept this finding",
        is_yaml=True,
    ),
    _Row((".jsonnet", ".cue"), _PODS, "poolsync does not run", _COMMIT),
    _Row((".j2", ".tpl", ".tmpl", ".tftpl"), _PODS, "poolsync does not fill in", _COMMIT),
)
_ENDINGS: Final = tuple(ending.lstrip("/").lower() for row in _ROWS for ending in row.endings)


class Strays:
    """The search for such files. A path that many clusters list is searched once."""

    def __init__(self, tree: Tree, used: Collection[str]) -> None:
        """`used` are the files that some source depends on."""
        self._tree, self._used = tree, used
        self._below = cache(self._search)

    def of(self, config: ClusterConfig) -> Iterator[Finding]:
        """One finding for each row."""
        rows = {file: row for one in config.manifests for file, row in self._below(one.path)}
        copies = mirrored(config)
        # A file that its owner accepted must not hide the others.
        found = (
            ((row, tuple(item.has_file(Place(file)) for item in config.accept)), file)
            for file, row in rows.items()
            if not file.startswith(copies)
        )
        for (row, _), those in grouped(found).items():
            said = f"{row.cause} {listed(those, 3)}, so those pods were not judged. {row.way_out}."
            yield replace(unjudged(said, Place(those[0])), inputs=frozenset(those))

    def _search(self, pattern: str) -> list[tuple[str, _Row]]:
        rows = ((file, _row_of(self._tree, file)) for file in _candidates(self._tree, pattern))
        return [(f, row) for f, row in rows if row and (row.is_yaml or f not in self._used)]


def mirrored(config: ClusterConfig) -> tuple[str, ...]:
    """The folders that hold copies from elsewhere, each with its slash."""
    paths = (posixpath.normpath(path) for _, path in config.mirrors)
    return tuple(f"{path}/" for path in paths if path != ".")


def _candidates(tree: Tree, pattern: str) -> list[str]:
    """A kustomization says for itself which of its files count."""
    charts: list[str] = []

    def prune(folder: str) -> bool:
        if any(tree.kind(join(folder, name)) for name in KUSTOMIZATION_FILES):
            return True
        if is_chart := bool(tree.kind(file := join(folder, "Chart.yaml"))):
            charts.append(tree.resolve(file))
        return is_chart

    with contextlib.suppress(InputError):  # There is none, or the search for manifests says why.
        if not prune(pattern):
            return find(tree, pattern, _ENDINGS, prune) + charts
    return charts


def _row_of(tree: Tree, file: str) -> _Row | None:
    row = next((row for row in _ROWS if f"/{file}".endswith(row.endings)), None)
    stem = posixpath.splitext(file)[0]
    with contextlib.suppress(InputError):
        saved = (stem, *(stem + suffix for suffix in YAML_SUFFIXES))
        if row and row.way_out is _COMMIT and any(map(tree.kind, saved)):
            return None
        return row if row and re.search(row.sign, tree.read(file), re.MULTILINE) else None
    return None
