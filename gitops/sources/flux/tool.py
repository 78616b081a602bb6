"""How discovery follows Flux."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gitops.catalog.catalog import matches
from gitops.model.findings import Finding, unjudged
from gitops.model.grouping import grouped
from gitops.model.workloads import Ref
from gitops.sources.flux.artifact import within
from gitops.sources.flux.kubeconfig import AgentsOnly, is_unclaimed, kubeconfig_of
from gitops.sources.flux.kustomization import FluxKustomization, lacking
from gitops.sources.flux.operator.instance import FluxInstance, synced_path
from gitops.sources.flux.operator.resource_set import ResourceSet, may_lack, outlines
from gitops.sources.flux.release import HelmRelease
from gitops.sources.flux.variables import undecided
from gitops.sources.helm.hidden.secret_makers import secret_made_by
from gitops.sources.layout import Layout, list_at, mappings_with, string_at
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.placeholders import GUESS
from gitops.sources.provenance.resources import Identity, Resource
from gitops.sources.source import Source
from gitops.sources.tool import Deployed, Tool


class FluxTool(Tool):
    """Flux. Its objects refer to one another by name, so the order of following them matters."""

    def follow(self, ref: ResourceRef) -> Deployed:
        obj = ref.original
        if obj.kind == "Kustomization":
            yield FluxKustomization(ref, self.context, self.index.so_far())
        elif obj.kind == "HelmRelease":
            yield HelmRelease(ref, self.context, self.index)
        elif obj.kind == "ResourceSet":
            yield ResourceSet(ref, self.context, self.index)
        elif obj.kind == "FluxInstance" and obj.get("spec", "sync"):
            yield FluxInstance(ref, self.context)

    def lacks(self, ref: ResourceRef) -> float:
        """Releases come last. A Kustomization waits while another may yet bring what it needs."""
        if ref.original.kind == "Kustomization":
            return lacking(ref, self.index)
        if ref.original.kind == "ResourceSet":
            # It may bring what a Kustomization lacks, so it waits only for those that lack nothing.
            return 0.5 * may_lack(ref)
        return math.inf if ref.original.kind == "HelmRelease" else 0

    def is_for(self, obj: Resource) -> bool:
        name, config = kubeconfig_of(obj), self.context.config
        if not name or name == config.name:
            return True
        if config.destinations:
            return matches(name, config.destinations)
        return name not in config.siblings

    def guarded(self, source: Source, deployers: Iterable[Resource]) -> Source:
        name = next(filter(None, map(kubeconfig_of, deployers)), "")
        return AgentsOnly(source, name) if is_unclaimed(name, self.context.config) else source

    def unjudged(self, deployers: Sequence[Resource]) -> Iterator[Finding]:
        own = [obj for obj in deployers if obj.group.endswith(".fluxcd.io")]
        for name, (first, *others) in grouped((kubeconfig_of(obj), obj) for obj in own).items():
            if is_unclaimed(name, self.context.config):
                yield unjudged(
                    f"What {first}{f' and {len(others)} more deploy' if others else ' deploys'} "
                    f"goes to the cluster of kubeConfig {name}, which may have other pools than "
                    f"these. If that is this cluster, add `destinations: [{name}]` to it in "
                    "poolsync.yaml. If not, add `destinations: [in-cluster]`.",
                    first.place("spec", "kubeConfig"),
                    Ref(*first.identity),
                )
        for obj in own:
            if guess := GUESS.search(str(obj.marked.get("spec", "path"))):
                message = undecided(f"which folder {obj} deploys", guess[1])
                yield unjudged(message, obj.place("spec", "path"), Ref(*obj.identity))

    def aliases(self, obj: Resource) -> Iterator[Identity]:
        if secret := secret_made_by(obj):
            yield secret
        elif obj.kind == "ArtifactGenerator":
            for artifact in list_at(obj.body, "spec", "artifacts"):
                yield "ExternalArtifact", "", string_at(artifact, "name")

    @staticmethod
    def named_paths(body: dict[str, Any], layout: Layout) -> Iterator[str]:
        if body.get("kind") == "Kustomization" and not string_at(body, "spec", "sourceRef", "name"):
            yield f"/{string_at(body, 'spec', 'path')}"  # A patch brings the one or the other.
        if body.get("kind") == "FluxInstance":
            yield from synced_path(body, layout)
        specs = outlines(body) if body.get("kind") == "ResourceSet" else body.get("spec")
        for spec in mappings_with("sourceRef", specs):
            if "git" in spec:  # An ImageUpdateAutomation writes to its source, and deploys nothing.
                continue
            path = string_at(spec, "path")
            if copied := [*_copied_to(path, string_at(spec, "sourceRef", "name"), layout)]:
                yield from copied
                continue
            if string_at(spec, "sourceRef", "kind") in ("GitRepository", "ExternalArtifact"):
                path = path or string_at(spec, "chart") or "."
            repository = layout.find("GitRepository", string_at(spec, "sourceRef", "name"))
            if path and layout.is_own(string_at(repository, "spec", "url")):
                yield f"/{path}"


def _copied_to(path: str, artifact: str, layout: Layout) -> Iterator[str]:
    """The folders that ArtifactGenerators copy to a path in an artifact."""
    for _, generator in layout.of_kind("ArtifactGenerator"):
        made = list_at(generator, "spec", "artifacts")
        for copy in (
            c for one in made if string_at(one, "name") == artifact for c in list_at(one, "copy")
        ):
            origin, target = (string_at(copy, key).partition("/")[2] for key in ("from", "to"))
            if (rest := within(path, target)) is not None:
                yield f"/{origin.partition('*')[0]}/{rest}"
