"""Values that only the machine which runs helmfile knows, such as those of `env` and `exec`.

An unknown is a string with `MARK` in it, so it passes through templates and YAML like any other.
The rest of the string is a guess, such as a template's default.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, Final

from gitops.model.edits import KeyPath
from gitops.sources.sops import STAND_IN

MARK: Final = "\N{SYMBOL FOR SUBSTITUTE FORM TWO}"
"""It has no case, and neither Go nor YAML escapes it."""
UNGUESSED: Final = f"{STAND_IN}{MARK}"
WAY_OUT: Final = (
    "Write it out, or give it in poolsync.yaml: an environment variable under variables, a state "
    "value under helmfile.values."
)

_ABSENT: Final = f"null{MARK}"
_ALONE = re.compile(rf"(?m)^( *)(?:{UNGUESSED} *)+$")


def is_unknown(value: Any) -> bool:
    return MARK in str(value)


def with_blocks_as_keys(text: str) -> str:
    """An unknown that has a line to itself may be any number of keys."""
    return _ALONE.sub(rf"\1{MARK}: {MARK}", text)


def guessed(value: Any) -> Any:
    """With each unknown's guess, or else a stand-in."""
    if isinstance(value, dict):
        pairs = ((key, child) for key, child in value.items() if MARK not in key)
        return {key: guessed(child) for key, child in pairs if child != _ABSENT}
    if isinstance(value, list):
        return [guessed(child) for child in value if child != MARK]
    if not isinstance(value, str) or MARK not in value:
        return value
    text = value.replace(MARK, "")
    with contextlib.suppress(ValueError):
        if not isinstance(typed := json.loads(text), float):  # 1.10 is a version.
            return typed
    return text or STAND_IN


def unknown_paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """A list is unknown as a whole, and so is a mapping with an unknown key."""
    if isinstance(value, dict) and not any(MARK in key for key in value):
        for key, child in value.items():
            yield from unknown_paths(child, (*path, key))
    elif is_unknown(value):
        yield path


def either(guess: Any, other: Any) -> Any:
    """One value for two outcomes of an unknown condition, marked wherever they differ."""
    if guess == other:
        return guess
    if all(isinstance(one, dict | None) for one in (guess, other)) and (guess or other):
        guess, other = guess or {}, other or {}
        return {key: either(guess.get(key), other.get(key)) for key in {**guess, **other}}
    if isinstance(guess, list) or (guess is None and isinstance(other, list)):
        return [*(item for item in guess or () if item != MARK), MARK]
    if isinstance(guess, str):
        return guess if MARK in guess else guess + MARK
    return json.dumps(guess) + MARK
