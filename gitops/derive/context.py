"""All that judging one workload needs to know about its cluster."""

import glob
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from gitops.catalog.catalog import Catalog, built_in, matches
from gitops.derive.needs.resolver import NeedResolver
from gitops.derive.startup.controllers import InstalledController, awaiting
from gitops.derive.triage import Triage
from gitops.model.coverage import Coverage, Exemption, Policy
from gitops.model.grouping import grouped
from gitops.model.needs.related import Related, RelatedIndex
from gitops.model.placement import AddedToleration, Pod, PoolIndex, PoolNames
from gitops.model.pools import Pool
from gitops.model.rules import IN_ITS_CLUSTER, Match, NamedPools, Rule, Scope
from gitops.model.selectors import ARCH_LABEL, OS_LABEL, Selector
from gitops.model.taints import COMPARISONS, EXISTS, NO_SCHEDULE, Taint, Toleration
from gitops.model.workloads import LoadBalancer, Ref, Role, RuntimeClass, Traits, Workload


@dataclass(frozen=True, eq=False)
class ClusterContext:
    """One cluster's pools, rules and settings, against which each workload is judged."""

    name: str | None
    pools: tuple[Pool, ...]
    rules: tuple[Rule, ...] = ()
    ignore_taints: frozenset[str] = frozenset()
    extended_resource_toleration: bool | None = None
    related: tuple[Related, ...] = ()
    catalog: Catalog = field(default_factory=built_in)
    triage: Triage = field(default_factory=Triage)
    comparison_tolerations: bool = True
    """Whether the API server has the feature gate for `Gt` and `Lt`."""
    load_balancers: tuple[LoadBalancer, ...] = ()
    taint_controllers: tuple[InstalledController, ...] = ()
    write_selectors: bool = False

    @cached_property
    def index(self) -> PoolIndex:
        return PoolIndex(self.pools, self.catalog.resource_vendors)

    @cached_property
    def named(self) -> RelatedIndex:
        return RelatedIndex(self.related)

    @cached_property
    def _resolver(self) -> NeedResolver:
        return NeedResolver(self.named, self.index, self.catalog)

    @cached_property
    def guarded(self) -> PoolNames:
        """The pools that a pod is not on by chance: the tainted and the dedicated."""
        return _names(pool for pool in self.pools if pool.hard_taints or pool.dedicated)

    @cached_property
    def ignored(self) -> PoolNames:
        """The pools that ask for no new entry."""
        return _names(p for p in self.pools if any(t.key in self.ignore_taints for t in p.taints))

    @cached_property
    def virtual(self) -> PoolNames:
        return _names(pool for pool in self.pools if pool.virtual)

    @cached_property
    def control_plane(self) -> PoolNames:
        return _names(pool for pool in self.pools if pool.control_plane)

    @cached_property
    def windows(self) -> PoolNames:
        return _names(pool for pool in self.pools if pool.os == "windows")

    @cached_property
    def architecture_taints(self) -> dict[str, list[Taint]]:
        """By the name of the pool that has them."""
        marks = self.catalog.marks_architecture
        return dict(grouped((p.name, t) for p in self.pools for t in p.hard_taints if marks(t)))

    @cached_property
    def unnamed(self) -> Callable[[NamedPools], PoolNames]:
        """The pools that a rule leaves out. Many workloads share one rule."""
        pools = self.pools
        return cache(lambda choice: _names(pool for pool in pools if not choice.includes(pool)))

    @cached_property
    def lacking(self) -> Callable[[str | None], PoolNames]:
        """The pools without a vendor's accelerator. None stands for any vendor."""
        pools = self.pools
        return cache(
            lambda by: _names(p for p in pools if not p.gpu or by not in (None, p.gpu.vendor))
        )

    def coverage(self, pod: Pod, policy: Policy) -> Coverage:
        """Where it gets, and where it is not expected. Nothing is judged yet."""
        reach, run_on = self.index.reach(pod), policy.run_on
        exempt = {Exemption.VIRTUAL: self.virtual}
        if isinstance(run_on, NamedPools):
            exempt[Exemption.NOT_NAMED] = self.unnamed(run_on)
        else:
            if run_on is not Scope.GENERAL:
                exempt[Exemption.CONTROL_PLANE] = self.control_plane
            exempt[Exemption.WINDOWS] = self.unselected_windows(pod, reach.admitted)
        if run_on is Scope.GPU:
            exempt[Exemption.NO_ACCELERATOR] = self.lacking(pod.workload.traits.vendor)
        if pod.workload.daemon and (required := pod.namespace_selector):
            exempt[Exemption.NAMESPACE] = self.index.names - self.index.admitted(Selector(required))
        coverage = Coverage(pod, policy, reach, exempt=tuple(e for e in exempt.items() if e[1]))
        if pod.workload.role is Role.AGENT and (pending := reach.lands & self.virtual):
            reach = replace(reach, stays=self.index.shared(reach.stays - pending))
            return replace(coverage, reach=reach, misplaced=self.index.shared(pending))
        return coverage

    def policy(self, workload: Workload) -> Policy:
        rule = next((rule for rule in self.rules if workload.matches(rule.match)), None)
        usual = Scope.ALL if workload.role is Role.AGENT else Scope.GENERAL
        exposing = self.load_balancers if workload.role is Role.AGENT else ()
        balancer = next((one for one in exposing if one.selects(workload)), None)
        # What the catalogue knows has a job on each node, whatever else reaches it from outside.
        if balancer and workload.traits == Traits():
            usual = Scope.KEEP
        run_on = (rule and rule.run_on) or workload.traits.run_on or usual
        known = awaiting(workload.traits.clears, self.taint_controllers)
        clears = (*known, *(rule.clears if rule else ()))
        return Policy(run_on, clears, rule, balancer)

    def match_for(self, ref: Ref) -> Match:
        """It leaves out a resource's other lists, lest a service follow an agent onto a pool."""
        match = Match.exactly(ref.kind, ref.namespace, ref.name)
        operators = (o for o in self.catalog.entries.operators if o.kind == ref.kind)
        known = {one.component for o in operators if matches(ref.name, [o.name]) for one in o.lists}
        alone = (known or {""}) == {ref.component}
        return match if alone else replace(match, component=glob.escape(ref.component))

    def place_for_rule(self, hidden: Rule | None) -> str:
        """Where a new rule must go to win over `hidden`. Empty if anywhere will do."""
        before = f"before the one at {hidden.place}" if hidden else ""
        if self.name is None:
            return before
        # At the top level it would count in the other clusters, whose pools are others.
        return f"{IN_ITS_CLUSTER}{before and f', so that it is {before}'}"

    def gated(self, workload: Workload) -> Workload:
        """With the refusal that a closed feature gate adds."""
        if self.comparison_tolerations or workload.refusals:
            return workload
        refusals = tuple(
            f"Entry {number}: operator {entry.operator} needs the feature gate "
            "TaintTolerationComparisonOperators, which is off by default. Use Equal or Exists, or "
            "set comparisonTolerations: true if the cluster has it on."
            for number, entry in enumerate(workload.declared, 1)
            if entry.operator in COMPARISONS
        )
        return replace(workload, refusals=refusals) if refusals else workload

    def pod(self, workload: Workload) -> Pod:
        classes = self.named.find(RuntimeClass, workload.runtime_class or "")
        pod = Pod.of(workload, classes[0] if classes else None, self._at_admission(workload))
        return self._resolver.resolved(pod)

    def unselected_windows(self, pod: Pod, admitted: PoolNames) -> PoolNames:
        """The Windows pools, unless a selector asks for them: it must not just say nothing."""
        selects = admitted <= self.windows or pod.selector.mentions(OS_LABEL)
        return frozenset() if selects else self.windows

    def clearing(self, policy: Policy) -> PoolNames:
        """The pools whose nodes wait for this workload to remove a startup taint."""
        return _names(filter(policy.starts, self.pools if policy.clears else ()))

    @cached_property
    def _tolerates_resources(self) -> bool:
        if self.extended_resource_toleration is not None:
            return self.extended_resource_toleration
        return all(pool.provider in ("eks", "gke", "aks") for pool in self.pools)

    @cached_property
    def _gke_arm_taints(self) -> frozenset[Taint]:
        gke = (pool for pool in self.pools if pool.provider == "gke")
        return frozenset(taint for pool in gke for taint in pool.taints if taint.key == ARCH_LABEL)

    def _at_admission(self, workload: Workload) -> Iterator[AddedToleration]:
        if self._tolerates_resources:
            for resource in sorted(workload.resources):
                entry = Toleration(resource, EXISTS, "", NO_SCHEDULE)
                yield AddedToleration(entry, "the API server, for the resource that it requests")
        for taint in sorted(self._gke_arm_taints):
            selected = workload.selector.requirements()
            if any(
                (r.key, r.operator) == (ARCH_LABEL, "In") and taint.value in r.values
                for r in selected
            ):
                yield AddedToleration(Toleration.equal(taint), "GKE, because it selects Arm")


def _names(pools: Iterable[Pool]) -> PoolNames:
    return frozenset(pool.name for pool in pools)
