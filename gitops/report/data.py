"""The JSON that every command prints. Fields are only ever added."""

import json
from dataclasses import asdict
from typing import Any, Final

from gitops.model.findings import Finding
from gitops.model.plan import Change, Edit, Plan
from gitops.model.pools import Pool
from gitops.model.resources import MILLI, ResourceList
from gitops.model.workloads import Ref
from gitops.report.accepting import counts
from gitops.report.live import live_data, owner_data
from gitops.report.patch import shown_diff

SCHEMA: Final = 1

Data = dict[str, Any]


def as_json(plan: Plan, **more: Any) -> str:
    repositories = [asdict(one) for one in plan.pool_repositories]
    data = {
        "schema": SCHEMA,
        "findings": [finding_data(finding) for finding in plan.findings],
        "edits": [_edit(plan, edit) for edit in plan.edits],
        "remaining": [finding_data(finding) for finding in plan.remaining],
        "accepted": [finding_data(finding) for finding in plan.accepted],
        "counts": counts(plan),
        **({"poolRepositories": repositories} if repositories else {}),
        **({"live": live_data(plan.live)} if plan.live else {}),
    }
    return json.dumps(data | more, indent=2) + "\n"


def finding_data(finding: Finding) -> Data:
    item = finding.acceptance
    return {
        "code": finding.code,
        "severity": finding.severity,
        **workload_data(finding.cluster, finding.workload),
        "pools": list(finding.pools),
        "taints": [str(taint) for taint in finding.taints],
        "file": finding.place.file if finding.place else None,
        "line": finding.place.line if finding.place else None,
        "fixable": finding.fixable,
        "message": finding.message,
        "snippet": finding.snippet,
        "owner": owner_data(finding.owner),
        **({"reason": item.reason, "acceptedAt": str(item.place)} if item else {}),
    }


def workload_data(cluster: str | None, ref: Ref | None) -> Data:
    fields = ("kind", "namespace", "name", "component")
    return {"cluster": cluster, **{field: getattr(ref, field, None) or None for field in fields}}


def resources_data(resources: ResourceList | None) -> Data | None:
    return {"cpu": resources.cpu / MILLI, "memory": resources.memory} if resources else None


def _edit(plan: Plan, edit: Edit) -> Data:
    return {
        "file": edit.file,
        "diff": shown_diff(plan, edit),
        "changes": [_change(change) for change in edit.changes],
    }


def _change(change: Change) -> Data:
    return {
        "path": change.label,
        "line": change.place.line,
        "field": change.field,
        "valuesAdded": [one.manifest() for one in change.values_added],
        "valuesRemoved": [one.manifest() for one in change.values_removed],
        "added": [entry.manifest() for entry in change.added],
        "removed": [entry.manifest() for entry in change.removed],
        "carried": [entry.manifest() for entry in change.carried],
        "workloads": [
            workload_data(o.cluster, o.workload)
            | {"gains": list(o.gains), "loses": list(o.loses), "restarts": o.restarts}
            | {"pods": o.pods, "holds": [_node(pool) for pool in o.holds], "addon": o.addon}
            for o in change.outcomes
        ],
    }


def _node(pool: Pool) -> Data:
    """`monthly` is the price of the dearest, where nodes may differ."""
    cost = pool.cost
    return {
        "pool": pool.name,
        "instanceType": pool.instance_type,
        "monthly": float(round(cost.monthly, 2)) if cost else None,
        "currency": cost.currency if cost else None,
    }
