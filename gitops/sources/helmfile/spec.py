"""An entry under `releases`, with the templates filled in that helmfile runs for each release."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Final

from gitops.model.edits import KeyPath, dig
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.sources.helmfile.environments import Environment
from gitops.sources.helmfile.templates.documents import PRINTED_BY_TEMPLATE
from gitops.sources.helmfile.templates.unknowns import MARK, either, is_unknown
from gitops.sources.locations import Location
from gitops.sources.provenance.placeholders import over_strings
from gitops.sources.provenance.resources import Resource

_OWN_FIELDS: Final = {"Name": "name", "Namespace": "namespace", "Chart": "chart"} | {
    "ChartVersion": "version",
    "KubeContext": "kubeContext",
}
_TEMPLATED: Final = (
    *("name", "namespace", "chart", "version", "labels", "values", "secrets"),
    *("installedTemplate", "conditionTemplate", "valuesTemplate", "setTemplate"),
)
_MOST_ROUNDS: Final = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class ReleaseSpec(Resource):
    """A release with all its fields, and the environment that its templates see."""

    environment: Environment
    folder: str
    """Where its paths start."""
    forced: dict[str, Any]
    """The namespace and chart that its helmfile sets for all releases."""
    written: dict[str, Any] = field(default_factory=dict)
    """Its fields before their own templates were filled in."""

    @property
    def is_wanted(self) -> bool:
        """One that may be installed is judged."""
        return self.get("installed") is not False

    def is_printed(self, at: KeyPath) -> bool:
        """Whether a template of the helmfile made some of this."""
        origin = self.setter(*at)
        may_be = origin.document.file.endswith(".gotmpl") or "{{" in str(origin.value)
        return (may_be and origin.value != self.get(*at)) or origin.read_only is PRINTED_BY_TEMPLATE

    def template_data(self, fields: dict[str, Any] | None = None) -> dict[str, Any]:
        """What a template sees of the release, besides the environment."""
        fields = fields or self.body
        release: dict[str, Any] = {k: as_text(fields.get(key)) for k, key in _OWN_FIELDS.items()}
        release["Labels"] = {key: as_text(value) for key, value in fields["labels"].items()}
        forced = {key.title(): self.forced.get(key, "") for key in ("namespace", "chart")}
        return {"Release": release, "KubeContext": "", **forced}

    def filled_in(self, folder: Location) -> dict[str, Any]:
        """Its fields. They may refer to one another, so it goes on until they stay the same."""
        texts = dict(self._templates())
        starts = [(text, self.place(*at)) for text, at in texts.items()]
        fields = self.body
        for _ in range(_MOST_ROUNDS):
            data = self.template_data(fields)
            outcomes = self.environment.scope(folder, **data).outcomes(starts)
            printed = (reduce(either, one).strip() for one in zip(*outcomes, strict=True))
            fields = self._with(dict(zip(texts, printed, strict=True)))
            if self.template_data(fields) == data:
                return fields | {"installed": self._installed(fields)}
        raise InputError("this release's templates refer to one another. Write one of them out.")

    def _templates(self) -> Iterator[tuple[str, KeyPath]]:
        for key in _TEMPLATED:
            texts: list[str] = []
            over_strings(self._without_inline(key), texts.append)
            yield from ((text, (key,)) for text in texts if "{{" in text)

    def _without_inline(self, key: str) -> Any:
        """Inline `values` go to the chart as they are."""
        if key not in ("values", "secrets"):
            return self.get(key)
        return [item for item in self.sequence(key) if not isinstance(item, dict)]

    def _with(self, printed: dict[str, str]) -> dict[str, Any]:
        def filled(key: str, value: Any) -> Any:
            if key in ("values", "secrets") and isinstance(value, list):
                return [printed.get(one, one) if isinstance(one, str) else one for one in value]
            return over_strings(value, lambda text: printed.get(text, text))

        return self.body | {k: filled(k, v) for k, v in self.body.items() if k in _TEMPLATED}

    def _installed(self, fields: dict[str, Any]) -> bool | str:
        """By `installed` and `condition` together."""
        installed = fields.get("installedTemplate", fields.get("installed", True))
        condition = as_text(fields.get("conditionTemplate", fields.get("condition"))) or "true"
        enabled: Any = condition
        if not is_unknown(condition) and condition.lower() not in ("true", "false"):
            *above, last = condition.split(".")
            holder = dig(self.environment.state_values, tuple(above))
            if last != "enabled" or not (isinstance(holder, dict) or is_unknown(holder)):
                raise InputError(
                    f"the environment {self.environment.name} has no {condition}. In "
                    "poolsync.yaml, name another under helmfile.environment, or give the value "
                    "under helmfile.values.",
                    self.place("condition"),
                )
            enabled = holder.get(last, holder.get(MARK)) if isinstance(holder, dict) else MARK
            enabled = enabled if is_unknown(enabled) else enabled is True
        if any(as_text(one).lower() in ("false", "") for one in (installed, enabled)):
            return False
        return MARK if is_unknown((installed, enabled)) else True
