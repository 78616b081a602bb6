"""Every source of every cluster, read at one tree and judged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from gitops.catalog.unknown import UnknownResource
from gitops.config.settings import ClusterConfig
from gitops.derive.cluster import Judgement, judge_cluster
from gitops.derive.context import ClusterContext
from gitops.derive.gpu.labellers import Labelling
from gitops.derive.startup.controllers import installed
from gitops.derive.triage import Triage, Triaged
from gitops.derive.unknown import unknown_kinds
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.files.tree import Tree
from gitops.model.findings import Code, Finding
from gitops.model.grouping import grouped
from gitops.model.needs.related import Malformed, Related
from gitops.model.pools import Pool
from gitops.model.slots import PodField, Slot
from gitops.model.workloads import Ref, Role
from gitops.planner.inputs import ClusterInputs, read_sources
from gitops.planner.options import Progress
from gitops.sources.side_by_side import ask
from gitops.sources.source import Reading, Source

_MOST_TREES = 16


class Evaluation:
    """What each source holds at one tree, and the verdict on each workload."""

    def __init__(
        self,
        tree: Tree,
        clusters: Sequence[ClusterInputs],
        progress: Progress,
        contexts: Mapping[str | None, ClusterContext] | None = None,
        readings: Mapping[Source, Reading] | None = None,
    ) -> None:
        """`contexts` are those of an earlier evaluation, which remember what they have matched.

        `readings` are given where the sources have been read at this tree already.
        """
        self.tree = tree
        self._contexts = contexts or {}
        self.clusters = clusters
        self._progress = progress
        self._read: dict[tuple[object, ...], dict[Source, Reading]] = {}
        self._judged: dict[int, tuple[Reading, dict[WorkloadKey, Verdict]]] = {}
        listed = [(c.name, source) for c in clusters for source in c.discovered.sources]
        self._clusters_of = grouped((source, name) for name, source in listed)
        self._sources = {(name, source.key): source for name, source in listed}
        readings = readings or self.read("Rendering", self._clusters_of, tree)
        self.readings = {source: readings[source] for source in self._clusters_of}

        self._readers = grouped((f, s) for s, read in self.readings.items() for f in read.inputs)
        tree.record(self._readers)  # Other threads have read them.
        self.judgements = {cluster.name: self._judge(cluster) for cluster in clusters}
        self._triages = {name: one.context.triage for name, one in self.judgements.items()}
        self.verdicts = {v.key: v for j in self.judgements.values() for v in j.verdicts}
        self._slots: dict[PodField, dict[Source, tuple[Slot, ...]]] = {f: {} for f in PodField}

    def at(self, tree: Tree) -> "Evaluation":
        return self._next(tree, self.clusters, None)

    def of(self, clusters: Sequence[ClusterInputs]) -> "Evaluation":
        """At the same tree, with some sources replaced."""
        new = {s: None for c in clusters for s in c.discovered.sources if s not in self.readings}
        return self._next(self.tree, clusters, self.readings | self.read("Reading", new, self.tree))

    def _next(
        self,
        tree: Tree,
        clusters: Sequence[ClusterInputs],
        readings: Mapping[Source, Reading] | None,
    ) -> "Evaluation":
        contexts = {name: judgement.context for name, judgement in self.judgements.items()}
        return Evaluation(tree, clusters, self._progress, contexts, readings)

    def read(self, task: str, sources: Iterable[Source], tree: Tree) -> dict[Source, Reading]:
        """Each cluster that shares a list asks for the same edit, so the last few are kept."""
        key = frozenset(tree.edits.items()), (sources := tuple(sources))
        if key not in self._read:
            if len(self._read) == _MOST_TREES:
                self._read, self._judged = {}, {}
            self._read[key] = read_sources(task, sources, tree, self._progress)
        return self._read[key]

    def source_of(self, verdict: Verdict) -> Source:
        return self._sources[verdict.context.name, verdict.workload.ref.source]

    def inputs_of(self, verdict: Verdict) -> frozenset[str]:
        return self.readings[self.source_of(verdict)].inputs

    def readers(self, files: Iterable[str]) -> list[Source]:
        return list(dict.fromkeys(source for file in files for source in self._readers[file]))

    def verdicts_on(self, source: Source, refs: Iterable[Ref]) -> list[Verdict]:
        """In every cluster that has the source."""
        refs = sorted(refs)
        return [self.verdicts[name, ref] for name in self._clusters_of[source] for ref in refs]

    def verdicts_again(self, source: Source, reading: Reading) -> dict[WorkloadKey, Verdict]:
        """On another reading of one source."""
        known, verdicts = self._judged.get(id(reading), (None, {}))
        if known is not reading:
            verdicts = {
                (name, workload.ref): self.judgements[name].again(workload)
                for name in self._clusters_of[source]
                for workload in reading.workloads
            }
            self._judged[id(reading)] = reading, verdicts
        return verdicts

    def probe(self, verdicts: Iterable[Verdict], field: PodField = PodField.TOLERATIONS) -> None:
        """Finds the slots of these workloads."""
        wanted = grouped((self.source_of(verdict), verdict.workload.ref) for verdict in verdicts)
        shown = partial(self._progress, "Probing")
        self._slots[field] |= ask(wanted, lambda s: s.slots(self.tree, {*wanted[s]}, field), shown)

    def slots(self, source: Source, field: PodField) -> tuple[Slot, ...]:
        if source not in self._slots[field]:
            self._slots[field][source] = source.slots(self.tree, (), field)
        return self._slots[field][source]

    def problems(self, cluster: ClusterInputs) -> list[Finding]:
        """What could not be read or judged in one cluster, and what is amiss with its pools."""
        readings = [self.readings[source] for source in cluster.discovered.sources]
        found = [*cluster.inventory.findings, *cluster.discovered.problems]
        for source, reading in zip(cluster.discovered.sources, readings, strict=True):
            found += (
                replace(f, inputs=reading.inputs | f.inputs, source=source.key)
                for f in reading.problems
            )
        found += [one for reading in readings for one in reading.unjudged]
        found += [one.finding for r in readings for one in r.related if isinstance(one, Malformed)]
        judgement = self.judgements[cluster.name]
        # A kind that deploys things has been reported for that.
        said = {found.workload.kind for found in cluster.discovered.problems if found.workload}
        unknown = [one for one in self.unknown_resources(cluster) if one.ref.kind not in said]
        found += unknown_kinds(judgement.context, unknown, (v.workload for v in judgement.verdicts))
        found += judgement.pool_findings
        return [replace(finding, cluster=cluster.name) for finding in found]

    def unknown_resources(self, cluster: ClusterInputs) -> list[UnknownResource]:
        readings = (self.readings[source] for source in cluster.discovered.sources)
        return [resource for reading in readings for resource in reading.unknown.resources]

    def waives(self, finding: Finding) -> bool:
        """Whether the config accepts all of a finding, or has it off."""
        return not self.triaged([finding]).standing

    def triaged(self, findings: Iterable[Finding]) -> Triaged:
        """A finding on a file, and in no one cluster, goes by the strictest that reads the file."""
        triages = self._triages
        by_cluster = grouped((finding.cluster, finding) for finding in findings)
        of_no_cluster = [] if None in triages else by_cluster.pop(None, [])
        sorts = [triages[name].sort(some) for name, some in by_cluster.items()]
        for finding in of_no_cluster:
            sources = self.readers([finding.place.file] if finding.place else [])
            names = [name for source in sources for name in self._clusters_of[source]] or triages
            sorts.append(max((triages[name].sort([finding]) for name in names), key=_strictness))
        return Triaged.joined(sorts)

    def _judge(self, cluster: ClusterInputs) -> Judgement:
        readings = [self.readings[source] for source in cluster.discovered.sources]
        related = tuple(one for reading in readings for one in reading.related)
        context = context_of(cluster.config, cluster.inventory.pools, related)
        balancers = {one for reading in readings for one in reading.footprint.load_balancers}
        context = replace(context, load_balancers=(*sorted(balancers), *cluster.live_balancers))
        settings = [one for reading in readings for one in reading.footprint.taint_settings]
        context = replace(context, taint_controllers=installed(settings))
        earlier = self._contexts.get(cluster.name)
        if earlier and _from_sources(earlier) == _from_sources(context):
            context = earlier
        workloads = [workload for reading in readings for workload in reading.workloads]
        unread = any(found.code is Code.UNREADABLE for found in cluster.unseen(self.readings))
        labelling = _labelling(cluster, readings, context)
        return judge_cluster(context, workloads, labelling, unread=unread)


def _labelling(
    cluster: ClusterInputs, readings: Sequence[Reading], context: ClusterContext
) -> Labelling | None:
    """None while a finding stands on something that may be a labeller, so never in a pass."""
    agents = [
        resource
        for reading in readings
        for resource in reading.unknown.resources
        if any(not one.judged and one.role is not Role.SERVICE for one in resource.lists)
    ]
    doubts = (
        *cluster.discovered.problems,
        *(found for reading in readings for found in (*reading.problems, *reading.unjudged)),
        *unknown_kinds(context, agents, ()),
    )
    if context.triage.sort(doubts).standing:
        return None
    settings = (one for reading in readings for one in reading.footprint.feature_settings)
    return Labelling(tuple(settings), cluster.config.kube_version)


def _from_sources(context: ClusterContext) -> object:
    return context.related, context.load_balancers, context.taint_controllers


def _strictness(triaged: Triaged) -> tuple[bool, ...]:
    return any(f.is_error for f in triaged.standing), bool(triaged.standing), bool(triaged.accepted)


def context_of(
    config: ClusterConfig, pools: tuple[Pool, ...], related: tuple[Related, ...] = ()
) -> ClusterContext:
    settings = config.rules, config.ignore_taints, config.extended_resource_toleration
    triage = Triage(config.accept, config.severity, pools)
    return ClusterContext(
        config.name,
        pools,
        *settings,
        related,
        config.catalog,
        triage,
        config.comparison_tolerations,
        write_selectors=config.write_selectors,
    )
