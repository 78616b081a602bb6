"""The Applications that an ApplicationSet makes. An edit of one is an edit of their template."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gitops.config.settings import supplied
from gitops.files.tree import Tree
from gitops.model.edits import INSIDE, KeyPath, dig, placed
from gitops.model.errors import InputError
from gitops.sources.argo.generators import Generators, kinds_of
from gitops.sources.argo.overrides import fields_of, origins_of, patched
from gitops.sources.argo.templates import Parameters, Templates
from gitops.sources.context import SourceContext
from gitops.sources.helm.variants import Variant
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import NOT_YAML, Origin, Resource
from gitops.yamledit.documents import Unwritten, parse_text

_TEMPLATE = ("spec", "template")
_PATCH = ("spec", "templatePatch")
_BELOW_VALUES_OBJECT = re.compile(r"""\b(valueFiles|values)["']?:""")
_MAYBE_VALUES_OBJECT = re.compile(r"(?s)\{\{-?\s*(if|range|with)\b.*valuesObject")


class ApplicationSet(Build):
    """The Applications that one ApplicationSet generates."""

    def __init__(
        self, ref: ResourceRef, context: SourceContext, secrets: Sequence[ResourceRef]
    ) -> None:
        """`secrets` are the cluster Secrets that it selects from."""
        super().__init__(ref.key, ref.original.place(), ref)
        self._ref, self._context, self._secrets = ref, context, secrets
        self.name, self.patch = ref.original.name, ref.original.text(*_PATCH)
        self.supplied = bool([*secrets, *supplied(context.config.application_sets, self.name)])
        """Whether the config or git answers for its live generators."""

    @cached_property
    def other_values(self) -> Variant | None:
        """Values that only some Applications get, which a new list could override or clash with."""
        obj = self._ref.original
        owns = ((*at, kind, "template") for at, kind in _generators(obj))
        for at in (_PATCH, *owns):
            text = str(obj.get(*at))
            if _BELOW_VALUES_OBJECT.search(text) or _MAYBE_VALUES_OBJECT.search(text):
                name = "the templatePatch" if at is _PATCH else "a generator's template"
                return Variant(f"the values of {name}", obj.place(*at))
        return None

    def load(self, tree: Tree) -> Contents:
        obj = self._ref.resolve(tree)
        templates = Templates(self._context.renderer.helm, go=obj.get("spec", "goTemplate") is True)
        generators = Generators(self._context, tree, templates, self._secrets)
        made = []
        for at, kind in _generators(obj):
            template = _template(obj, (*at, kind, "template"))
            for parameters in generators.of_kind(obj, at, kind, {}):
                try:
                    made.append(_application(obj, template, parameters, templates))
                except InputError as error:
                    raise InputError(f"{obj}: {error.message}", obj.place(*_TEMPLATE)) from None
        return Contents(made)


def _generators(obj: Resource) -> Iterator[tuple[KeyPath, str]]:
    return ((at, kind) for at in obj.each("spec", "generators") for kind in kinds_of(obj, at))


def _template(obj: Resource, own: KeyPath) -> Resource:
    """A generator's template must spell out some empty fields, and those override nothing."""
    body, origins = obj.mapping(*_TEMPLATE), obj.origins_at(*_TEMPLATE)
    for path, value in fields_of(obj.mapping(*own)):
        if value:
            body = placed(body, path, value)
            origins.append(replace(obj.setter(*own, *path), mount=path, merges=False))
    return Resource(body, tuple(origins), obj.files)


def _application(
    obj: Resource, template: Resource, parameters: Parameters, templates: Templates
) -> Resource:
    body, text = templates.filled([template.body, obj.text(*_PATCH)], parameters)
    patch = parse_text(text, "")[0].value or {}
    if not isinstance(patch, dict):
        raise InputError("its templatePatch must be a mapping, as an Application is.")

    _refuse_clash(body, patch)

    def written(path: KeyPath) -> Origin:
        origin = obj.setter(*_PATCH, INSIDE, *path)
        if origin.read_only is NOT_YAML or not origin.document.has(origin.path):
            return Origin(Unwritten(obj.place(*_PATCH), patch), path, read_only=NOT_YAML)
        return origin

    made = patched(_without_nulls(body) if parameters else body, patch)
    made = placed(made, ("spec", "project"), template.with_body(body).get("spec", "project"))
    made = placed(made, ("metadata", "namespace"), obj.namespace)
    head = {"apiVersion": obj.text("apiVersion"), "kind": "Application"}
    return Resource(made | head, (*template.origins, *origins_of(patch, written)), obj.files)


def _refuse_clash(body: dict[str, Any], patch: dict[str, Any]) -> None:
    """Argo CD's patching has no schema for values, so it fails where it would have to merge."""
    for path, values in fields_of(patch):
        for key, value in values.items() if isinstance(values, dict) else ():
            if isinstance(value, dict | list) and type(dig(body, (*path, key))) is type(value):
                raise InputError(
                    f"both its template and its templatePatch set {key} in valuesObject, which "
                    "Argo CD cannot merge. Keep it in one of them."
                )


def _without_nulls(node: Any) -> Any:
    """So a null in `valuesObject` removes none of the chart's values, as it would elsewhere."""
    if isinstance(node, dict):
        return {key: _without_nulls(child) for key, child in node.items() if child is not None}
    return [*map(_without_nulls, node)] if isinstance(node, list) else node
