"""Local copies that stand in for charts and repositories which cannot be reached."""

from dataclasses import dataclass

from gitops.files.tree import Tree, join
from gitops.model.urls import identity
from gitops.render.pull import ChartRef


@dataclass(frozen=True, slots=True)
class Mirrors:
    """The `mirrors` of a config: local paths, by the chart or git URL that each stands for."""

    paths: tuple[tuple[str, str], ...] = ()
    """Each reference with its path in the tree. A later one wins."""

    def path(self, url: str, version: str | None = None) -> str | None:
        """The copy of exactly this. `URL@version` comes before `URL`."""
        known = {_key(reference): path for reference, path in self.paths}
        return known.get(f"{identity(url)}@{version}".lower()) or known.get(identity(url))

    def chart(self, tree: Tree, remote: ChartRef) -> str | None:
        """By the chart's URL, by its name alone, or in a folder for its repository or for all."""
        name = remote.name.partition("@")[0]
        for reference in (f"{remote.repository.rstrip('/')}/{name}", name):
            if path := self.path(reference, remote.version):
                return path
        folders = filter(None, map(self.path, (remote.repository, "*")))
        spellings = (f"{name}-{remote.version}.tgz", name, f"{name}.tgz")
        paths = (join(folder, spelling) for folder in folders for spelling in spellings)
        return next((path for path in paths if tree.kind(path)), None)


def _key(reference: str) -> str:
    url, _, version = reference.rpartition("@")
    pinned = url and not any(sign in version for sign in "/:")
    return f"{identity(url)}@{version.lower()}" if pinned else identity(reference)
