"""The Applications and HelmReleases that a chart renders, as an app of apps does."""

import contextlib
import re
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.render.chart import Chart
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.provenance.builds import Bundle, Contents, Handle
from gitops.sources.provenance.resources import Item, Part, Unwritten, items_in
from gitops.yamledit.documents import parse_text

_DEPLOYER = re.compile(rb"""(?m)^kind: *["']?(Application(Set)?|HelmRelease|Kustomization)\b""")
_OBSTACLE = "A chart renders the object that holds the list. Set it in that chart or its values."


def nests(release: DeclaredRelease, item: Item, tree: Tree) -> bool:
    """A chart from a repository is not pulled to find out, except the one made for the purpose."""
    with contextlib.suppress(InputError):  # The release reports it.
        if not release.pulled or "argocd-apps" in str(item.body):
            return _has_deployers(release.installation(tree, set()).chart)
    return False


def _has_deployers(chart: Chart) -> bool:
    templates = (data for name, data in chart.files.items() if name.startswith("templates/"))
    return any(map(_DEPLOYER.search, templates)) or any(map(_has_deployers, chart.vendored))


class Nested(Bundle):
    def __init__(self, release: DeclaredRelease, handle: Handle) -> None:
        super().__init__(release.key, release.place, handle)
        self._release = release

    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        made = self._release.installation(tree, inputs)
        documents = parse_text(self._release.around.render(made), self.place.file)
        part = Part(Unwritten(self.place), obstacle=_OBSTACLE)
        items = items_in(documents, None, frozenset(inputs))
        return Contents([replace(item, parts=(part,)) for item in items])
