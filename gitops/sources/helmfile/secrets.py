"""Stands in for a file of secrets that git lacks. It is taken to hold what the chart asks for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from gitops.model.edits import KeyPath, dig, dotted, placed
from gitops.model.errors import InputError
from gitops.sources import sops
from gitops.sources.helm.hidden.doubts import Doubts
from gitops.sources.helm.source import Installation
from gitops.sources.helm.templates import references, scoped, templates_in
from gitops.sources.helm.values import defaults, stacked
from gitops.sources.provenance.resources import as_json

_MOST_RENDERS = 10
_FAILED_AT = re.compile(r"[-\w.]+/((?:[-\w.]+/)*templates/[-\w./]+):(\d+)")


def absent_file(made: Installation) -> int | None:
    """The index of its layer."""
    layers = reversed([*enumerate(made.layers)])
    return next((n for n, one in layers if one.hidden and not one.hidden.paths), None)


def with_stand_ins(made: Installation, paths: Sequence[KeyPath]) -> Installation:
    values: dict[str, Any] = reduce(lambda so_far, at: placed(so_far, at, sops.STAND_IN), paths, {})
    layers, index = list(made.layers), absent_file(made)
    if values and index is not None:
        layers[index] = replace(layers[index], values=values, text=as_json(values))
    return replace(made, layers=tuple(layers), validate=False)


def asked_for(made: Installation, render: Callable[[Installation], Doubts]) -> list[KeyPath]:
    """The unset values without which the chart fails, or leaves out an agent."""
    paths: list[KeyPath] = []
    for _ in range(_MOST_RENDERS):
        tried = with_stand_ins(made, paths)
        try:
            return paths + [tuple(name.split(".")) for name in render(tried).credentials]
        except InputError as error:
            if not (more := [*_unset_where_it_failed(tried, error.message)]):
                raise
            paths += more
    return paths


def _unset_where_it_failed(made: Installation, complaint: str) -> Iterator[KeyPath]:
    values, lines = stacked(made.layers, defaults(made.chart)), dict(_FAILED_AT.findall(complaint))
    for template in (one for one in templates_in(made.chart) if one.name in lines):
        line = "".join(template.text.split("\n")[int(lines[template.name]) - 1 :][:1])
        for path in (scoped(template.prefix, one) for one in references(line)):
            if dig(values, path) in (None, "") and not sops.decides_scheduling(dotted(path)):
                yield path
