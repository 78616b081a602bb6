"""The folder that a Flux Kustomization deploys, with its patches and variables."""

from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.taints import as_text
from gitops.sources.context import SourceContext, refuse_placeholder
from gitops.sources.flux.source_refs import BOOTSTRAP, SourceResolver, referred
from gitops.sources.helm.stack import secret_text
from gitops.sources.kustomize.build import BuildSpec
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import FolderBuild
from gitops.sources.provenance.builds import ResourceIndex, ResourceRef
from gitops.sources.provenance.placeholders import substituted
from gitops.sources.provenance.resources import Resource

_SOURCE = ("spec", "sourceRef")
_VARIABLES = ("spec", "postBuild", "substituteFrom")
_SETTINGS = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}


def lacking(ref: ResourceRef, index: ResourceIndex) -> int:
    """How much it would miss if it were built now. Other Kustomizations may yet bring that."""
    obj = ref.original
    source = referred(obj, _SOURCE)
    listed = obj.get(*_VARIABLES)
    count = len(listed) if isinstance(listed, list) else 0
    variables = (referred(obj, (*_VARIABLES, n)) for n in range(count))
    no_source = source[::2] != BOOTSTRAP and not index.find(source, ref.build)
    return 1000 * no_source + sum(not index.find(one, ref.build) for one in variables)


class FluxKustomization(FolderBuild):
    """What one Flux Kustomization deploys."""

    def __init__(self, ref: ResourceRef, context: SourceContext, index: ResourceIndex) -> None:
        super().__init__(str(ref.original), ref.original.place(), context, ref)
        self._ref, self._index = ref, index

    def spec(self, tree: Tree) -> BuildSpec:
        obj = self._ref.resolve(tree)
        resolver = SourceResolver(self.context, self._index, self._ref.build, tree)
        with obj.blaming("spec", "path"):
            refuse_placeholder(obj.text("spec", "path"))
            folder = resolver.path(obj, _SOURCE, obj.text("spec", "path")).as_folder()
        settings = {ours: obj.text("spec", theirs) for theirs, ours in _SETTINGS.items()}
        spec = BuildSpec(folder, Overlay(obj, ("spec",), {k: v for k, v in settings.items() if v}))
        if not obj.get("spec", "postBuild"):
            return spec
        variables = self._variables(obj, resolver)
        return replace(spec, finish=lambda one: substituted(one, variables))

    def _variables(self, obj: Resource, resolver: SourceResolver) -> dict[str, str]:
        """Later sources win, and `substitute` wins over all. The config fills in for the absent."""
        variables = dict(self.context.config.variables)
        for at in obj.each(*_VARIABLES):
            holder = resolver.find(referred(obj, at))
            if holder is None or holder.kind == "Secret":
                variables |= _harmless(holder) if holder else {}
                continue
            texts = {key: as_text(value) for key, value in holder.mapping("data").items()}
            variables |= {key: text for key, text in texts.items() if not text.startswith("ENC[")}
        inline = obj.mapping("spec", "postBuild", "substitute")
        variables |= {key: as_text(value) for key, value in inline.items()}
        return {key: text.replace("\n", "") for key, text in variables.items()}


def _harmless(secret: Resource) -> dict[str, str]:
    """A Secret's values would end up in reports, so only switches and numbers are taken."""
    keys = (*secret.mapping("data"), *secret.mapping("stringData"))
    texts = {key: (found[1] or "") for key in keys if (found := secret_text(secret, key))}
    return {
        k: t for k, t in texts.items() if t in ("true", "false") or (t.isdecimal() and len(t) < 4)
    }
