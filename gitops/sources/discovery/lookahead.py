"""Runs builds side by side before their turn in a walk, which still takes them one by one.

So what a walk finds never depends on which build ends first.
"""

import contextlib
from collections.abc import Iterable
from concurrent.futures import Future, wait

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.sources.kustomize.folder import FolderBuild
from gitops.sources.provenance.builds import Build, ResourceRef
from gitops.sources.tool import Deployed, Tool
from gitops.sources.workers import Workers

_DEPLOY_FOLDERS = ("Kustomization", "Application")


class Lookahead:
    """The deployers that have been followed early, with the builds that this began."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._workers = Workers()
        self._begun: dict[ResourceRef, tuple[Deployed, list[Future[object]]]] = {}

    def close(self) -> None:
        self._workers.close()

    def load(self, builds: Iterable[object]) -> list[Future[object]]:
        """A build keeps its contents, or its error, for whoever asks next."""
        folders = (build for build in builds if isinstance(build, FolderBuild))
        return [self._workers.submit(build.contents, self._tree) for build in folders]

    def awaits(self, ref: ResourceRef) -> bool:
        """Whether a deployer could be followed early, and has not been."""
        return ref not in self._begun and ref.original.kind in _DEPLOY_FOLDERS

    def begin(self, ref: ResourceRef, tool: Tool) -> None:
        made: Deployed = ()
        with contextlib.suppress(InputError):  # It fails again in its turn.
            made = [*tool.follow(ref)]
        self._begun[ref] = made, self.load(made)

    def follow(self, ref: ResourceRef, tool: Tool) -> Deployed:
        """What `tool.follow` would give now."""
        made, loading = self._begun.pop(ref, ((), []))
        wait(loading)
        outdated = any(build.outdated for build in made if isinstance(build, Build))
        return made if made and not outdated else tool.follow(ref)
