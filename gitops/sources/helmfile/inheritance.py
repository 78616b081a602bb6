"""Puts a release together from the templates that it inherits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.sources.helmfile.layers import State
from gitops.sources.provenance.resources import Origin, Resource


def inheriting(
    state: State, part: Resource, at: KeyPath, usual: Sequence[Any], above: tuple[str, ...] = ()
) -> tuple[dict[str, Any], list[Origin]]:
    """A release's fields over those of its templates, where lists add up; and who wrote each."""
    own, holder = part.mapping(*at), part.origins_at(*at)[0]
    named = [(part.required(*each, "template"), each) for each in part.each(*at, "inherit")]
    named[:0] = [(str(name), (*at, "inherit")) for name in usual if str(name) not in dict(named)]
    sources = []
    for name, each in () if state.get("filepath") else named:
        owner = state.holder("templates", name)
        if owner is None or name in above:
            message = f"template {name} is not defined, or inherits itself. Correct the name."
            raise InputError(message, part.place(*each))
        theirs, written = inheriting(state, owner, ("templates", name), (), (*above, name))
        left_out = part.sequence(*each, "except")
        sources.append(({k: v for k, v in theirs.items() if k not in left_out}, written))

    fields: dict[str, Any] = {}
    origins = [holder]
    for given, written in (*sources, (own, [holder])):
        source = Resource(given, tuple(written))
        for key, value in given.items():
            before = fields.get(key)
            if key == "installed":
                value = _spot(source.setter(key)) in state.switched_on or value
                if value and before is False:
                    state.switched_on.add(_spot(next(o for o in origins if o.mount == (key,))))
            if isinstance(value, list) and isinstance(before := before or [], list):
                fields[key] = [*before, *value]
                items = (source.setter(key, index) for index in range(len(value)))
                origins += [replace(p, mount=(key, n)) for n, p in enumerate(items, len(before))]
            elif value or (value is False and not before):  # Nothing empty overrides, nor false.
                if isinstance(value, dict) and isinstance(before, dict):
                    value = before | value
                fields[key] = value
                origins.append(replace(source.setter(key), mount=(key,)))
    return fields, origins


def _spot(origin: Origin) -> tuple[str, KeyPath]:
    return origin.document.file, origin.path
