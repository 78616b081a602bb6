"""Fills `${VAR}` as Flux does after a build. One that has no value stays as text."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from gitops.model.errors import InputError
from gitops.sources.provenance.resources import Resource
from gitops.yamledit.documents import parse_text

_PLACEHOLDER = re.compile(r"\$\$|\$\{(#?)([A-Za-z_]\w*)((?:[^{}]|\$\{[^{}]*\})*)\}")
_OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"
_NEEDS_QUOTES = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`\s]|: | #|\n|\s$""")


def substituted(obj: Resource, variables: Mapping[str, str]) -> Resource:
    if any(obj.get("metadata", at, _OPT_OUT) == "disabled" for at in ("labels", "annotations")):
        return obj
    return obj.with_body(over_strings(obj.body, lambda text: _value(text, variables, flux=True)))


def with_known(obj: Resource, variables: Mapping[str, str]) -> Resource:
    """For files that some other tool fills in, whose defaults and escapes are not Flux's."""
    if not variables:
        return obj
    return obj.with_body(over_strings(obj.body, lambda text: _value(text, variables, flux=False)))


def over_strings(node: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(node, dict):
        return {str(change(key)): over_strings(child, change) for key, child in node.items()}
    if isinstance(node, list):
        return [over_strings(child, change) for child in node]
    return change(node) if isinstance(node, str) else node


def _value(text: str, variables: Mapping[str, str], *, flux: bool) -> Any:
    """Flux fills in the YAML that kustomize printed, which has no quotes that it can do without."""
    if "$" not in text or (filled := _filled(text, variables, flux)) == text:
        return text
    if _NEEDS_QUOTES.search(text):
        return filled
    try:
        return parse_text(f"value: {filled}", "")[0].get(("value",))
    except InputError:
        return filled


def _filled(text: str, variables: Mapping[str, str], flux: bool) -> str:
    def one(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$" if flux else found[0]
        length, name, operation = found.groups()
        value = variables.get(name)
        if flux and (default := re.fullmatch(r":?[-=](.*)", operation, re.DOTALL)):
            return value or _filled(default[1], variables, flux)
        if value is None:
            return found[0]
        result = str(len(value)) if length else _operated(value, operation)
        return found[0] if result is None else result

    return _PLACEHOLDER.sub(one, text)


def _operated(value: str, operation: str) -> str | None:
    cases = {
        "": value,
        "^^": value.upper(),
        ",,": value.lower(),
        "^": value[:1].upper() + value[1:],
        ",": value[:1].lower() + value[1:],
    }
    if operation in cases:
        return cases[operation]
    if found := re.fullmatch(r":(\d+)(?::(\d+))?", operation):
        return value[int(found[1]) :][: int(found[2]) if found[2] else None]
    if found := re.fullmatch(r"(//?)([^/]+)/(.*)", operation):
        return value.replace(found[2], found[3], -1 if found[1] == "//" else 1)
    if found := re.fullmatch(r"(##?|%%?)(.+)", operation):
        sign, glob = found.groups()
        cuts = [(value[:n], value[n:]) for n in range(len(value) + 1)]
        cuts = cuts if sign[0] == "#" else [(tail, head) for head, tail in reversed(cuts)]
        rests = [rest for cut, rest in cuts if fnmatchcase(cut, glob)] or [value]
        return rests[0] if len(sign) == 1 else rests[-1]
    return None
