"""How discovery follows Argo CD."""

import re
from collections.abc import Iterator
from typing import Any

from gitops.catalog.catalog import matches
from gitops.files.tree import join
from gitops.sources.argo.application import deployed_by
from gitops.sources.argo.clusters import (
    CLUSTER_SECRET,
    IN_CLUSTER,
    cluster_of,
    configured_clusters,
    is_cluster_secret,
)
from gitops.sources.argo.sets import ApplicationSet
from gitops.sources.argo.templates import UNFILLED
from gitops.sources.layout import Layout, list_at, mappings_with, string_at
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.resources import Identity, Resource
from gitops.sources.tool import Deployed, Tool


class ArgoTool(Tool):
    """Argo CD. One installation may serve several clusters."""

    def follow(self, ref: ResourceRef) -> Deployed:
        if ref.original.kind == "ApplicationSet":
            secrets = self.index.every(CLUSTER_SECRET) if self._reads_secrets(ref) else []
            return [ApplicationSet(ref, self.context, secrets)]
        return deployed_by(ref, self.context, self.tree)

    def lacks(self, ref: ResourceRef) -> float:
        """An Application may yet bring cluster Secrets."""
        return self._reads_secrets(ref)

    def aliases(self, obj: Resource) -> Iterator[Identity]:
        if is_cluster_secret(obj):
            yield CLUSTER_SECRET, obj.namespace, obj.name

    def is_for(self, obj: Resource) -> bool:
        if obj.kind == "ApplicationSet":
            return True  # Each of its Applications says where it goes.
        config = self.context.config
        name, server = (obj.text("spec", "destination", key) for key in ("name", "server"))
        if not config.destinations and (name or not config.siblings):
            return name not in config.siblings
        twins = [pair for pair in self._clusters() if {*pair} & {name, server} - {""}]
        if not config.destinations:
            return not any(known in config.siblings for known, _ in twins)
        names = (name, server, *(one for pair in twins for one in pair))
        # With a placeholder, it may be this cluster.
        return any(matches(one, config.destinations) or re.search(UNFILLED, one) for one in names)

    def _clusters(self) -> Iterator[tuple[str, str]]:
        """The name and the server of each, since a destination may give either."""
        given = (one for _, entry in self.context.config.application_sets for one in entry)
        in_git = (cluster_of(ref.original) for ref in self.index.every(CLUSTER_SECRET))
        for one in (*given, *in_git, IN_CLUSTER):
            yield string_at(one, "name"), string_at(one, "server")

    def _reads_secrets(self, ref: ResourceRef) -> bool:
        obj = ref.original
        asks = any(mappings_with("clusters", obj.get("spec", "generators")))
        return asks and configured_clusters(self.context.config, obj.name) is None

    @staticmethod
    def named_paths(body: dict[str, Any], layout: Layout) -> Iterator[str]:
        for source in mappings_with("repoURL", body.get("spec")):
            own, path = layout.is_own(string_at(source, "repoURL")), string_at(source, "path")
            globs = (string_at(one, "path") for one in list_at(source, "directories"))
            yield from (f"/{one}" for one in (path, *globs) if one and own)
            for name in map(str, list_at(source, "helm", "valueFiles")):
                if name.startswith("$"):
                    yield f"/{name.partition('/')[2]}"
                elif own and path:
                    yield f"/{join(path, name)}"
