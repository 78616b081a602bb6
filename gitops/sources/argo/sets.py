"""The Applications that an ApplicationSet makes. An edit of one is an edit of their template."""

from typing import Any

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.sources.argo.generators import Generators, kind_of
from gitops.sources.argo.templates import Parameters, Templates
from gitops.sources.context import Surroundings
from gitops.sources.helm.values import merged
from gitops.sources.provenance.builds import Bundle, Contents, Handle
from gitops.sources.provenance.resources import Item
from gitops.yamledit.documents import parse_text

_TEMPLATE = ("spec", "template")


class ApplicationSet(Bundle):
    def __init__(self, handle: Handle, around: Surroundings) -> None:
        super().__init__(handle.key, handle.first.place(), handle)
        self._handle, self._around = handle, around

    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        item = self._handle.item(tree, inputs)
        templates = Templates(self._around.renderer.helm, go=item.get("spec", "goTemplate") is True)
        generators = Generators(self._around, tree, inputs, templates)
        parts, made = tuple(item.parts_at(*_TEMPLATE)), []
        head = {"apiVersion": item.text("apiVersion"), "kind": "Application"}
        for at in item.each("spec", "generators"):
            own = item.mapping(*at, kind_of(item, at), "template")
            template = merged(item.mapping(*_TEMPLATE), _filled_in(own))
            for parameters in generators.parameters(item, at):
                body = _application(item, template, parameters, templates)
                body = merged(body, {"metadata": {"namespace": item.namespace}})
                made.append(Item(head | body, parts, item.inputs))
        return Contents(made)


def _application(
    item: Item, template: dict[str, Any], parameters: Parameters, templates: Templates
) -> dict[str, Any]:
    try:
        body, patch = templates.filled([template, item.text("spec", "templatePatch")], parameters)
        patch = parse_text(patch, "")[0].value
    except InputError as error:
        raise InputError(f"{item}: {error.message}", item.place(*_TEMPLATE)) from None
    return merged(body, patch if isinstance(patch, dict) else {})


def _filled_in(template: dict[str, Any]) -> dict[str, Any]:
    """A generator's template must spell out some empty fields, and those override nothing."""
    pairs = ((k, _filled_in(v) if isinstance(v, dict) else v) for k, v in template.items())
    return {key: value for key, value in pairs if value}
