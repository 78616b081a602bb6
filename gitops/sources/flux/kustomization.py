"""The folder that a Flux Kustomization deploys, with its patches and variables."""

from dataclasses import replace

from gitops.files.tree import Kind, Tree
from gitops.model.errors import InputError
from gitops.model.taints import as_text
from gitops.sources.context import Surroundings, refuse_placeholder
from gitops.sources.flux.source_refs import BOOTSTRAP, Origins, referred
from gitops.sources.helm.stack import secret_text
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import Folder, Recipe
from gitops.sources.provenance.builds import Directory, Handle
from gitops.sources.provenance.placeholders import substituted
from gitops.sources.provenance.resources import Item

_SOURCE = ("spec", "sourceRef")
_VARIABLES = ("spec", "postBuild", "substituteFrom")
_SETTINGS = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}


def lacking(handle: Handle, directory: Directory) -> int:
    """How much it would miss if it were built now. Other Kustomizations may yet bring that."""
    item = handle.first
    source = referred(item, _SOURCE)
    listed = item.get(*_VARIABLES)
    count = len(listed) if isinstance(listed, list) else 0
    variables = (referred(item, (*_VARIABLES, index)) for index in range(count))
    no_source = source[::2] != BOOTSTRAP and not directory.find(source, handle.bundle)
    return 1000 * no_source + sum(not directory.find(one, handle.bundle) for one in variables)


class FluxKustomization(Folder):
    def __init__(self, handle: Handle, around: Surroundings, directory: Directory) -> None:
        super().__init__(str(handle.first), handle.first.place(), around, handle)
        self._handle, self._directory = handle, directory

    def recipe(self, tree: Tree, inputs: set[str]) -> Recipe:
        item = self._handle.item(tree, inputs)
        origins = Origins(self.around, self._directory, self._handle.bundle, tree, inputs)
        try:
            refuse_placeholder(item.text("spec", "path"))
            folder = origins.path(item, _SOURCE, item.text("spec", "path")).existing()
            if folder.kind is not Kind.FOLDER:
                raise InputError(f"{folder} is a file. Name its folder.")
        except InputError as error:
            raise error.at(item.place("spec", "path")) from None
        settings = {ours: item.text("spec", theirs) for theirs, ours in _SETTINGS.items()}
        recipe = Recipe(folder, Overlay(item, ("spec",), {k: v for k, v in settings.items() if v}))
        if not item.get("spec", "postBuild"):
            return recipe
        variables = self._variables(item, origins)
        return replace(recipe, finish=lambda one: substituted(one, variables))

    def _variables(self, item: Item, origins: Origins) -> dict[str, str]:
        """Later sources win, and `substitute` wins over all. The config fills in for the absent."""
        variables = dict(self.around.config.variables)
        for at in item.each(*_VARIABLES):
            holder = origins.find(referred(item, at))
            if holder is None or holder.kind == "Secret":
                variables |= _harmless(holder) if holder else {}
                continue
            texts = {key: as_text(value) for key, value in holder.mapping("data").items()}
            variables |= {key: text for key, text in texts.items() if not text.startswith("ENC[")}
        inline = item.mapping("spec", "postBuild", "substitute")
        variables |= {key: as_text(value) for key, value in inline.items()}
        return {key: text.replace("\n", "") for key, text in variables.items()}


def _harmless(secret: Item) -> dict[str, str]:
    """A Secret's values would end up in reports, so only switches and numbers are taken."""
    keys = (*secret.mapping("data"), *secret.mapping("stringData"))
    texts = {key: (found[1] or "") for key in keys if (found := secret_text(secret, key))}
    return {
        k: t for k, t in texts.items() if t in ("true", "false") or (t.isdecimal() and len(t) < 4)
    }
