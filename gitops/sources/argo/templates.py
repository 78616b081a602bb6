"""Fills in an ApplicationSet's template, in either of Argo CD's two template languages."""

import json
import re
from collections.abc import Mapping
from typing import Any

from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.render.chart import Chart
from gitops.render.helm import Helm, HelmError, Target
from gitops.sources.provenance.placeholders import over_strings
from gitops.sources.provenance.resources import as_json

Parameters = dict[str, Any]

_TAG = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_FIELD = re.compile(r"\{\{\s*((?:\.\w+)+)\s*\}\}")
_NORMALIZE = re.compile(r"\|\s*normalize\b")
_NOT_IN_NAME, _LONGEST_NAME = "[^-a-z0-9.]", 253
# Helm has the same Go templates and Sprig functions, and like Argo CD no access to the machine.
_EVALUATOR = Chart(
    {
        "Chart.yaml": b"{apiVersion: v2, name: template, version: 1.0.0}",
        "templates/_normalize.tpl": (
            f'{{{{ define "normalize" }}}}{{{{ regexReplaceAll "{_NOT_IN_NAME}" (lower .) "-" '
            f'| trunc {_LONGEST_NAME} | trimAll "-." }}}}{{{{ end }}}}'
        ).encode(),
        "templates/filled.yaml": (
            b"{{- $filled := list }}{{- $given := fromJson .Values.parameters }}"
            b'{{- $_ := set $given "Template" .Template }}'
            b"{{- range .Values.texts }}{{- $filled = append $filled (tpl . $given) }}{{- end }}"
            b"\nfilled: {{ toJson $filled }}\n"
        ),
    },
    "template",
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
        texts = [_NORMALIZE.sub('| include "normalize"', text) for text in texts]
        values = as_json({"texts": texts, "parameters": json.dumps(parameters)})
        try:
            printed = self._helm.template(_EVALUATOR, Target("template", "default"), [values])
        except HelmError as error:
            cause = error.message.rpartition(": ")[2].rstrip(".")
            message = f"its template cannot be filled in: {cause}. Mend it, or do without that."
            raise InputError(message) from None
        return list(json.loads(printed.partition("\nfilled: ")[2]))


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
        return value if isinstance(value, str) else found[0]

    return None if "{{" in (result := _FIELD.sub(field, text)) else result
