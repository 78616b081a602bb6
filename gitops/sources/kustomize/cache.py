"""Keeps what kustomize made of some files from one run to the next, without what they say.

kustomize mostly moves values from place to place. So an entry is the shape of the objects, with a
number for each key and value: its position among those of the files. A later run has the same
files, or it would not have found the entry, and fills the shape in from them. A Secret, a
release's values and an environment variable are thus never stored, whatever they are called.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, Final

from gitops.model.edits import dig
from gitops.render.cache import Cache, fingerprint
from gitops.sources.helm.cache import code_digest

Objects = list[dict[str, Any]]

_OWN_WORDS: Final = ("", "v1", "ConfigMap", "Secret", "Opaque", "true", "false")
"""What kustomize prints though no file says it."""
_NEW_KEY, _LINES = "=", "lines"


class _ComposedError(Exception):
    """kustomize has put a value together, perhaps from a secret, so no number stands for it."""


def cached_objects(
    store: Cache,
    inputs: Iterable[object],
    values: Iterable[Any],
    build: Callable[[], Objects],
    *,
    entangled: bool,
) -> Objects:
    """`inputs` must be all that `build` depends on. `values` are the data that they hold.

    An `entangled` build copies between objects, so even a name or an image may hold a secret.
    """
    key = fingerprint([code_digest(), *inputs])
    positions: dict[str, int] = {}
    _number([*_OWN_WORDS, *values], positions)
    if (stored := store.get(key)) is None:
        objects = build()
        names = {str(dig(obj, ("metadata", "name"))) for obj in objects}

        def is_public(field: str, text: str) -> bool:
            return not entangled and (text in names or field == "image")

        try:
            shape = _shape(objects, positions, is_public)
        except _ComposedError:
            return objects
        store.put(key, stored := json.dumps(shape, separators=(",", ":")).encode())
    filled: Objects = _filled(json.loads(stored), list(positions))
    return filled


def _number(node: Any, positions: dict[str, int]) -> None:
    for child in (*node, *node.values()) if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            _number(child, positions)
        else:
            positions.setdefault(text := _text(child), len(positions))
            if "\n" in text:
                _number(text.split("\n"), positions)


def _text(scalar: object) -> str:
    return scalar if isinstance(scalar, str) else json.dumps(scalar)


def _shape(
    node: Any, positions: dict[str, int], is_public: Callable[[str, str], bool], key: str = ""
) -> Any:
    """The position of a number is negative. Only new keys, names and images are spelled out."""
    if isinstance(node, dict):
        return {
            positions.get(name, _NEW_KEY + name): _shape(child, positions, is_public, name)
            for name, child in node.items()
        }
    if isinstance(node, list):
        return [_shape(child, positions, is_public) for child in node]
    if node is None or isinstance(node, bool):
        return node
    if (position := positions.get(_text(node))) is not None:
        return position if isinstance(node, str) else ~position
    if isinstance(node, str) and is_public(key, node):
        return node
    if "\n" in str(node):  # kustomize adds empty lines to a folded string.
        return {_LINES: _shape(node.split("\n"), positions, is_public)}
    raise _ComposedError


def _filled(node: Any, texts: list[str]) -> Any:
    if type(node) is int:
        return texts[node] if node >= 0 else json.loads(texts[~node])
    if isinstance(node, dict):
        if _LINES in node:
            return "\n".join(_filled(node[_LINES], texts))
        return {
            key[1:] if key[0] == _NEW_KEY else texts[int(key)]: _filled(child, texts)
            for key, child in node.items()
        }
    return [_filled(child, texts) for child in node] if isinstance(node, list) else node
