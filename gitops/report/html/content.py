"""All that the page shows, already in words. Its script only lays them out."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gitops.model.coverage import Cell, Coverage
from gitops.model.findings import Code, Finding, tally
from gitops.model.grouping import grouped
from gitops.model.plan import ClusterPlan, Edit, Plan
from gitops.model.pools import HOURS_A_MONTH
from gitops.model.wording import counted, listed, printable
from gitops.model.workloads import Ref
from gitops.report.accepting import account_of, why_accepted
from gitops.report.cost.bill import Bill, bills
from gitops.report.data import Data
from gitops.report.explain import VERDICTS, Subject, entries_by_origin, facts
from gitops.report.html.costs import costs, leak_cost, node_price
from gitops.report.html.explanations import Explanations
from gitops.report.html.fixes import Fixes
from gitops.report.live import sightings
from gitops.report.matrix import LOOKS, SHORT_KINDS, rows_of
from gitops.report.patch import shown_hunks
from gitops.report.pools import pool_facts


def content(plan: Plan) -> Data:
    unread = (finding for finding in plan.findings if finding.code is Code.UNREADABLE)
    fixes = Fixes(plan)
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
            _Cluster(plan, cluster, bill, fixes).data()
            for cluster, bill in zip(plan.clusters, bills(plan), strict=True)
        ],
    }


class _Cluster:
    def __init__(self, plan: Plan, cluster: ClusterPlan, bill: Bill, fixes: Fixes) -> None:
        self._plan, self._bill, self._fixes = plan, bill, fixes
        pools = sorted(cluster.pools, key=lambda pool: _by_number(pool.name))
        self._cluster = replace(cluster, pools=tuple(pools), coverage=tuple(_shown(plan, cluster)))
        self._leaks = {leak.workload.ref: leak for leak in bill.leaks}
        self._seen = sightings(plan)
        here = (f for f in plan.findings if f.cluster in (cluster.name, None))
        self._findings = [finding for finding in here if finding.code is not Code.UNREADABLE]
        self._findings_of = grouped((ref, f) for f in self._findings for ref in f.objects)
        self._accepted = [f for f in plan.accepted if f.cluster in (cluster.name, None)]
        self._accepted_of = grouped((ref, f) for f in self._accepted for ref in f.objects)
        self._not_judged = [f for f in plan.not_judged if f.cluster in (cluster.name, None)]
        self._namesakes: Counter[str] = Counter()

    def data(self) -> Data:
        cluster, explanations = self._cluster, Explanations(self._cluster.pools)
        rows = rows_of(cluster)
        shown = {ref for row in rows for ref in self._refs(row)}
        elsewhere = (
            f for f in self._findings if f.workload not in shown and f.code is not Code.UNJUDGED
        )
        unjudged = (f for f in self._not_judged if f.code is Code.UNJUDGED)
        words = {
            "name": cluster.name,
            "tally": tally(self._findings),
            "partial": bool(self._not_judged),
            "summary": self._summary(),
            "pools": [
                {"name": pool.name, "facts": ", ".join(pool_facts(pool)), "price": node_price(pool)}
                for pool in cluster.pools
            ],
            "rows": [self._row(row) | {"strips": explanations.strips_of(row)} for row in rows],
            "findings": [self._with_remedy(f, f.workload) for f in elsewhere],
            "unjudged": [
                _finding(finding) for finding in unjudged if finding not in self._plan.off
            ],
            "accepted": [_finding(finding) for finding in self._accepted],
            "costs": costs(self._bill),
        }
        return dict(_all_printable(words)) | explanations.data()

    def _summary(self) -> str:
        found = tally(self._findings)
        calm = "No finding in what could be judged" if self._not_judged else "In sync"
        calm = calm if self._plan.complete else "No finding in what could be read"
        cluster, live = self._cluster, self._plan.live
        workloads = counted(len(cluster.coverage), "workload")
        pools = counted(len(cluster.pools), "pool")
        where = f", as they are in {live.context or 'the cluster'}" if live else ""
        if live and (unread := sum(row.workload.ref not in self._seen for row in cluster.coverage)):
            where += f", but for {counted(unread, 'workload')} from git"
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
        refs, leak = self._refs(row), self._leaks.get(ref)
        findings, accepted = (
            [*dict.fromkeys(finding for one in refs for finding in by_ref.get(one, ()))]
            for by_ref in (self._findings_of, self._accepted_of)
        )
        kind = SHORT_KINDS.get(ref.kind.lower(), ref.kind.lower())
        return {
            "id": self._unique("/".join(filter(None, (kind, ref.namespace, ref.short)))),
            "title": str(ref),
            "namespace": ref.namespace,
            "kind": kind,
            "name": ref.short,
            "cells": "".join(LOOKS[row.outlook(pool.name)].sign for pool in self._cluster.pools),
            "facts": [[*pair] for pair in known.items()],
            "tolerations": [[*pair] for pair in entries_by_origin(subject).items()],
            "findings": [self._with_remedy(finding, refs[-1]) for finding in findings],
            "accepted": [_finding(finding) for finding in accepted],
            "edits": [*self._fixes.diffs(self._cluster.name, refs[-1], findings)],
            "leak": leak_cost(leak) if leak else None,
        }

    def _refs(self, row: Coverage) -> list[Ref]:
        """A live row also stands for its counterpart in git, which comes last."""
        observed = self._seen.get(row.workload.ref)
        return [row.workload.ref, *([observed.in_git] if observed and observed.in_git else [])]

    def _unique(self, name: str) -> str:
        """For a link, since two sources may yield objects of one name."""
        self._namesakes[name] += 1
        return name if self._namesakes[name] == 1 else f"{name}/{self._namesakes[name]}"

    def _with_remedy(self, finding: Finding, ref: Ref | None) -> Data:
        return _finding(finding) | {"remedy": [*self._fixes.remedy(finding, ref)]}


def _by_number(name: str) -> list[str | int]:
    """A sort key that puts `team-2` before `team-10`."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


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
        "message": finding.message,
        "reason": why_accepted(finding),
        "snippet": (finding.snippet or "").splitlines(),
        "pools": [*finding.pools],
    }


def _all_printable(value: Any) -> Any:
    """A name must not be able to reverse the text beside it, or hide a line of a diff."""
    if isinstance(value, dict):
        return {key: _all_printable(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_all_printable(one) for one in value]
    return printable(value) if isinstance(value, str) else value
