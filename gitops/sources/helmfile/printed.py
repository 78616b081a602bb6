"""Finds where the lists are written that a template of values printed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath, dig, dotted, placed
from gitops.sources.helm.values import Hidden, Layer, walk, whole_list
from gitops.sources.helm.variants import Variant
from gitops.sources.helmfile.environments import Environment
from gitops.sources.helmfile.templates.documents import PRINTED_BY_TEMPLATE, toleration_lists
from gitops.sources.helmfile.templates.unknowns import guessed, is_unknown, unknown_paths
from gitops.sources.provenance.resources import as_json

_PRINTS_BLOCKS = re.compile(r"\{\{[^}]*\b(?:toYaml|toJson|tpl|include|template|readFile)\b")
_SELECTORS = re.compile(r"(?i)affinity|nodeSelector")


class PrintedValues:
    """A layer that a template printed. Its document is the template, if that can be edited."""

    def __init__(self, layer: Layer, environment: Environment, tree: Tree) -> None:
        self._layer, self._environment = layer, environment
        self._text = tree.read(layer.document.file).decode(errors="replace")
        written = dict(toleration_lists(layer.document.get(layer.path)))
        printed = dict(toleration_lists(layer.values))
        self._computed = [
            path
            for path in written | printed
            if layer.read_only is PRINTED_BY_TEMPLATE or written.get(path) != printed.get(path)
        ]
        """The lists that are not plain text."""

    def layers(self) -> list[Layer]:
        """The layer itself, and then one for each list that is a state value."""
        layer, unknown = self._layer, tuple(unknown_paths(self._layer.values))
        traced = [one for path in self._computed for one in self._state_value(path)]
        values = guessed(layer.values)
        own = replace(
            layer,
            values=reduce(_without, (one.mount for one in traced), values),
            text=as_json(values),
            read_only=PRINTED_BY_TEMPLATE if len(traced) < len(self._computed) else layer.read_only,
            hidden=Hidden(layer.document.file, unknown) if unknown else None,
        )
        return [own, *traced]

    def variant(self) -> Variant | None:
        """Set if it may print another list in another environment, even where it has none here."""
        layer, environment = self._layer, self._environment
        signs = (
            self._computed,
            _PRINTS_BLOCKS.search(self._text),
            layer.read_only is PRINTED_BY_TEMPLATE and "olerations" in self._text,
            environment.context.config.write_selectors and _SELECTORS.search(self._text),
        )
        if not (environment.is_one_of_several and any(signs)):
            return None
        place = layer.document.place(layer.path)
        name = f"what {place.file} prints"
        return Variant(name, place, frozenset([name]))

    def _state_value(self, path: KeyPath) -> Iterator[Layer]:
        """An equal list of the environment that is named nearby. The proof settles if it is it."""
        layer, entries = self._layer, dig(self._layer.values, path)
        line = layer.document.place(layer.where(path)).line or 1
        near = " ".join(self._text.split("\n")[max(0, line - 2) : line + 1])
        equal = [at for at, one in walk(self._environment.state_values) if one == (entries or [])]
        named = [at for at in equal if re.search(rf'(Values\.|"){re.escape(dotted(at))}\b', near)]
        if len(named) == 1 and not is_unknown(entries) and not whole_list(path):
            origin = self._environment.origin(named[0])
            values = {} if entries is None else placed({}, path, entries)
            yield Layer(origin.document, origin.path, values, b"", origin.read_only, path)


def _without(values: dict[str, Any], path: KeyPath) -> dict[str, Any]:
    first, *rest = path
    if not rest or not isinstance(values.get(str(first)), dict):
        return {key: value for key, value in values.items() if rest or key != first}
    return values | {str(first): _without(values[str(first)], tuple(rest))}
