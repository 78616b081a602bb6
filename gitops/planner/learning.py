"""Tells each source what it cannot know alone about its unknown kinds.

A definition is often in another source than its resources, and sources are shared by clusters
whose rules differ. So a source that something is learned about is replaced, and read again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from gitops.catalog.catalog import matches
from gitops.catalog.unknown import Adoption, ApiKind, KindSchema, Learned, UnknownResource
from gitops.derive.context import ClusterContext
from gitops.derive.unknown import rule_for
from gitops.model.rules import Scope
from gitops.model.workloads import Role
from gitops.planner.evaluation import Evaluation
from gitops.planner.inputs import ClusterInputs
from gitops.planner.options import KindsInCluster, Options
from gitops.sources.source import Source


def with_unknown_kinds(evaluation: Evaluation, options: Options) -> Evaluation:
    """First the schemas, since they say how many lists a resource has."""

    def live(cluster: ClusterInputs) -> KindsInCluster:
        chosen = options.cluster in (None, cluster.name)
        return options.in_cluster if chosen else KindsInCluster()

    schemas = {c.name: _schemas(evaluation, c, live(c)) for c in evaluation.clusters}

    def known(cluster: ClusterInputs, source: Source) -> Learned:
        present = evaluation.readings[source].unknown.present
        return Learned(tuple(one for one in schemas[cluster.name] if one.of in present))

    def adopting(cluster: ClusterInputs, source: Source) -> Learned:
        context = evaluation.judgements[cluster.name].context
        resources = evaluation.readings[source].unknown.resources
        adoptions = tuple(a for r in resources if (a := _adoption(context, r, live(cluster))))
        return replace(known(cluster, source), adoptions=adoptions) if adoptions else Learned()

    evaluation = _taught(evaluation, known)
    return _taught(evaluation, adopting)


def _taught(
    evaluation: Evaluation, lesson: Callable[[ClusterInputs, Source], Learned]
) -> Evaluation:
    twins: dict[tuple[Source, Learned], Source] = {}

    def knowing(source: Source, learned: Learned) -> Source:
        if learned == Learned():
            return source
        return twins.setdefault((source, learned), source.knowing(learned))

    clusters = [
        replace(cluster, discovered=replace(cluster.discovered, sources=sources))
        for cluster in evaluation.clusters
        for sources in [tuple(knowing(s, lesson(cluster, s)) for s in cluster.discovered.sources)]
    ]
    pairs = zip(clusters, evaluation.clusters, strict=True)
    same = all(new.discovered.sources == old.discovered.sources for new, old in pairs)
    return evaluation if same else evaluation.of(clusters)


def _schemas(
    evaluation: Evaluation, cluster: ClusterInputs, live: KindsInCluster
) -> list[KindSchema]:
    """Of the kinds that are present. What git deploys counts before what the cluster has."""
    held = {source: evaluation.readings[source].unknown for source in cluster.discovered.sources}
    named = [r.match.kind.lower() for r in cluster.config.rules if r.match.kind != "*"]
    present = {of for unknown in held.values() for of in unknown.present}
    found: list[KindSchema] = []
    for of in sorted(present):
        # A service needs no entry unless a rule asks, and some of their schemas are huge.
        if not of.makes_services or matches(of.kind.lower(), named):
            definers = (source for source, unknown in held.items() if of.kind in unknown.defined)
            found += islice(_defined(evaluation, definers, of, live), 1)
    return found


def _defined(
    evaluation: Evaluation, definers: Iterator[Source], of: ApiKind, live: KindsInCluster
) -> Iterator[KindSchema]:
    for source in definers:
        yield from (one for one in source.schemas(evaluation.tree, of.kind) if one.of == of)
    yield from (one for one in live.schemas(of) if one.of == of)


def _adoption(
    context: ClusterContext, resource: UnknownResource, live: KindsInCluster
) -> Adoption | None:
    """Of several lists, a rule does not say which is meant."""
    ruled = rule.run_on if (rule := rule_for(context, resource)) else None
    seen = None if ruled else live.run_on(resource)
    one = resource.agents_list if seen or len(resource.lists) == 1 else None
    if not one or one.judged or (ruled or seen) in (None, Scope.IGNORE):
        return None
    if len(resource.lists) > 1 and any(other.judged for other in resource.lists):
        return None
    service = ruled is Scope.GENERAL or (not seen and one.role is Role.SERVICE)
    role = Role.SERVICE if service else Role.AGENT
    return Adoption(resource.of, resource.ref, one.path, one.encoding, role, seen)
