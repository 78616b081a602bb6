"""Fills in other tools' Go templates. Helm has the same language, and no access to the machine."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Final
from weakref import WeakKeyDictionary

from gitops.render.chart import Chart
from gitops.render.helm import Helm, HelmBreakdownError, HelmError, Target

FILE: Final = "template/templates/_"
"""With a text's index or a helper's name after it, what Helm calls that template."""

# Helm would drop "<no value>" from what `tpl` gives, so each text is a file to include.
_PRINTER = """\
{{- $filled := list }}{{- range until %d }}
{{- $filled = append $filled (include (print "%s" .) (%s)) }}{{- end }}
filled: {{ toJson $filled }}
"""
_ANSWERS: "WeakKeyDictionary[Helm, dict[str, list[str] | str]]" = WeakKeyDictionary()
"""What each chart printed or failed with. It may quote a secret, so it lasts only for the plan."""


def evaluated(
    helm: Helm,
    texts: Sequence[str],
    data: str = "dict",
    helpers: Mapping[str, str] | None = None,
) -> list[str]:
    """What each text prints, in one run. `data` is an expression for the dot.

    Raises `HelmError`, whose message may quote the data.
    """
    files = {"Chart.yaml": "{apiVersion: v2, name: template, version: 1.0.0}"}
    files["templates/filled.yaml"] = _PRINTER % (len(texts), FILE, data)
    named = (*enumerate(texts), *(helpers or {}).items())
    files |= {f"templates/_{name}": text for name, text in named}
    chart = Chart({name: text.encode(errors="replace") for name, text in files.items()}, "")

    answers = _ANSWERS.setdefault(helm, {})
    if chart.digest not in answers:
        try:
            printed = helm.template(chart, Target("template", "default"), [])
            answers[chart.digest] = json.loads(printed.partition("\nfilled: ")[2])
        except HelmBreakdownError:
            raise
        except HelmError as error:
            answers[chart.digest] = error.message
    answer = answers[chart.digest]
    if isinstance(answer, str):
        raise HelmError(answer)
    return list(answer)


def expression(value: Any) -> str:
    """Plain data as an operand. Through JSON, every integer would become a float."""
    if isinstance(value, dict):
        value, function = [part for pair in value.items() for part in pair], "dict"
    elif isinstance(value, list | tuple):
        function = "list"
    elif value is None:
        return "nil"
    else:
        fits = isinstance(value, int | float) and abs(value) < 2**63
        return json.dumps(value if fits else str(value), ensure_ascii=False)
    return f"({' '.join([function, *map(expression, value)])})"
