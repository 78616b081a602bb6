"""What an unquoted scalar means to Helm and kubectl, whose YAML differs from PyYAML's."""

import base64
import math
import re
import struct
from typing import Final

Scalar = str | int | float | bool | None

NULLS: Final = frozenset({"", "~", "null", "Null", "NULL"})


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_WORDS: Final[dict[str, Scalar]] = {
    **dict.fromkeys(NULLS),
    **dict.fromkeys(_spellings("y", "yes", "true", "on"), True),
    **dict.fromkeys(_spellings("n", "no", "false", "off"), False),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER: Final = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})"
)
_FLOAT: Final = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE: Final = re.compile(r"(?<![0-9])_|_(?![0-9])")
_CORE: Final = "tag:yaml.org,2002:"
_RESOLVED_TAGS: Final = frozenset(_CORE + name for name in ("null", "bool", "int", "float"))


def resolve(text: str) -> Scalar:
    """The value of a plain scalar. Whole numbers are `int`, as after Helm's trip through JSON."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def resolve_tagged(text: str, tag: str) -> Scalar:
    """The value of a scalar with a tag. A tag that Helm does not know leaves the text as it is."""
    if tag in _RESOLVED_TAGS:
        return resolve(text)
    if tag == _CORE + "binary":
        try:
            return base64.b64decode(text).decode(errors="replace")
        except ValueError:
            return text
    return text


def as_key(value: Scalar) -> str:
    """The string that a mapping key becomes: `on` is "true", and `0x10` is "16"."""
    if isinstance(value, str):
        return value
    if value is None:
        return "null"
    if isinstance(value, float) and abs(value) < 1e38:
        # Helm prints the fewest digits that tell one 32-bit float from the next.
        single = struct.pack("f", value)
        spellings = (f"{value:.{digits}g}" for digits in range(1, 10))
        return next((s for s in spellings if struct.pack("f", float(s)) == single), str(value))
    return str(value).lower()
