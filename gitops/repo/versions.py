"""Ranges of semantic versions, by which Flux and Argo CD choose a git tag."""

import re
from collections.abc import Iterable

_RELEASE = re.compile(r"v?(\d+)\.(\d+)\.(\d+)(?:\+[-\w.]+)?")
_BOUND = re.compile(r"(>=|<=|!=|[<>=~^])?\s*v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})(?:-[\w.]+)?")
_HYPHEN = re.compile(r"(\S+) - (\S+)")


def is_range(ref: str) -> bool:
    return bool(re.search(r"[<>=~^*|]|^v?\d+(\.\d+)?(\.[xX])+$|\d - v?\d", ref))


def highest(tags: Iterable[str], wanted: str) -> str | None:
    """The newest tag in a range such as `>=1.2 <2`, `~1.2` or `1.x`. No pre-release counts."""
    choices = [_BOUND.findall(_HYPHEN.sub(r">=\1 <=\2", text)) for text in wanted.split("||")]
    releases = {
        tuple(map(int, found.groups())): tag for tag in tags if (found := _RELEASE.fullmatch(tag))
    }
    fitting = (
        version
        for version in releases
        if any(bounds and all(_meets(version, *bound) for bound in bounds) for bounds in choices)
    )
    return releases.get(max(fitting, default=()))


def _meets(version: tuple[int, ...], sign: str, text: str) -> bool:
    bound = tuple(map(int, re.findall(r"\d+", re.split(r"[xX*]", text)[0])))
    own = version[: len(bound)]
    if sign in ("~", "^"):
        first_nonzero = next((n for n, part in enumerate(bound, 1) if part), len(bound))
        fixed = 2 if sign == "~" else first_nonzero
        return own >= bound and own[:fixed] == bound[:fixed]
    answers = {">": own > bound, ">=": own >= bound, "<": own < bound, "<=": own <= bound}
    return answers.get(sign, (own == bound) != (sign == "!="))
