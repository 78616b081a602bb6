"""Words for what is accepted and what was not judged, and for how to accept a finding."""

import glob
from collections.abc import Callable, Iterable, Sequence
from typing import Final

from gitops.model.findings import Acceptance, Code, Finding
from gitops.model.plan import Plan
from gitops.model.rules import Match, Rule, config_item
from gitops.model.wording import counted, listed
from gitops.report import live
from gitops.report.pasting import without_keys

Quote = Callable[[object], str]
"""Sets a name from the repository, as the output needs it."""

HOW_TO_ACCEPT: Final = "To accept a finding, list it in poolsync.yaml with your reason, as in:"
_BY_POOL = (Code.LEAK, Code.UNDECIDED, Code.BLOCKED, Code.UNCOVERED)
"""A further pool makes a new question of these. The pools of others come and go with edits."""
_MOST_POOLS = 12


def judged(plan: Plan) -> int:
    """How many workloads."""
    return sum(len(cluster.coverage) for cluster in plan.clusters) + live.not_in_git(plan)


def how_many(not_judged: Iterable[Finding]) -> int:
    """Objects and inputs, of which one finding may stand for several."""
    return sum(1 + len(finding.others) for finding in not_judged)


def counts(plan: Plan) -> dict[str, int]:
    """For JSON and for a PoolSync's status."""
    return {
        "judged": judged(plan),
        "accepted": len(plan.accepted),
        "notJudged": how_many(plan.not_judged),
    }


def account(plan: Plan, quote: Quote = str) -> str:
    """What the verdict rests on. Empty if all is the fleet's own, and judged, and none accepted."""
    extent = (
        account_of(judged(plan), plan.accepted, plan.not_judged, quote) if plan.clusters else ""
    )
    return f"{extent} {plan.pools_from(quote)}".strip()


def account_of(
    workloads: int, accepted: Sequence[Finding], not_judged: Sequence[Finding], quote: Quote = str
) -> str:
    parts = [f"Accepted: {counted(len(accepted), 'finding')}."] if accepted else []
    if not_judged:
        names = subjects(not_judged, quote)
        parts.append(f"Not judged: {how_many(not_judged):,}{f' ({names})' if names else ''}.")
    return " ".join([f"Judged: {counted(workloads, 'workload')}.", *parts]) if parts else ""


def subjects(findings: Iterable[Finding], quote: Quote = str) -> str:
    """The objects that they are about, or else their places."""
    about = (one for finding in findings for one in finding.objects or [finding.place])
    return listed(map(quote, dict.fromkeys(str(one) for one in about if one)), 3)


def why_accepted(finding: Finding) -> str:
    """Empty for a finding that stands."""
    item = finding.acceptance
    return f"Accepted at {item.place}: {item.reason}" if item else ""


def example(plan: Plan, findings: Iterable[Finding]) -> str | None:
    """The item that would accept the first of these that only its owner can settle."""
    if plan.live and plan.live.audit:
        return None
    open_questions = (
        f
        for f in findings
        if (not f.is_error or f.code is Code.UNJUDGED) and f.code is not Code.UNREADABLE
    )
    items = (_item_for(f) for f in open_questions if not (f.fixable or _shares_its_file(f, plan)))
    return next((without_keys(item, plan.config_keys) for item in items), None)


def _shares_its_file(finding: Finding, plan: Plan) -> bool:
    """Whether only a file names it, and an item for that file would accept an object too."""
    if finding.workload or finding.subject or finding.pools or not finding.place:
        return False
    alike = (f for f in plan.findings if f.code is finding.code and f.workload)
    return any(f.place and f.place.file == finding.place.file for f in alike)


def _item_for(finding: Finding) -> str:
    """As narrow as it can be, so that the same fault elsewhere is still reported."""
    ref, match = finding.workload, {}
    if ref and finding.others:
        match = {"kind": glob.escape(ref.kind)}
    elif ref:
        match = Match.exactly(ref.kind, ref.namespace, ref.name).given
        match |= {"component": glob.escape(ref.component)} if ref.component else {}
    elif isinstance(finding.subject, Rule | Acceptance):
        match = {key: glob.escape(part) for key, part in finding.subject.match.given.items()}
    elif finding.place and not finding.pools:
        match = {"file": glob.escape(finding.place.file)}
    by_pool = finding.code in _BY_POOL and len(finding.pools) <= _MOST_POOLS
    pools = finding.pools if by_pool or not ref else ()
    fields = {"code": finding.code, "match": match, "pools": tuple(map(glob.escape, pools))}
    given = {key: value for key, value in fields.items() if value}
    return f"{config_item('accept', given)}    reason:  # required\n"
