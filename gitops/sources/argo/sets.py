"""The Applications that an ApplicationSet makes. An edit of one is an edit of their template."""

from typing import Any

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.sources.argo.generators import Generators, kind_of
from gitops.sources.argo.templates import Parameters, Templates
from gitops.sources.context import SourceContext
from gitops.sources.helm.values import merged
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Resource
from gitops.yamledit.documents import parse_text

_TEMPLATE = ("spec", "template")


class ApplicationSet(Build):
    """The Applications that one ApplicationSet generates."""

    def __init__(self, ref: ResourceRef, context: SourceContext) -> None:
        super().__init__(ref.key, ref.original.place(), ref)
        self._ref, self._context = ref, context

    def load(self, tree: Tree) -> Contents:
        obj = self._ref.resolve(tree)
        templates = Templates(self._context.renderer.helm, go=obj.get("spec", "goTemplate") is True)
        generators = Generators(self._context, tree, templates)
        origins, made = tuple(obj.origins_at(*_TEMPLATE)), []
        head = {"apiVersion": obj.text("apiVersion"), "kind": "Application"}
        for at in obj.each("spec", "generators"):
            own = obj.mapping(*at, kind_of(obj, at), "template")
            template = merged(obj.mapping(*_TEMPLATE), _filled_in(own))
            for parameters in generators.parameters(obj, at):
                body = _application(obj, template, parameters, templates)
                body = merged(body, {"metadata": {"namespace": obj.namespace}})
                made.append(Resource(head | body, origins, obj.files))
        return Contents(made)


def _application(
    obj: Resource, template: dict[str, Any], parameters: Parameters, templates: Templates
) -> dict[str, Any]:
    try:
        body, patch = templates.filled([template, obj.text("spec", "templatePatch")], parameters)
        patch = parse_text(patch, "")[0].value
    except InputError as error:
        raise InputError(f"{obj}: {error.message}", obj.place(*_TEMPLATE)) from None
    return merged(body, patch if isinstance(patch, dict) else {})


def _filled_in(template: dict[str, Any]) -> dict[str, Any]:
    """A generator's template must spell out some empty fields, and those override nothing."""
    pairs = ((k, _filled_in(v) if isinstance(v, dict) else v) for k, v in template.items())
    return {key: value for key, value in pairs if value}
