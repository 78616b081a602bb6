"""Which files deploy which, going by the paths that they name."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, Final

from gitops.files.tree import FileKind, join
from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.model.urls import identity
from gitops.onboarding.scan import Scan, folder_of, is_below
from gitops.sources.discovery.entry_points import EntryKind, entry_files

_PLACEHOLDER: Final = re.compile(r"\{\{.*?\}\}|\$\{[^}]*\}")
_BESIDE: Final = (EntryKind.KUSTOMIZATION, EntryKind.COMPONENT, EntryKind.HELMFILE)
"""Their paths start at their own folder, and those of Flux and Argo CD at the repository's."""
_PATH_KEYS: Final = (
    *("resources", "bases", "components", "patches", "patchesStrategicMerge", "path", "files"),
    *("transformers", "generators", "valuesFile", "additionalValuesFiles", "chartHome"),
    *("chart", "values", "secrets", "helmfiles"),
)


class References:
    def __init__(self, found: Scan) -> None:
        self._scan = found
        self._urls = {
            _get(body, "metadata", "name"): _get(body, "spec", "url")
            for file in found.entries
            if "GitRepository" in found.text(file)
            for body in found.objects(file) or ()
            if body.get("kind") == "GitRepository" and _get(body, "metadata", "name")
        }
        self._direct: dict[str, set[str]] = {}

    def reach(self, file: str) -> set[str]:
        """The file, and all the files and charts that it leads to."""
        reached, ahead = {file}, [file]
        while ahead:
            new = self.direct(ahead.pop()) - reached
            reached |= new
            ahead += new
        return reached

    def direct(self, file: str) -> set[str]:
        if file not in self._direct:
            self._direct[file] = {one for path in self._paths(file) for one in self._at(path)}
        return self._direct[file]

    def _paths(self, file: str) -> Iterator[str]:
        entry = self._scan.entries.get(file)
        for body in (
            self._scan.objects(file) or () if entry not in (None, EntryKind.MANIFEST) else ()
        ):
            if entry in _BESIDE:
                named = [text.rpartition("=")[2] for text in _strings(body, "")]
                named += [f"charts/{_get(c, 'name')}" for c in _list(body.get("helmCharts"))]
                yield from (join(folder_of(file), path) for path in named if "://" not in path)
            else:
                yield from (f"/{path}" for path in self._deployed(body.get("spec")))

    def _deployed(self, node: Any) -> Iterator[str]:
        """The paths in this repository that a Flux or Argo CD object names, at any depth."""
        if isinstance(node, dict) and node.keys() & {"repoURL", "sourceRef"}:
            url = _get(node, "repoURL") or self._urls.get(_get(node, "sourceRef", "name"))
            own, path = self._is_own(url), _get(node, "path")
            if _get(node, "sourceRef", "kind") in ("GitRepository", "ExternalArtifact"):
                path = path or _get(node, "chart") or "."
            globs = [_get(one, "path") for one in _list(node.get("directories"))]
            yield from (one for one in (path, *globs) if one and own)
            helm = node.get("helm")
            for name in map(str, _list(helm.get("valueFiles") if isinstance(helm, dict) else ())):
                if name.startswith("$"):
                    yield name.partition("/")[2]
                elif own and path:
                    yield join(path, name)
        elif isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from self._deployed(child)

    def _is_own(self, url: str | None) -> bool:
        """By its name alone, so that a fork has the layout of its upstream."""
        if not url or not self._scan.remotes or _PLACEHOLDER.search(url):
            return True
        return posixpath.basename(identity(url)) in map(posixpath.basename, self._scan.remotes)

    def _at(self, path: str) -> Iterator[str]:
        tree, pattern = self._scan.tree, _PLACEHOLDER.sub("*", path)
        if pattern.startswith("/"):
            pattern = posixpath.relpath(posixpath.normpath(pattern), f"/{tree.prefix}")
        if not pattern.strip("*/") or "\n" in pattern:
            return
        pattern = posixpath.normpath(pattern)
        try:
            charts = [c for c in self._scan.charts if _names(pattern, c)]
            yield from charts
            if tree.kind(pattern) is FileKind.FILE or pattern not in charts:
                yield from entry_files(tree, pattern)
        except InputError:
            return  # It is not here. If it is deployed, `diff` says so.


def _names(pattern: str, chart: str) -> bool:
    spelled = re.escape(pattern).replace(r"\*", "[^/]*")
    return bool(re.fullmatch(spelled, chart)) or (
        pattern.endswith("charts") and is_below(chart, pattern)
    )


def _get(node: Any, *keys: str) -> str:
    return value if isinstance(value := dig(node, keys), str) else ""


def _list(node: Any) -> list[Any]:
    return node if isinstance(node, list) else []


def _strings(node: Any, key: str) -> Iterator[str]:
    if isinstance(node, str) and key in _PATH_KEYS:
        yield node
    elif isinstance(node, dict):
        for name, child in node.items():
            yield from _strings(child, name)
    for child in _list(node):
        yield from _strings(child, key)
