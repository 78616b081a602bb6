"""What Prometheus is told. `docs/controller.md` lists it, and `alerts.yaml` rests on it."""

from collections import Counter as Tally
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gitops.model.findings import Code, Severity
from gitops.model.plan import Plan
from gitops.report.accepting import how_many

_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120)
# Present at zero, so that a graph shows "none" and not "no data".
_ALWAYS = ((Code.GAP, Severity.ERROR), (Code.LEAK, Severity.ERROR), (Code.LEAK, Severity.WARNING))


@dataclass(frozen=True, slots=True)
class _Standing:
    ready: bool
    findings: Tally[tuple[Code, Severity]]
    accepted: Tally[Code]
    not_judged: int


class Metrics(Collector):
    """The controller's Prometheus metrics, in a registry of their own."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self._by_name: dict[str, _Standing] = {}

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="poolsync", registry=registry)

        self.reconciles = counter("reconciles", "Passes made.", "name", "loop", "result")
        self.patches = counter("patches", "Patches sent to DaemonSets.", "name", "result")
        self.commits = counter("commits", "Commits pushed.", "name")
        self.git_failures = counter(
            "git_failures", "Fetches and write-backs that failed.", "name", "operation"
        )
        self.webhooks = counter("webhooks", "Webhook deliveries.", "result")
        self.lists = counter("lists", "Collections read in full.", "resource")
        self.seconds = Histogram(
            "poolsync_reconcile_duration_seconds",
            "How long a pass took.",
            ["loop"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.leader = Gauge("poolsync_leader", "1 if this replica leads.", registry=registry)
        self.stalled_rollouts = Gauge(
            "poolsync_stalled_rollouts",
            "Patched DaemonSets whose rollout has timed out and is still unfinished.",
            ["name"],
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def introduce(self, name: str) -> None:
        """A counter that first appears at one shows no increase."""
        self.commits.labels(name)
        for operation in ("fetch", "write-back"):
            self.git_failures.labels(name, operation)
        for result in ("patched", "changed", "refused"):
            self.patches.labels(name, result)

    def stand(self, name: str, ready: bool, plan: Plan | None) -> None:
        findings, accepted = Tally(dict.fromkeys(_ALWAYS, 0)), Tally({Code.GAP: 0})
        if plan:
            findings.update((finding.code, finding.severity) for finding in plan.findings)
            accepted.update(finding.code for finding in plan.accepted)
        not_judged = how_many(plan.not_judged) if plan else 0
        self._by_name[name] = _Standing(ready, findings, accepted, not_judged)

    def withdraw(self, name: str) -> None:
        """For an object that this replica no longer judges."""
        self._by_name.pop(name, None)

    def forget(self, name: str) -> None:
        self.withdraw(name)
        for counter in (self.reconciles, self.patches, self.commits, self.git_failures):
            counter.remove_by_labels({"name": name})

    def collect(self) -> Iterable[Metric]:
        ready = GaugeMetricFamily(
            "poolsync_ready", "0 if a PoolSync is failing or starting.", labels=["name"]
        )
        findings = GaugeMetricFamily(
            "poolsync_findings", "Findings that stand.", labels=["name", "code", "severity"]
        )
        accepted = GaugeMetricFamily(
            "poolsync_accepted_findings", "Findings that are accepted.", labels=["name", "code"]
        )
        not_judged = GaugeMetricFamily(
            "poolsync_not_judged", "What is unreadable or unjudged.", labels=["name"]
        )
        for name, standing in self._by_name.copy().items():
            ready.add_metric([name], standing.ready)
            not_judged.add_metric([name], standing.not_judged)
            for labels, count in standing.findings.items():
                findings.add_metric([name, *labels], count)
            for code, count in standing.accepted.items():
                accepted.add_metric([name, code], count)
        return ready, findings, accepted, not_judged
