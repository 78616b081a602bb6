"""Guesses which values of a chart might set tolerations. A probe then tells which do."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

from gitops.model.edits import INSIDE, KeyPath, Step, dig
from gitops.model.errors import InputError
from gitops.model.slots import Encoding, PodField
from gitops.render.chart import Chart
from gitops.sources.helm.templates import references, scoped, steps
from gitops.sources.helm.values import defaults, walk, whole_list
from gitops.sources.podspec.selector_fields import entries_in
from gitops.yamledit.documents import parse_text

SWITCHES: Final = ("enabled", "enable")

_NEIGHBOURS = frozenset(["nodeSelector", "affinity", "priorityClassName"])
_COMPONENT_KEYS = frozenset(["enabled", "image", "resources", "podAnnotations"])
_LATEST = re.compile(r"((?:\.\w+)+).{0,400}olerations", re.DOTALL)
_PART_OF_POD = re.compile(r"(?i).*(?:spec|scheduling|placement)")
_HINTS_AT_LIST = re.compile(r"(?i)tolerat(?!ionSeconds)")
_AS_TEXT = re.compile(r"tpl \$?\.Values((?:\.\w+)+)")
_RELATIVE = re.compile(r"(?:[\s(]|\$\w+)((?:\.(?!Values\b)\w+)*\.\w*olerations)\b")
_BY_NAME = re.compile(r'"(\w*olerations)"')


@dataclass(frozen=True, slots=True)
class Candidate:
    """A path in a chart's values that may hold a list of tolerations, or a selector."""

    path: KeyPath
    encoding: Encoding = Encoding.LIST
    field: PodField = PodField.TOLERATIONS
    inner: KeyPath = ()
    """For a selector: the way from the value to its entries."""

    @property
    def is_text_selector(self) -> bool:
        return self.encoding is Encoding.YAML and self.field is not PodField.TOLERATIONS

    @property
    def whole_path(self) -> KeyPath:
        return (*self.path, *([INSIDE] if self.is_text_selector else []), *self.inner)

    def entries(self, values: dict[str, Any]) -> list[Any] | None:
        """The list that is there now, or None if its text cannot be read as one."""
        if self.field is not PodField.TOLERATIONS:
            return entries_in(dig(values, self.whole_path), self.field)
        value = dig(values, self.path)
        if isinstance(value, str) and self.encoding is Encoding.DELIMITED:
            return [piece for piece in value.split(";") if piece.strip()]
        if isinstance(value, str):
            try:
                value = parse_text(value, "")[0].value
            except InputError:
                return None
        return value if isinstance(value, list) else None if value else []

    def as_text(self) -> "Candidate":
        return replace(self, encoding=Encoding.YAML)


def named_lists(values: dict[str, Any], delimited: Collection[str]) -> Iterator[Candidate]:
    """The values whose key says that they hold tolerations."""
    for path, value in walk(values):
        key = str(path[-1]) if path else ""
        if key in delimited and isinstance(value, str | None):
            yield Candidate(path, Encoding.DELIMITED)
        elif _names_list(key) and isinstance(value, str):
            yield Candidate(path, Encoding.YAML)
        elif _names_list(key) and (isinstance(value, list | None) or value == {}):
            yield Candidate(path)
        elif _names_list(key) and isinstance(value, dict):
            yield from (Candidate((*path, k)) for k, v in value.items() if isinstance(v, list))
        elif _HINTS_AT_LIST.search(key) and _lists_mappings(value):
            yield Candidate(path)


def likely(chart: Chart, values: dict[str, Any], delimited: Collection[str]) -> list[Candidate]:
    """What the values, the templates and the schemas name, and what sits beside a selector."""
    named, texts = spelled_out(chart)
    paths: list[KeyPath] = [("tolerations",), *(path for path in named if _names_list(path[-1]))]
    for prefix, part in _parts(chart, ()):
        paths += [(*prefix, *path) for path in _schema_paths(part.schema, part.schema, ())]
        paths += [(*prefix, *c.path) for c in named_lists(part.values, ()) if _is_library(part)]
    for path, node in walk(values):
        if isinstance(node, dict) and (
            _NEIGHBOURS & node.keys() or _lists_mappings(node.get("containers"))
        ):
            paths.append((*path, "tolerations"))

    found = {path: Candidate(path) for path in paths if is_vacant(values, path)}
    found |= {candidate.path: candidate for candidate in named_lists(values, delimited)}
    return [
        candidate.as_text() if path in texts and not dig(values, path) else candidate
        for path, candidate in found.items()
    ]


