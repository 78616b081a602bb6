"""Draws the graph from the paths that files name, for `init`, which may build and fetch nothing."""

import contextlib
import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, partial
from typing import Final

from gitops.files.tree import FileKind, join
from gitops.model.errors import InputError
from gitops.sources.discovery.entry_points import entry_files
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.kinds import SourceKind
from gitops.sources.layout import PLACEHOLDER, Layout, strings_under
from gitops.sources.tool import tool_of

DEPLOYS_MORE: Final = "Application|ApplicationSet|HelmRelease|Kustomization"
"""The kinds that make a chart the top of a tree."""
_PATH: Final = re.compile(r"(?m)^[-\s]*path: *(\S.*)")
_IN_TEMPLATE: Final = re.compile(
    r"""(?m)^[- ]*(?:chart:|path:|-) +["']?((?:\{\{.*?\}\}|[\w./-])+)["']?\s*$"""
)
_NAME: Final = re.compile(r"""(?i)(?:name|path|chart|dir)\w*: *["']?(\w[\w./-]*)""")


def graph_of(layout: Layout) -> DeployGraph:
    """Its nodes are files and charts. A placeholder in a path stands for any name."""
    named_by = cache(partial(matching, layout))

    def named(paths: Iterable[str]) -> set[str]:
        return {file for path in paths for file in named_by(path)}

    edges: dict[Hashable, set[str]] = {f: named(_named_in(layout, f)) for f in layout.entries}
    values = {file for files in edges.values() for file in files} - {*edges, *layout.charts}
    edges |= {file: named(_named_in_values(layout, file)) for file in values}
    edges |= {chart: named(_named_in_chart(layout, chart)) for chart in layout.charts}
    return DeployGraph(edges)


def _named_in(layout: Layout, file: str) -> Iterator[str]:
    if (own := layout.entries[file]) is SourceKind.MANIFEST:
        return
    if own is SourceKind.HELMFILE and layout.objects(file) is None:  # A template is no YAML yet.
        paths = _IN_TEMPLATE.findall(layout.text(file))
        spelled = (path for path in paths if re.search(r"\w/|\.ya?ml", PLACEHOLDER.sub("", path)))
        yield from (join(posixpath.dirname(file), path) for path in spelled)
    # Tools that are driven by Kubernetes objects may share a file, or hold each other's objects.
    kinds = [kind for kind in SourceKind if kind.value.mention] if own.value.mention else [own]
    for body in layout.objects(file) or ():
        for path in (path for kind in kinds for path in tool_of(kind).named_paths(body, layout)):
            # A patch without a path leaves the one that is there.
            if "://" not in path and not (path == "/." and file in layout.patches):
                yield join(posixpath.dirname(file), path)


def _named_in_values(layout: Layout, file: str) -> Iterator[str]:
    """The values of a chart of Applications hold the sources of those."""
    if re.search(r"repoURL|(?m:^\s*applications:)", layout.text(file)):
        bodies = layout.objects(file)
        urls = [*strings_under(("repoURL",), bodies)]
        if not urls or any(map(layout.is_own, urls)):
            yield from (f"/{path}" for path in strings_under(("path",), bodies) if path[:1] != "/")


def _named_in_chart(layout: Layout, chart: str) -> Iterator[str]:
    """A placeholder in a template stands only for what the template or the values mention."""
    files = layout.values_of(chart)
    for file in files:
        yield from _named_in_values(layout, file)
    values = "\n".join(map(layout.text, files))
    for text in layout.templates(chart, DEPLOYS_MORE):
        for path in (path.strip(" \r\"'") for path in _PATH.findall(text)):
            names = {*re.findall(r'"([\w./-]+)"', path), *_NAME.findall(values)}
            if PLACEHOLDER.sub("", path).strip("./"):
                names.update(re.findall(r"\w[\w.-]*", values))
            spelled = {PLACEHOLDER.sub(name, path) for name in names} if "{{" in path else {path}
            yield from (f"/{one}" for one in spelled if one[:1] != "/")


def matching(layout: Layout, path: str) -> list[str]:
    """The charts and the files to start from that a path names."""
    tree, pattern = layout.tree, PLACEHOLDER.sub("*", path)
    if pattern.startswith("/"):
        pattern = posixpath.relpath(posixpath.normpath(pattern), f"/{tree.prefix}")
    if not pattern.strip("*/") or "\n" in pattern:
        return []
    pattern = posixpath.normpath(pattern)
    spelled = re.escape(pattern).replace(r"\*", "[^/]*") + "(/.*)?" * pattern.endswith("charts")
    found = [chart for chart in layout.charts if re.fullmatch(spelled, chart)]
    with contextlib.suppress(InputError):  # It is not here. If it is deployed, `diff` says so.
        kind = tree.kind(pattern)
        if not found and kind is FileKind.FOLDER and tree.kind(join(pattern, "Chart.yaml")):
            found.append(pattern)
        if kind is FileKind.FILE or (pattern not in found and (kind or "*" in pattern)):
            found += entry_files(tree, pattern)
    return found
