"""Fills in an ApplicationSet's template, in either of Argo CD's two template languages."""

import json
import re
from collections.abc import Mapping
from typing import Any, Final

from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.render.helm import Helm, HelmError
from gitops.render.templates import FILE, evaluated, expression
from gitops.sources.provenance.placeholders import over_strings

Parameters = dict[str, Any]

_NO_VALUE = "<no value>"
UNFILLED: Final = rf"\{{\{{.*\}}\}}|{_NO_VALUE}"
"""What each language leaves of a parameter that has no value."""

_TAG = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_FIELD = re.compile(r"\{\{\s*((?:\.\w+)+)\s*\}\}")
_STRING = r'"(?:\\.|[^"\\])*"|`[^`]*`'
_ACTION = re.compile(rf"\{{\{{(?:{_STRING}|[^\"`])*?\}}\}}")
_CALL = re.compile(rf"{_STRING}|(?<![\w.$])(normalize|slugify(?:\s+(\d+)(?:\s+(true|false))?)?)\b")
_CHAIN = re.compile(rf"{_STRING}|(?<![\w)$.])((?:\$\w*)?(?:\.[A-Za-z_]\w*){{2,}})")
_NOT_IN_NAME, _LONGEST_NAME, _LONGEST_SLUG = "[^-a-z0-9.]", 253, 50
_NORMALIZED = (
    f'regexReplaceAll "{_NOT_IN_NAME}" (lower .) "-" | trunc {_LONGEST_NAME} | trimAll "-."'
)


class Templates:
    """The template language of one ApplicationSet: Go's, or the older one."""

    def __init__(self, helm: Helm, *, go: bool) -> None:
        self._helm = helm
        self.go = go

    def filled(self, node: Any, parameters: Parameters) -> Any:
        if not self.go:
            flat = flattened(parameters)
            return over_strings(node, lambda text: _TAG.sub(lambda m: flat.get(m[1], m[0]), text))
        texts: dict[str, str | None] = {}
        over_strings(node, lambda text: texts.setdefault(text, _plainly(text, parameters)))
        if hard := [text for text, result in texts.items() if result is None]:
            texts |= zip(hard, self._evaluated(hard, parameters), strict=True)
        return over_strings(node, texts.__getitem__)

    def _evaluated(self, texts: list[str], parameters: Parameters) -> list[str]:
        helpers = {}

        def included(call: re.Match[str]) -> str:
            if not call[1]:
                return call[0]
            name = "-".join(call[1].split())
            helpers[name] = _function(*call.groups())
            return f'include "{FILE}{name}"'

        def for_helm(action: re.Match[str]) -> str:
            return _CALL.sub(included, _CHAIN.sub(_forgiving, action[0]))

        texts = [_ACTION.sub(for_helm, text) for text in texts]
        data = f"fromJson {expression(json.dumps(parameters))}"
        try:
            return evaluated(self._helm, texts, data, helpers)
        except HelmError as error:
            cause = error.message.rpartition(": ")[2].strip().rstrip(".")
            message = f"its template cannot be filled in: {cause}. Mend it, or do without that."
            raise InputError(message) from None


def _forgiving(chain: re.Match[str]) -> str:
    """Argo CD gives nothing for `.a.b` where there is no `a`. Helm does so only for `(.a).b`."""
    if not chain[1]:
        return chain[0]
    start, first, *others = chain[1].split(".")
    return "(" * len(others) + f"{start}.{first}" + "".join(f").{name}" for name in others)


def _function(call: str, length: str | None, smart: str | None) -> str:
    """One of Argo CD's own functions, as a template of its last argument."""
    if call == "normalize":
        return f"{{{{ {_NORMALIZED} }}}}"
    most = int(length or _LONGEST_SLUG)
    cut = f" | trunc {most}" if smart == "false" else ""
    slug = f'regexReplaceAll "[-.]+" ({_NORMALIZED}{cut}) "-" | trimAll "-"'
    if cut or not most:
        return f"{{{{ {slug} }}}}"
    words = f'regexFind "^.{{0,{min(most, _LONGEST_NAME)}}}(-|$)" $slug | trimSuffix "-"'
    return f"{{{{ $slug := {slug} }}}}{{{{ {words} | default (trunc {most} $slug) }}}}"


def left_open(template: str, filled: str) -> list[str]:
    """The placeholders of a short text that had no value when it was filled in."""
    if not re.search(UNFILLED, filled):
        return []
    tags = [found[0] for found in _TAG.finditer(template)]
    pieces = re.fullmatch("(.*?)".join(map(re.escape, _TAG.split(template)[::2])), filled)
    given = zip(tags, pieces.groups(), strict=True) if pieces else ()
    return [tag for tag, text in given if re.search(UNFILLED, text)] or tags or [filled]


def normalized(name: str) -> str:
    """Argo CD's `normalize`, which also makes the parameters that end in `Normalized`."""
    return re.sub(_NOT_IN_NAME, "-", name.lower())[:_LONGEST_NAME].strip("-.")


def flattened(node: Any, prefix: str = "") -> dict[str, str]:
    """Nested parameters under the dotted names that the older language knows them by."""
    if not isinstance(node, Mapping | list):
        return {prefix: as_text(node)}
    pairs = node.items() if isinstance(node, Mapping) else enumerate(node)
    nested = (flattened(child, f"{prefix}.{key}" if prefix else str(key)) for key, child in pairs)
    return {name: text for flat in nested for name, text in flat.items()}


def _plainly(text: str, parameters: Parameters) -> str | None:
    """Most templates only name fields, and need no program."""

    def field(found: re.Match[str]) -> str:
        value = dig(parameters, tuple(found[1].split(".")[1:]))
        return _NO_VALUE if value is None else value if isinstance(value, str) else found[0]

    return None if "{{" in (result := _FIELD.sub(field, text)) else result
