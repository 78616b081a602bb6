"""Keeps what a render or a chart says about scheduling from one run to the next.

Only plain facts are stored, as JSON: never a manifest, a value or Helm's own words.
"""

import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

import gitops
from gitops.catalog.catalog import Catalog
from gitops.render.cache import Cache, fingerprint

T = TypeVar("T")
# `functools.cache` lets each thread that arrives before the first answer work it out again.
_FIRST_USE = threading.Lock()


def cached(
    store: Cache, catalog: Catalog, inputs: Iterable[object], kind: type[T], make: Callable[[], T]
) -> T:
    """`inputs` must be all that `make` depends on, besides the catalogue and poolsync itself."""
    with _FIRST_USE:
        code = _code()
        codec: TypeAdapter[T] = _codec(kind)  # type: ignore[arg-type]
    key = fingerprint([code, catalog.as_json, kind.__name__, *inputs])
    if (stored := store.get(key)) is not None:
        return codec.validate_json(stored)
    made = make()
    try:
        encoded = codec.dump_json(made, warnings="error")
        faithful = codec.validate_json(encoded) == made
    except ValueError:
        faithful = False
    # A chart can render what JSON does not bring back, such as .nan.
    if faithful:
        store.put(key, encoded)
    return made


@cache
def _codec(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _code() -> str:
    """All of it: an install from git has the last release's version, and may read otherwise."""
    modules = sorted(Path(gitops.__file__).parent.rglob("*.py"))
    return fingerprint(path.read_bytes() for path in modules)
