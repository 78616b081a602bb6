"""All that the page shows, already in words. Its script only lays them out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gitops.cost.amounts import Amount, monthly_range
from gitops.model.coverage import Cell, Coverage
from gitops.model.findings import Code, Finding, tally
from gitops.model.grouping import grouped
from gitops.model.plan import ClusterPlan, Edit, Plan
from gitops.model.pools import HOURS_A_MONTH
from gitops.model.wording import counted, listed, printable
from gitops.model.workloads import Ref
from gitops.report.accepting import account_of, why_accepted
from gitops.report.cost.bill import Bill, bills, exposure_words, size_words, total_words
from gitops.report.cost.data import cents
from gitops.report.data import Data
from gitops.report.explain import VERDICTS, Subject, entries_by_origin, facts
from gitops.report.html.explanations import Explanations
from gitops.report.live import sightings
from gitops.report.matrix import LOOKS, SHORT_KINDS, rows_of
from gitops.report.patch import shown_hunks
from gitops.report.pools import pool_facts


def content(plan: Plan) -> Data:
    unread = (finding for finding in plan.findings if finding.code is Code.UNREADABLE)
    return {
        "states": [
            {"name": cell, "word": LOOKS[cell].word, "sign": LOOKS[cell].sign}
            | {"meaning": LOOKS[cell].meaning, "verdict": VERDICTS[cell][0]}
            for cell in Cell
        ],
        "hours": HOURS_A_MONTH,
        "unreadable": _all_printable([_finding(finding) for finding in unread]),
        "edits": _all_printable([_edit(edit) for edit in plan.edits]),
        "clusters": [
            _Cluster(plan, cluster).data(bill)
            for cluster, bill in zip(plan.clusters, bills(plan), strict=True)
        ],
    }


class _Cluster:
    def __init__(self, plan: Plan, cluster: ClusterPlan) -> None:
        self._plan = plan
        self._cluster = replace(cluster, coverage=tuple(_shown(plan, cluster)))
        self._seen = sightings(plan)
        here = (f for f in plan.findings if f.cluster in (cluster.name, None))
        self._findings = grouped((f.workload, f) for f in here if f.code is not Code.UNREADABLE)
        self._accepted = [f for f in plan.accepted if f.cluster in (cluster.name, None)]
        self._accepted_of = grouped((finding.workload, finding) for finding in self._accepted)
        self._not_judged = [f for f in plan.not_judged if f.cluster in (cluster.name, None)]
        self._edits: dict[Ref | None, list[Data]] = defaultdict(list)
        for number, edit in enumerate(plan.edits):
            for outcome in (one for change in edit.changes for one in change.outcomes):
                if outcome.cluster == cluster.name:
                    pools = [*outcome.gains, *outcome.loses]
                    self._edits[outcome.workload].append({"edit": number, "pools": pools})

    def data(self, bill: Bill) -> Data:
        cluster, explanations = self._cluster, Explanations(self._cluster.pools)
        rows = rows_of(cluster)
        shown = {row.workload.ref for row in rows}
        elsewhere = (f for ref, those in self._findings.items() if ref not in shown for f in those)
        unjudged = (f for f in self._not_judged if f.code is Code.UNJUDGED)
        words = {
            "name": cluster.name,
            "summary": self._summary(),
            "pools": [
                {"name": pool.name, "facts": ", ".join(pool_facts(pool))} for pool in cluster.pools
            ],
            "rows": [self._row(row) | {"strips": explanations.strips_of(row)} for row in rows],
            "findings": [
                _finding(finding) for finding in elsewhere if finding.code is not Code.UNJUDGED
            ],
            "unjudged": [
                _finding(finding) for finding in unjudged if finding not in self._plan.off
            ],
            "accepted": [_finding(finding) for finding in self._accepted],
            "costs": _costs(bill),
        }
        return dict(_all_printable(words)) | explanations.data()

    def _summary(self) -> str:
        found = tally([finding for those in self._findings.values() for finding in those])
        calm = "No finding in what could be judged" if self._not_judged else "In sync"
        calm = calm if self._plan.complete else "No finding in what could be read"
        cluster, live = self._cluster, self._plan.live
        workloads = counted(len(cluster.coverage), "workload")
        pools = counted(len(cluster.pools), "pool")
        where = f", as they are in {live.context or 'the cluster'}" if live else ""
        absent = f" Not in the cluster: {listed(live.absent)}." if live and live.absent else ""
        account = account_of(len(cluster.coverage), self._accepted, self._not_judged)
        account = f"{account} {self._plan.pools_from()}".strip()
        return f"{found or calm}: {workloads} on {pools}{where}.{absent} {account}".rstrip()

    def _row(self, row: Coverage) -> Data:
        ref, observed = row.workload.ref, self._seen.get(row.workload.ref)
        subject = Subject(self._cluster, row, (), observed)
        known = facts(subject)
        if self._plan.live and not observed:
            known["cluster"] = "its kind is not read there, so this row is from git"
        return {
            "title": str(ref),
            "namespace": ref.namespace,
            "kind": SHORT_KINDS.get(ref.kind.lower(), ref.kind.lower()),
            "name": ref.short,
            "cells": "".join(LOOKS[row.outlook(pool.name)].sign for pool in self._cluster.pools),
            "facts": [[*pair] for pair in known.items()],
            "tolerations": [[*pair] for pair in entries_by_origin(subject).items()],
            "findings": [_finding(finding) for finding in self._findings.get(ref, ())],
            "accepted": [_finding(finding) for finding in self._accepted_of.get(ref, ())],
            "edits": self._edits.get(observed.in_git if observed else ref, []),
        }


def _shown(plan: Plan, cluster: ClusterPlan) -> Iterator[Coverage]:
    """The live workloads, and git's for the kinds that were not read from the cluster."""
    replaced: set[Ref | None] = set(plan.live.absent if plan.live else ())
    for observed in plan.live.sightings if plan.live else ():
        replaced.update([observed.in_git, observed.coverage.workload.ref])
        yield observed.coverage
    yield from (row for row in cluster.coverage if row.workload.ref not in replaced)