def unlikely(chart: Chart, values: dict[str, Any]) -> list[Candidate]:
    """For templates that say `.tolerations` of something that they were handed."""
    components = [
        path
        for path, node in walk(values)
        if isinstance(node, dict) and len(path) <= 4 and _COMPONENT_KEYS & node.keys()
    ]
    paths: list[KeyPath] = []
    for prefix, part in _parts(chart, ()):
        templates = _templates(part)
        handed = [scoped(prefix, path) for path in references(templates)]
        # A chart may copy such a mapping whole into its pod, and never spell the word.
        texts = {scoped(prefix, steps(found)) for found in _AS_TEXT.findall(templates)}
        copied = (p for p in handed if _PART_OF_POD.fullmatch(str(p[-1])) and p not in texts)
        paths += [(*path, "tolerations") for path in copied]
        oddly_named = (path for path in handed if _HINTS_AT_LIST.search(str(path[-1])))
        paths += [path for path in oddly_named if dig(values, path) in (None, [])]
        handed = [path for path in handed if isinstance(dig(values, path), dict | list)]
        members = (path for above in handed for path in _members(values, above))
        owners = [
            path for path in (*components, *handed, *members) if path[: len(prefix)] == prefix
        ]
        owners = [path for path in owners if isinstance(dig(values, path), dict)]
        last_named = (scoped(prefix, steps(found)) for found in _named_last(templates))
        owners += [path for path in last_named if dig(values, path) is None and path not in texts]
        lines = "".join(f"\n{line}" for line in templates.split("\n") if "olerations" in line)
        named = (f".{key}" for key in _BY_NAME.findall(lines))
        for relative in sorted({*_RELATIVE.findall(lines), *named}):
            paths += [(*owner, *steps(relative)) for owner in owners]
    vacant = [p for p in dict.fromkeys(paths) if is_vacant(values, p) or dig(values, p) == []]
    # A guess inside another would change what that one holds.
    return [Candidate(path) for path in vacant if not any(map(_names_list, path[:-1]))]


def spelled_out(chart: Chart) -> tuple[list[KeyPath], set[KeyPath]]:
    """The values that the templates name, and those of them that they take as text."""
    paths: list[KeyPath] = []
    texts: set[KeyPath] = set()
    for prefix, part in _parts(chart, ()):
        templates = _templates(part)
        paths += [scoped(prefix, path) for path in references(templates)]
        texts.update(scoped(prefix, steps(found)) for found in _AS_TEXT.findall(templates))
    return paths, texts


def outline(values: Any, delimited: Collection[str]) -> Any:
    """Values with nothing left but their toleration lists and their switches."""
    if isinstance(values, list):
        return [outline(child, delimited) for child in values]
    kept = {}
    for key, child in values.items() if isinstance(values, dict) else ():
        if _names_list(key) or key in delimited or (key in SWITCHES and child is False):
            kept[key] = child
        elif any(below := outline(child, delimited)):
            kept[key] = below
    return kept


def needs_scaffold(candidate: Candidate, own: dict[str, Any]) -> bool:
    """Whether it sits in a list that the user's values would have to copy from the chart."""
    holder = whole_list(candidate.path)
    return holder is not None and dig(own, holder) is None


def may_read(chart: Chart, key: Step) -> bool:
    """Whether a top-level key means anything to a chart, as it is set up or otherwise."""
    named = (path[0] for path in references(_templates(chart)))
    return key == "global" or key in defaults(chart) or key in named


def _named_last(templates: str) -> list[str]:
    """Each value that is the last one named before a list of tolerations is."""
    pieces = (piece for piece in templates.split(".Values")[1:] if "olerations" in piece)
    return [found[1] for piece in pieces if (found := _LATEST.match(piece))]


def _names_list(step: object) -> bool:
    return isinstance(step, str) and step.endswith("olerations")


def _lists_mappings(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def is_vacant(values: dict[str, Any], path: KeyPath) -> bool:
    """Whether a list can be put there without overwriting something else."""
    above = (dig(values, path[:depth]) for depth in range(len(path)))
    return dig(values, path) is None and all(
        isinstance(node, list if isinstance(step, int) else dict | None)
        for node, step in zip(above, path, strict=True)
    )


def _members(values: dict[str, Any], path: KeyPath) -> list[KeyPath]:
    node = dig(values, path)
    return [(*path, key) for key in (node if isinstance(node, dict) else range(len(node)))]


def _is_library(chart: Chart) -> bool:
    return chart.metadata.get("type") == "library"


def _parts(chart: Chart, prefix: KeyPath) -> Iterator[tuple[KeyPath, Chart]]:
    """The chart and its subcharts, each with the path of what its templates call `.Values`."""
    yield prefix, chart
    for key, subchart in chart.subcharts:
        yield from _parts(subchart, prefix if _is_library(subchart) else (*prefix, key))


def _templates(chart: Chart) -> str:
    files = (content for name, content in chart.files.items() if name.startswith("templates/"))
    return b"\n".join(files).decode(errors="replace")


def _schema_paths(root: Any, node: Any, path: KeyPath) -> Iterator[KeyPath]:
    if not isinstance(node, dict) or len(path) > 5:
        return
    if isinstance(link := node.get("$ref"), str) and link.startswith("#/"):
        node = dig(root, tuple(link.split("/")[1:]))
    properties = node.get("properties") if isinstance(node, dict) else None
    for key, child in properties.items() if isinstance(properties, dict) else ():
        if _names_list(key):
            yield (*path, key)
        else:
            yield from _schema_paths(root, child, (*path, key))
