"""Fills `${VAR}` into objects, as Flux does after a build. One that has no value stays as text."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Final

from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.sources.provenance.envsubst import Lookup, Placeholder, expanded
from gitops.sources.provenance.resources import Resource
from gitops.yamledit.documents import parse_text

GUESS: Final = re.compile(r"(?i)poolsync-guess-(\w+)")
"""What stands for a guessed value in a resource's `guesses`. It names the variable."""

_OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"
_NEEDS_QUOTES = re.compile(r"""^[,\[\]{}#&*!|>'"%@`\s]|^[-?](\s|$)|^---|:(\s|$)| #|[\n\t]|\s$""")
_SCHEDULING = re.compile(r"(?i)(tolerations?|node_?(selector|affinity|name)|runtimeclassname)\b")


@dataclass(slots=True)
class Variables:
    """What git tells of a Flux Kustomization's variables."""

    values: dict[str, str] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)
    """Those that a source sets which cannot be read, or whose value is itself a guess."""
    incomplete: bool = False
    """Whether a source that cannot be read may set others."""

    def value(self, placeholder: Placeholder) -> str | None:
        """Flux empties an unset variable or fails, by its version. So only a default is taken."""
        return self.values.get(placeholder.name, "" if placeholder.has_default else None)

    def is_guess(self, placeholder: Placeholder) -> bool:
        name = placeholder.name
        unsure = name in self.guessed or (self.incomplete and name not in self.values)
        return unsure and self.value(placeholder) is not None

    def marked(self, placeholder: Placeholder) -> str | None:
        guess = self.is_guess(placeholder)
        return f"poolsync-guess-{placeholder.name}" if guess else self.value(placeholder)


def substituted(obj: Resource, variables: Variables) -> Resource:
    """A guess will do, except where it would decide scheduling."""
    if any(obj.get("metadata", at, _OPT_OUT) == "disabled" for at in ("labels", "annotations")):
        return obj
    if not (variables.guessed or variables.incomplete):
        return obj.with_body(over_strings(obj.body, lambda text: _filled(text, variables.value)))
    decisive = "\n".join(deciding(obj.body))

    def careful(placeholder: Placeholder) -> str | None:
        spelled = json.dumps(placeholder.text, ensure_ascii=False)[1:-1]
        held = spelled in decisive and variables.is_guess(placeholder)
        return None if held else variables.value(placeholder)

    body = over_strings(obj.body, lambda text: _filled(text, careful))
    marked = over_strings(obj.body, lambda text: _filled(text, variables.marked))
    return replace(obj, body=body, guesses=None if marked == body else marked)


def with_known(obj: Resource, variables: Mapping[str, str]) -> Resource:
    """For files that some other tool fills in, whose defaults and escapes are not Flux's."""

    def value(placeholder: Placeholder) -> str | None:
        return None if placeholder.operator == ":+" else variables.get(placeholder.name)

    if not variables:
        return obj
    return obj.with_body(over_strings(obj.body, lambda text: _filled(text, value, unescape=False)))


def over_strings(node: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(node, dict):
        return {as_text(change(key)): over_strings(child, change) for key, child in node.items()}
    if isinstance(node, list):
        return [over_strings(child, change) for child in node]
    return change(node) if isinstance(node, str) else node


def _filled(text: str, lookup: Lookup, *, unescape: bool = True) -> Any:
    """Flux fills in the YAML that kustomize printed, which has no quotes that it can do without."""
    if "$" not in text or (filled := expanded(text, lookup, unescape=unescape)) == text:
        return text
    if _NEEDS_QUOTES.search(text):
        return filled
    try:
        return parse_text(f"value: {filled}", "")[0].get(("value",))
    except InputError:
        return filled


def deciding(node: Any) -> Iterator[str]:
    """The text of all that decides scheduling, also in patches and values that are strings."""
    if isinstance(node, str) and "${" in node and _SCHEDULING.search(node):
        with contextlib.suppress(InputError):
            inner = (document.value for document in parse_text(node, ""))
            yield from deciding([value for value in inner if not isinstance(value, str)])
    elif isinstance(node, list):
        for child in node:
            yield from deciding(child)
    elif isinstance(node, dict):
        for key, child in node.items():
            name = str(node.get("path")) if key == "value" and "op" in node else key
            if _SCHEDULING.search(name):
                yield json.dumps(child, ensure_ascii=False)
            else:
                yield from deciding(child)
