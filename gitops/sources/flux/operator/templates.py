"""Fills in a ResourceSet's `<< >>` templates, by putting them in words that Helm's engine knows."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Final

import yaml

from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.render.helm import HelmError
from gitops.render.renderer import Renderer
from gitops.render.templates import evaluated, expression

Inputs = Mapping[str, Any]

_STRING = r'"(?:\\.|[^"\\])*"|`[^`]*`'
ACTION: Final = re.compile(rf"<<((?s:-?\s*/\*.*?\*/\s*-?)|(?:{_STRING}|[^\"`])*?)>>")
_FIELD = re.compile(r"<<\s*inputs((?:\.\w+)+)\s*>>")
_WORD = re.compile(rf"{_STRING}|(?<![\w.$])(?:(inputs)((?:\.\w+)*)|slugify|mustToYaml)\b")
_TYPED_IN_GO = re.compile(r"(?i)[yn]|[-+.\d][-+.\w]*")
_FUNCTIONS = {"slugify": 'include "slugify"', "mustToYaml": "toYaml"}
_SLUGIFY = (
    '{{ define "slugify" }}'
    '{{ $words := lower . | replace "&" "and" | replace "@" "at" | replace "\'" "" }}'
    '{{ $slug := regexReplaceAll "[^a-z0-9_]+" $words "-" | trimAll "-_" }}'
    '{{ regexFind "^.{0,63}(-|$)" $slug | trimSuffix "-" | default (trunc 63 $slug) }}{{ end }}'
)


class _GoDumper(yaml.SafeDumper):
    """A dumper that quotes as the operator's does, since that decides the type of a result."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else '"' if _TYPED_IN_GO.fullmatch(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_GoDumper.add_representer(str, _GoDumper.represent_str)


def as_template(resource: Any) -> str:
    """The operator prints an item of `resources` as YAML, and fills in that text."""
    if isinstance(resource, str):
        return resource
    return yaml.dump(resource, Dumper=_GoDumper, width=2**31, allow_unicode=True)


def filled(renderer: Renderer, jobs: Sequence[tuple[str, Inputs]]) -> list[str]:
    """Each template with its inputs. Helm runs once, and not at all if they only name strings."""
    plain = [_plainly(*job) for job in jobs]
    hard = [_for_helm(*job) for job, text in zip(jobs, plain, strict=True) if text is None]
    printed = iter(_evaluated(renderer, hard) if hard else ())
    return [next(printed) if text is None else text for text in plain]


def _evaluated(renderer: Renderer, texts: list[str]) -> list[str]:
    try:
        return evaluated(renderer.helm, texts, helpers={"slugify": _SLUGIFY})
    except HelmError as error:
        cause = error.message.rpartition(": ")[2].strip().rstrip(".")
        raise InputError(f"its template cannot be filled in: {cause}. Mend it.") from None


def outlined(template: str, inputs: Inputs) -> str:
    """With no program: a line that is one action goes, and an action that is no field is a glob."""
    lines = (line for line in template.splitlines() if not ACTION.fullmatch(line.strip()))
    return ACTION.sub(lambda action: _plainly(action[0], inputs) or "${any}", "\n".join(lines))


def _plainly(template: str, inputs: Inputs) -> str | None:
    def value(field: re.Match[str]) -> Any:
        return dig(inputs, tuple(field[1].split(".")[1:]))

    texts = all(isinstance(value(field), str) for field in _FIELD.finditer(template))
    return _FIELD.sub(value, template) if texts and "<<" not in _FIELD.sub("", template) else None


def _for_helm(template: str, inputs: Inputs) -> str:
    pieces = ACTION.split(template)
    if any("<<" in text for text in pieces[::2]):
        raise InputError("its template has a << that no >> closes. Mend it.")
    pieces[::2] = (text.replace("{", '{{ "{" }}') for text in pieces[::2])
    pieces[1::2] = ("{{" + _WORD.sub(_translated, action) + "}}" for action in pieces[1::2])
    return f"{{{{ $inputs := {expression(dict(inputs))} }}}}{''.join(pieces)}"


def _translated(word: re.Match[str]) -> str:
    """The operator fails on a key that is missing, where Helm would go on with nothing."""
    if not word[1]:
        return _FUNCTIONS.get(word[0], word[0])
    checks, path = [], "inputs"
    for key in word[2].split(".")[1:]:
        checks.append(f'(or (hasKey ${path} "{key}") (fail "{path}.{key} has no value"))')
        path += f".{key}"
    return f"(and {' '.join(checks)} ${path})" if checks else "$inputs"
