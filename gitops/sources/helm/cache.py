"""Keeps what a render or a chart says about scheduling from one run to the next.

Only plain facts are stored, as JSON: never a manifest, a value or Helm's own words.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

import gitops
from gitops.catalog.catalog import Catalog
from gitops.render.cache import Cache, fingerprint
from gitops.sources.memo import Once

T = TypeVar("T")
_once = Once()


def cached(
    store: Cache, catalog: Catalog, inputs: Iterable[object], kind: type[T], make: Callable[[], T]
) -> T:
    """`inputs` must be all that `make` depends on, besides the catalogue and poolsync itself."""
    key = fingerprint([code_digest(), catalog.digest, kind.__name__, *inputs])
    codec = _once(kind, lambda: TypeAdapter(kind))  # type: ignore[arg-type]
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


def code_digest() -> str:
    return _once(_code, _code)


def _code() -> str:
    """All of it: an install from git has the last release's version, and may read otherwise."""
    package = Path(gitops.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.glob("catalog/data/*.yaml")])
    return fingerprint(path.read_bytes() for path in files)
