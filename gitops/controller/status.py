"""Says where a PoolSync stands, in a status that changes only when that does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Final

from gitops.cluster.client import Object
from gitops.controller.failures import Failure
from gitops.controller.rollouts import Rollout, halts
from gitops.controller.runtime.fields import MOST_CHARACTERS, one_line, shortened, timestamp
from gitops.controller.spec import Spec, WriteBack
from gitops.live.step import Ledger
from gitops.model.findings import NOT_JUDGED, Finding
from gitops.model.live import PatchRecord
from gitops.model.owners import PatchMode
from gitops.model.plan import Plan
from gitops.model.wording import counted, listed
from gitops.report.accepting import account, counts

MOST_FINDINGS: Final = 50
MOST_RECORDS: Final = 100


@dataclass(frozen=True, slots=True)
class StatusCondition:
    """One of `status.conditions`, without its time and generation. `holds` is None for Unknown."""

    type: str
    holds: bool | None
    reason: str
    message: str = ""


def readiness(
    failures: Sequence[Failure], progress: str | None, done: str
) -> list[StatusCondition]:
    """Ready, Reconciling and Stalled, as kstatus reads them. The last two are never both true."""
    failure = min(failures, key=lambda failure: failure.transient, default=None)
    if failure:
        ready = StatusCondition("Ready", False, failure.reason, failure.message)
    elif progress:
        ready = StatusCondition("Ready", None, "Progressing", progress)
    else:
        ready = StatusCondition("Ready", True, "Succeeded", done)
    stalled = failure is not None and not failure.transient
    reconciling = not stalled and not ready.holds
    return [
        ready,
        StatusCondition("Reconciling", reconciling, ready.reason, ready.message * reconciling),
        StatusCondition("Stalled", stalled, ready.reason, ready.message * stalled),
    ]


def success(spec: Spec, revisions: Object) -> str:
    """Ready does not mean free of errors, so it says what keeps them from being mended."""
    revision = f"{spec.origin.branch}@{(revisions['appliedRevision'] or '')[:10]}"
    if spec.live is PatchMode.REPORT and spec.write_back is WriteBack.NONE:
        return f"Reporting on {revision}. Nothing is patched or pushed."
    said = f"{'Following' if spec.live is PatchMode.REPORT else 'Enforcing'} {revision}."
    if proposal := revisions["proposal"]:
        return f"{said} Edits wait to be merged: {proposal.get('url', proposal['branch'])}"
    return said


def suspension() -> list[StatusCondition]:
    return [
        StatusCondition(
            "Ready", False, "Suspended", "Nothing is done until spec.suspend is false."
        ),
        StatusCondition("Reconciling", False, "Suspended"),
        StatusCondition("Stalled", False, "Suspended"),
    ]


def in_sync(plan: Plan | None) -> StatusCondition:
    if plan is None:
        return StatusCondition(
            "InSync", None, "NotJudged", "There is no plan to judge the cluster by."
        )
    if errors := sum(finding.is_error for finding in plan.findings):
        return StatusCondition(
            "InSync", False, "Errors", f"{counted(errors, 'error')}: see findings."
        )
    if plan.not_judged:
        return StatusCondition("InSync", None, "PartlyJudged", f"No errors. {account(plan)}")
    said = f"Git and the cluster have no errors. {account(plan)}".rstrip()
    return StatusCondition("InSync", True, "NoErrors", said)


def rollout_stalled(
    spec: Spec, rollouts: Sequence[Rollout], timeout: float, reported: Object
) -> StatusCondition:
    stalled = {one.daemon_set: one.stalled for one in rollouts if one.stalled}
    if not stalled and not timeout:
        why = "With --rollout-timeout=0, no rollout is followed."
        return StatusCondition("RolloutStalled", None, "NotFollowed", why)
    if not stalled and "rollouts" not in reported:  # A definition that has it gives it a default.
        why = (
            "The installed CustomResourceDefinition drops status.rollouts, so a restart may have "
            "lost some. Apply manifests/controller/crd.yaml."
        )
        return StatusCondition("RolloutStalled", None, "OutdatedDefinition", why)
    if not stalled:
        return StatusCondition("RolloutStalled", False, "NoneStalled")
    each = listed([f"{key} ({lacks})" for key, lacks in sorted(stalled.items())])
    said = f"The rollout of {counted(len(stalled), 'DaemonSet')} has timed out: {each}."
    if halts(rollouts, spec.halt_after):
        said += f" With haltAfter: {spec.halt_after}, nothing more is patched until one finishes."
        return StatusCondition("RolloutStalled", True, "Halted", said)
    return StatusCondition("RolloutStalled", True, "TimedOut", said)


def overlapping(shared: Mapping[str, frozenset[str]]) -> list[StatusCondition]:
    """Present only while it holds."""
    said = "".join(
        f"PoolSync {other} also claims DaemonSet {listed(sorted(keys))}. "
        for other, keys in shared.items()
    )
    said += "Leave each to one PoolSync: give it runOn: ignore in the other's poolsync.yaml."
    return [StatusCondition("Overlapping", True, "ClaimedTwice", said)] if shared else []


def conditions_in(status: Object) -> list[StatusCondition]:
    holds = {"True": True, "False": False}
    return [
        StatusCondition(one["type"], holds.get(one["status"]), one["reason"], one["message"])
        for one in status.get("conditions", ())
    ]


def conditions_data(
    wanted: Sequence[StatusCondition], current: Object, generation: int
) -> list[Object]:
    before = {condition["type"]: condition for condition in current.get("conditions", ())}
    data = []
    for condition in wanted:
        status = "Unknown" if condition.holds is None else str(condition.holds)
        old = before.get(condition.type, {})
        since = old["lastTransitionTime"] if old.get("status") == status else timestamp()
        data.append(
            {
                "type": condition.type,
                "status": status,
                "reason": condition.reason,
                "message": one_line(condition.message),
                "observedGeneration": generation,
                "lastTransitionTime": since,
            }
        )
    return data


def findings_data(findings: Sequence[Finding] | None) -> Object:
    if findings is None:
        return dict.fromkeys(("errors", "warnings", "findings"))
    errors = sum(finding.is_error for finding in findings)
    # Those that need a person go before those that a merge or a patch will end.
    first = sorted(findings, key=lambda f: (not f.is_error, f.fixable, f.code not in NOT_JUDGED))
    shown = [finding_data(finding) for finding in first[:MOST_FINDINGS]]
    return {"errors": errors, "warnings": len(findings) - errors, "findings": shown or None}


def pools_data(plan: Plan | None) -> list[Object] | None:
    repositories = plan.pool_repositories if plan else ()
    rows = [{"url": r.url, "ref": r.ref, "revision": r.commit} for r in repositories if r.commit]
    return rows or None


def pools_in(reported: Object) -> dict[tuple[str, str], str]:
    return {(row["url"], row["ref"]): row["revision"] for row in reported.get("pools", ())}


def counts_data(plan: Plan | None) -> Object:
    return counts(plan) if plan else dict.fromkeys(("judged", "accepted", "notJudged"))


def finding_data(finding: Finding) -> Object:
    message = "\n".join(filter(None, [finding.message, finding.snippet])).rstrip()
    if finding.snippet and len(message) > MOST_CHARACTERS:  # Half a command or a rule is no use.
        message = f"{finding.message}\n(Too long for a status. poolsync check --live prints it.)"
    fields = {
        "code": finding.code,
        "severity": finding.severity,
        "workload": finding.workload,
        "place": finding.place,
        "message": message,
    }
    return {name: shortened(str(value)) for name, value in fields.items() if value}


def ledger_data(ledger: Ledger) -> Object:
    """For the next leader, since an owner may wipe the count from the DaemonSet itself."""
    # A copy, because another object's loop may be patching.
    records = sorted(dict(ledger).items(), key=lambda item: (-item[1].count, item[0]))
    rows = [
        {"daemonSet": key, "taints": sorted(record.taints), "count": record.count}
        | ({"uid": record.uid} if record.uid else {})
        for key, record in records[:MOST_RECORDS]
    ]
    return {"patched": rows or None}


def ledger_in(reported: Object) -> Ledger:
    rows = reported.get("patched", ())
    return {
        row["daemonSet"]: PatchRecord(frozenset(row["taints"]), row["count"], row.get("uid", ""))
        for row in rows
    }


def rollouts_data(rollouts: Sequence[Rollout]) -> Object:
    """For the next leader, which goes on counting their time."""
    rows = [
        {
            "daemonSet": one.daemon_set,
            "uid": one.uid,
            "generation": one.generation,
            "unavailable": one.unavailable,
            "began": timestamp(one.began),
        }
        | ({"stalled": one.stalled, "inARow": one.in_a_row} if one.stalled else {})
        for one in rollouts
    ]
    return {"rollouts": rows}


def rollouts_in(reported: Object, pool_sync: str) -> list[Rollout]:
    return [
        Rollout(
            pool_sync=pool_sync,
            daemon_set=row["daemonSet"],
            uid=row["uid"],
            generation=row["generation"],
            unavailable=row["unavailable"],
            began=datetime.fromisoformat(row["began"]).timestamp(),
            stalled=row.get("stalled", ""),
            in_a_row=row.get("inARow", False),
        )
        for row in reported.get("rollouts", ())
    ]
