"""Which clusters a run reads: the chosen one, and those that share a file which is at stake.

What one cluster makes of a file may be wrong for another that reads it. An edit may harm that one,
and an entry that looks stale may be there for its sake.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any

from gitops.config.settings import ClusterConfig
from gitops.inventory.deployed import POOL_KINDS
from gitops.model.errors import InputError
from gitops.model.findings import Code
from gitops.model.plan import Plan
from gitops.planner.inputs import ClusterInputs, read_inputs, read_sources
from gitops.planner.options import Options
from gitops.planner.repositories.files import PlanFiles
from gitops.render.renderer import Renderer
from gitops.sources.discovery.discover import Discovered, Discovery
from gitops.sources.kinds import SourceKind, kind_of_deployer
from gitops.sources.source import Reading, Source

_TAKES_DATA = re.compile("ConfigMap|Secret|'clusters'")
"""In a deployer that may take variables, values or clusters from objects of any build."""


class ClusterScope:
    """The clusters that are read in full. It only grows."""

    def __init__(self, files: PlanFiles, renderer: Renderer, options: Options) -> None:
        self.tree = files.tree
        self._files, self._renderer, self._options = files, renderer, options
        self.left_out = [one for one in files.clusters if options.cluster not in (None, one.name)]
        options.memo.begin_plan()

    def read(self) -> tuple[list[ClusterInputs], Mapping[Source, Reading]]:
        while True:
            names = {one.name for one in self.left_out}
            configs = [one for one in self._files.clusters if one.name not in names]
            clusters, readings = read_inputs(self.tree, configs, self._renderer, self._options)
            if not self._widened({file for one in clusters for file in _maybe_anothers(one)}):
                return clusters, readings

    def widened_for(self, plan: Plan) -> bool:
        """Whether a cluster had to be added, so that the plan must be made again."""
        if self.left_out and any(self._files.unused_mirrors()):  # It may be another cluster's.
            self.left_out = []
            return True
        found = (*plan.findings, *plan.remaining, *plan.accepted, *plan.off)
        needless = (one.place for one in found if one.code in (Code.STALE, Code.DEAD_VALUE))
        return self._widened({one.file for one in (*plan.edits, *needless) if one})

    def _widened(self, files: set[str]) -> bool:
        def is_apart(config: ClusterConfig) -> bool:
            its = self._files_of[config.name]
            return its is not None and its.isdisjoint(files)

        before = len(self.left_out)
        self.left_out = [one for one in self.left_out if not files or is_apart(one)]
        return len(self.left_out) < before

    @cached_property
    def _files_of(self) -> dict[str | None, set[str] | None]:
        """Of each cluster that is left out, or None where only all of its builds can tell."""
        tree, options, renderer = self.tree, self._options, copy(self._renderer)
        renderer.follows_only = True
        discovery = Discovery(tree, renderer, options.memo, POOL_KINDS)
        found = discovery.run(
            self.left_out, lambda s: read_sources("Following", s, tree, options.progress)
        )
        return {
            config.name: None
            if tree.absent or self._takes_data(config, its)
            else {file for source in its.sources for file in discovery.readings[source].inputs}
            for config, its in zip(self.left_out, found, strict=True)
        }

    def _takes_data(self, config: ClusterConfig, discovered: Discovered) -> bool:
        def takes(body: dict[str, Any]) -> bool:
            kind = kind_of_deployer(body)
            # A cluster Secret may be what ties an Application to one of the destinations.
            tied = kind is SourceKind.ARGO and config.destinations
            return bool(tied or (kind and _TAKES_DATA.search(str(body))))

        for build in discovered.builds:
            with contextlib.suppress(InputError):
                if any(takes(obj.body) for obj in build.contents(self.tree).objects):
                    return True
        return False


def _maybe_anothers(cluster: ClusterInputs) -> Iterator[str]:
    """The pools that it deploys without listing them, and files that none of its sources use."""
    for pool in cluster.discovered.pools:
        if pool.direct and pool.defined_in.isdisjoint(cluster.inventory.files):
            yield from pool.defined_in
    for problem in cluster.discovered.problems:
        yield from problem.inputs if problem.code is Code.UNJUDGED else ()
