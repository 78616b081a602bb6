"""Rewrites a helmfile's template for Helm, which lacks some functions and lets a chart add none.

Each call, field and condition becomes an `include` of a helper from `functions`. A helper can only
print, so it leaves its result in a mapping, from which the caller takes it.
"""

import re
from collections import deque
from typing import Final, NamedTuple

from gitops.model.errors import InputError, Place
from gitops.render.templates import expression
from gitops.sources.helmfile.templates.functions import NATIVE

_BOX: Final = "$poolsync"
_STRING = r""""(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])+'"""
_ACTION = re.compile(
    rf"(?s)(\{{\{{(?:-\s)?)(\s*/\*.*?\*/\s*?|(?:{_STRING}|[^\"`'])*?)((?:\s-)?\}}\}})"
)
_TOKEN = re.compile(rf"{_STRING}|\)(?:\.\w+)*|[(|]|[^\s()|]+")
_OPENING = re.compile(
    r"\s*((?:else\s+)?(?:(if|with|range)\b|(?:template|block)\s+\S+)?)"
    r"\s*(\$\w*\s*(?:,\s*\$\w*\s*)?:?=)?"
)
_BARE = re.compile(r"\s*(?:/\*|(?:else|end|break|continue)\s*$|define\s)")
_CHAIN = re.compile(r"(\$\w*|)((?:\.[^\W\d]\w*)+)")
_FUNCTION = re.compile(r"(?!(?:true|false|nil)$)[A-Za-z]\w*")


class Call(NamedTuple):
    """One use of a function in a template."""

    function: str
    arguments: int
    place: Place


class Translation:
    """Some templates in Helm's dialect, and the helpers that they call."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        """A helper is given the index of its call."""
        self._place = Place("")

    def of(self, text: str, start: Place) -> str:
        def action(found: re.Match[str]) -> str:
            opening, code, closing = found.groups()
            self._place = Place(start.file, (start.line or 1) + text.count("\n", 0, found.start()))
            translated = code if _BARE.match(code) else self._statement(code)
            lines = "\n" * (code.count("\n") - translated.count("\n"))
            if re.match(r"\s*(define|block)\s", code):  # A definition sees no outer variable.
                lines += f"}}}}{{{{ {_BOX} := dict"
            return f"{opening}{translated}{lines}{closing}"

        return f"{{{{ {_BOX} := dict }}}}{_ACTION.sub(action, text)}"

    def _statement(self, code: str) -> str:
        opening = _OPENING.match(code)
        assert opening  # All of it is optional.
        tokens = deque(_TOKEN.findall(code, opening.end()))
        value = self._pipeline(tokens) if tokens else ""
        if tokens:
            raise InputError("this template has a `)` too many. Remove it.", self._place)
        if keyword := opening[2]:
            value = self._call("range" if keyword == "range" else "if", [value])
        return f"{opening[0]} {value}"

    def _pipeline(self, tokens: deque[str]) -> str:
        value = self._command(tokens, [])
        while tokens and tokens[0] == "|":
            tokens.popleft()
            value = self._command(tokens, [value])
        return value

    def _command(self, tokens: deque[str], piped: list[str]) -> str:
        function = tokens.popleft() if tokens and _FUNCTION.fullmatch(tokens[0]) else None
        operands = []
        while tokens and tokens[0][0] not in "|)":
            operands.append(self._operand(tokens))
        operands += piped
        if function:
            return self._call(function, operands)
        return operands[0] if len(operands) == 1 else f"({' '.join(operands)})"

    def _operand(self, tokens: deque[str]) -> str:
        token = tokens.popleft()
        if token == "(":
            value = self._pipeline(tokens)
            if not tokens:
                raise InputError("this template lacks a `)`. Add it.", self._place)
            return self._fields(value, tokens.popleft()[1:])
        if chain := _CHAIN.fullmatch(token):
            return self._fields(chain[1] or ".", chain[2])
        return self._call(token, []) if _FUNCTION.fullmatch(token) else token

    def _fields(self, value: str, chain: str) -> str:
        return self._call("field", [expression(chain[1:]), value]) if chain else value

    def _call(self, function: str, operands: list[str]) -> str:
        if function in NATIVE:
            return f"({' '.join([function, *operands])})"
        if function in ("and", "or") and operands:  # They stop at the operand that settles them.
            first, *rest = operands
            if function == "or" or not rest:
                return f"(or {' '.join(operands)})"
            unknown = f'include "mark" (list {_BOX} {first})'
            return f"(or ({unknown}) (and {_BOX}.result {self._call('and', rest)}))"
        self.calls.append(Call(function, len(operands), self._place))
        arguments = " ".join([_BOX, str(len(self.calls) - 1), *operands])
        helper = f'include "{function}/{len(operands)}" (list {arguments})'
        return f"(last (list ({helper}) {_BOX}.result))"
