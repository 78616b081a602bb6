"""The Applications and HelmReleases that a chart renders, as an app of apps does."""

import contextlib
import re
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.slots import Cause, ReadOnly
from gitops.render.chart import Chart
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Origin, Resource, resources_in
from gitops.yamledit.documents import Unwritten, parse_text

_DEPLOYER = re.compile(rb"""(?m)^kind: *["']?(Application(Set)?|HelmRelease|Kustomization)\b""")
_READ_ONLY = ReadOnly(
    Cause.GENERATED,
    "A chart renders the object that holds the list. Set it in that chart or its values.",
)


def nests(release: DeclaredRelease, obj: Resource, tree: Tree) -> bool:
    """A chart from a repository is not pulled to find out, except the one made for the purpose."""
    with contextlib.suppress(InputError):  # The release reports it.
        if not release.pulled or "argocd-apps" in str(obj.body):
            return _has_deployers(release.installation(tree).chart)
    return False


def _has_deployers(chart: Chart) -> bool:
    templates = (data for name, data in chart.files.items() if name.startswith("templates/"))
    return any(map(_DEPLOYER.search, templates)) or any(map(_has_deployers, chart.vendored))


class NestedBuild(Build):
    """The objects that a release renders, read for the deployers among them."""

    def __init__(self, release: DeclaredRelease, ref: ResourceRef) -> None:
        super().__init__(release.key, release.place, ref)
        self._release = release

    def load(self, tree: Tree) -> Contents:
        with tree.recording() as read:
            made = self._release.installation(tree)
        documents = parse_text(made.render(self._release.renderer.helm), self.place.file)
        origin = Origin(Unwritten(self.place), read_only=_READ_ONLY)
        objects = resources_in(documents, None, frozenset(read))
        return Contents([replace(obj, origins=(origin,)) for obj in objects])
