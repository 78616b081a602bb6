"""What a plan is made from, once the repositories that its config and options name are at hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.model.findings import Finding, in_order
from gitops.model.plan import Plan, PoolRepository
from gitops.planner.options import Options
from gitops.render.renderer import Renderer


@dataclass(frozen=True, slots=True)
class PlanFiles:
    """A tree that shows other repositories too, and the clusters that refer to them there."""

    tree: Tree
    clusters: tuple[ClusterConfig, ...]
    holding_pools: tuple[PoolRepository, ...] = ()
    mounts: tuple[str, ...] = ()
    unused_mirrors: Callable[[], Mapping[str, Finding]] = dict

    def noted_in(self, plan: Plan) -> Plan:
        plan = replace(plan, pool_repositories=self.holding_pools, mounts=self.mounts)
        if not plan.clusters or not (unused := self.unused_mirrors()):
            return plan
        findings, remaining = (
            in_order([*those, *unused.values()]) for those in (plan.findings, plan.remaining)
        )
        return replace(
            plan, findings=findings, remaining=remaining, unused_mirrors=frozenset(unused)
        )


def with_other_repositories(
    tree: Tree, clusters: tuple[ClusterConfig, ...], options: Options, renderer: Renderer
) -> PlanFiles:
    if not options.mirrors and not any(cluster.pool_repositories for cluster in clusters):
        return PlanFiles(tree, clusters)
    # Most fleets are spared importing git.
    from gitops.planner.repositories.mounting import Mounting

    others = Mounting(tree, clusters, options, renderer.helm.scratch)
    return PlanFiles(
        others.tree, others.clusters, others.holding_pools, others.mounts, others.unused
    )
