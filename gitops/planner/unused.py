"""Finds the rules and the items of `accept` that match nothing, and clusters without a workload."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Final

from gitops.config.settings import ClusterConfig
from gitops.model.findings import Acceptance, Code, Finding, Severity, unjudged
from gitops.model.grouping import grouped
from gitops.model.rules import Rule
from gitops.planner.evaluation import Evaluation
from gitops.planner.inputs import ClusterInputs

NO_WORKLOAD: Final = "No workload was found. List manifests or releases in poolsync.yaml."
_LIVE_CODES = (Code.DRIFT, Code.NOT_PROPAGATED, Code.POOL_DRIFT, Code.UNKNOWN_POOL, Code.REVERTED)


def no_workload(config: ClusterConfig) -> Finding:
    return replace(unjudged(NO_WORKLOAD, config.place), cluster=config.name)


def unmatched(
    evaluation: Evaluation,
    judged: Collection[str | None],
    findings: Iterable[Finding],
    left_out: Iterable[ClusterConfig],
) -> list[Finding]:
    """On each item that matches nothing in git, in any cluster that has it.

    `judged` are the clusters of which all is known. The others might have a use for theirs,
    as might those that are `left_out` of the evaluation.
    """
    by_cluster = grouped((finding.cluster, finding) for finding in findings)
    holders = grouped((item, c.name) for c in evaluation.clusters for item in _items(c.config))
    used = {item for config in left_out for item in _items(config)}
    for cluster in evaluation.clusters:
        if cluster.name not in judged:
            used.update(_items(cluster.config))
            continue
        triage = evaluation.judgements[cluster.name].context.triage
        used.update(_matching_rules(evaluation, cluster))
        for finding in (*by_cluster[cluster.name], *by_cluster[None]):
            used.update(triage.items_for(finding))
    found = [_unused(item, names) for item, names in holders.items() if item not in used]
    for judgement in evaluation.judgements.values():
        used.update(item for one in found for item in judgement.context.triage.items_for(one))
    return [finding for finding in found if finding.subject not in used]


def needs_a_cluster(finding: Finding) -> bool:
    """Whether it is on an item that git alone cannot show to be unused."""
    item = finding.subject
    return item.restart if isinstance(item, Rule) else getattr(item, "code", None) in _LIVE_CODES


def _items(config: ClusterConfig) -> tuple[Rule | Acceptance, ...]:
    return *config.rules, *config.accept


def _matching_rules(evaluation: Evaluation, cluster: ClusterInputs) -> Iterator[Rule]:
    workloads = [verdict.workload for verdict in evaluation.judgements[cluster.name].verdicts]
    objects = [(workload.ref, workload.release) for workload in workloads]
    objects += [(f.workload, f.release) for f in evaluation.problems(cluster) if f.workload]
    objects += [(one.ref, one.release) for one in evaluation.unknown_resources(cluster)]
    yield from cluster.discovered.ruled
    for rule in cluster.config.rules:
        if any(ref.matches(rule.match, release) for ref, release in objects):
            yield rule


def _unused(item: Rule | Acceptance, clusters: list[str | None]) -> Finding:
    if isinstance(item, Rule):
        message = f"The rule for {item.match} matches nothing. Correct it, or delete it."
    else:
        message = f"This item of accept matches no {item.code} finding. Correct it, or delete it."
    cluster = clusters[0] if len(clusters) == 1 else None
    return Finding(
        Code.UNUSED_RULE, Severity.WARNING, message, place=item.place, cluster=cluster, subject=item
    )
