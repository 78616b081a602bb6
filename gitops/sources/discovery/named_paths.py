"""Draws the graph from the paths that files name, for `init`, which may build and fetch nothing."""

import contextlib
import posixpath
import re
from collections.abc import Iterator

from gitops.files.tree import FileKind, join
from gitops.model.errors import InputError
from gitops.sources.discovery.entry_points import entry_files
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.kinds import SourceKind
from gitops.sources.layout import PLACEHOLDER, Layout
from gitops.sources.tool import tool_of


def graph_of(layout: Layout) -> DeployGraph:
    """A placeholder in a path stands for any name."""
    return DeployGraph({file: set(_named_in(layout, file)) for file in layout.entries})


def _named_in(layout: Layout, file: str) -> Iterator[str]:
    if (own := layout.entries[file]) is SourceKind.MANIFEST:
        return
    # Tools that are driven by Kubernetes objects may share a file, or hold each other's objects.
    kinds = [kind for kind in SourceKind if kind.value.mention] if own.value.mention else [own]
    for body in layout.objects(file) or ():
        for path in (path for kind in kinds for path in tool_of(kind).named_paths(body, layout)):
            if "://" not in path:
                yield from _matching(layout, join(posixpath.dirname(file), path))


def _matching(layout: Layout, path: str) -> Iterator[str]:
    """The charts and the files to start from that a path names."""
    tree, pattern = layout.tree, PLACEHOLDER.sub("*", path)
    if pattern.startswith("/"):
        pattern = posixpath.relpath(posixpath.normpath(pattern), f"/{tree.prefix}")
    if not pattern.strip("*/") or "\n" in pattern:
        return
    pattern = posixpath.normpath(pattern)
    spelled = re.escape(pattern).replace(r"\*", "[^/]*") + "(/.*)?" * pattern.endswith("charts")
    yield from (charts := [chart for chart in layout.charts if re.fullmatch(spelled, chart)])
    with contextlib.suppress(InputError):  # It is not here. If it is deployed, `diff` says so.
        if tree.kind(pattern) is FileKind.FILE or pattern not in charts:
            yield from entry_files(tree, pattern)