def _edit(edit: Edit) -> Data:
    lines = "".join(shown_hunks(edit)).replace("\ufeff", "").expandtabs().split("\n")[:-1]
    return {"file": edit.file, "lines": lines}


def _finding(finding: Finding) -> Data:
    return {
        "code": finding.code,
        "severity": "accepted" if finding.acceptance else finding.severity,
        "about": str(finding.workload or finding.cluster or ""),
        "place": str(finding.place or ""),
        "fixable": finding.fixable,
        "message": finding.message,
        "reason": why_accepted(finding),
        "snippet": (finding.snippet or "").splitlines(),
        "pools": [*finding.pools],
    }


def _costs(bill: Bill) -> Data:
    pools = [
        _bar(pool.name, f"nodes: {size_words(pool)}", monthly_range(pool))
        for pool in bill.cluster.pools
    ]
    leaks = []
    namesakes = Counter(leak.workload.ref.name for leak in bill.leaks)
    for leak in bill.leaks:
        ref = leak.workload.ref
        name = ref.name if namesakes[ref.name] == 1 else str(ref)
        nodes, monthly = leak.exposure.nodes, leak.exposure.monthly
        detail = "nodes: any number" if nodes is None else f"nodes: at most {nodes:,}"
        for amount in (*monthly.amounts, *([Amount()] if monthly.unpriced else [])):
            leaks.append(_bar(name, detail, amount))
    return {
        "pools": pools,
        "total": total_words(bill.total),
        "leaks": leaks,
        "exposure": exposure_words(bill.exposure) if bill.leaks else None,
    }


def _bar(name: str, detail: str, amount: Amount) -> Data:
    least, most = map(cents, amount.bounds)
    about = {"name": name, "detail": detail, "words": str(amount)}
    return about | {"least": least, "most": most, "currency": amount.currency}


def _all_printable(value: Any) -> Any:
    """A name must not be able to reverse the text beside it, or hide a line of a diff."""
    if isinstance(value, dict):
        return {key: _all_printable(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_all_printable(one) for one in value]
    return printable(value) if isinstance(value, str) else value
