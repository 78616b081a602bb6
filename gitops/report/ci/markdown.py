"""A plan for a pull request or a job summary: the verdict first, and the details folded."""

from collections.abc import Sequence
from typing import Final

from gitops.cost.holding import holding
from gitops.model.errors import Place
from gitops.model.findings import NOT_JUDGED, Code, Finding
from gitops.model.plan import Edit, Plan
from gitops.model.wording import counted, listed
from gitops.planner.compare.comparison import Comparison
from gitops.report import accepting, live
from gitops.report import comparison as words
from gitops.report.causes import (
    HOW_TO_SEE_ALL,
    FindingGroup,
    across_clusters,
    alike_edits,
    by_cause,
    in_clusters,
)
from gitops.report.ci.markup import Section, assembled, code, fenced, figures, prose
from gitops.report.ci.new_pools import new_pools_section
from gitops.report.cost.change import cost_lines, cost_summary
from gitops.report.pasting import fitted
from gitops.report.patch import shown_hunks

MOST_BYTES: Final = 65_000
"""Within GitHub's limit for a comment, which is the lowest of the places that this goes."""

_MOST_OPEN = 5


def markdown(
    plan: Plan,
    comparison: Comparison | None = None,
    most_bytes: int = MOST_BYTES,
    verbose: bool = False,
) -> str:
    counting, write = comparison.new if comparison else plan.findings, _Sections(plan, verbose)
    new = "new " if comparison else ""
    lines = [_verdict(plan, counting, "No new errors" if comparison else None, new)]
    sections = write.findings(counting, new)
    if comparison:
        lines.append(f"Against {code(comparison.ref)}: {words.summary(comparison)}")
        lines.append(figures(cost_summary(comparison)))
        sections += write.change(comparison)
    lines.append(accepting.account(plan, code))
    sections += write.accepting(counting)
    if plan.edits:
        fixes = live.fixed_by_edits(counting)
        fixing = f", which fixes {counted(fixes, f'{new}error')}" if fixes else ""
        files = counted(len(plan.edits), "file")
        lines.append(f"`poolsync sync --commit` edits {files}{fixing}. {_restarts(plan)}")
        sections += [write.prices(), write.edits()]
    return assembled([*lines, live.patches_forecast(plan), write.remark], sections, most_bytes)


def edits_markdown(plan: Plan, most_bytes: int = MOST_BYTES, verbose: bool = False) -> str:
    """For edits that are made: a request's description, or what `sync` did."""
    done = f"{plan.edited.capitalize()} updated in {counted(len(plan.edits), 'file')}"
    lines = [_verdict(plan, plan.remaining, done if plan.edits else None, "remaining ")]
    if plan.edits:
        fixed = live.fixed_by_edits(plan.findings)
        lines.append(f"The edits fix {counted(fixed, 'error')}. {_restarts(plan)}")
    write = _Sections(plan, verbose)
    sections = [
        write.outcomes(),
        write.prices(),
        *write.findings(plan.remaining, "remaining "),
        *write.accepting(plan.remaining),
        write.edits(),
    ]
    lines += [live.patches_made(plan), accepting.account(plan, code), write.remark]
    return assembled(lines, sections, most_bytes)


def _verdict(plan: Plan, findings: Sequence[Finding], calm: str | None, adjective: str) -> str:
    """`calm` is said in place of no errors, where the report is not about the whole fleet."""
    errors = [finding for finding in findings if finding.is_error]
    said = words.verdict(
        findings, calm or ("no errors" if plan.not_judged else "In sync"), adjective
    )
    if any(f.code in NOT_JUDGED for f in errors) or (plan.not_judged and not calm):
        said = f"Not everything could be judged: {said}"
    doubtful = findings or plan.not_judged
    return f"### {'❌' if errors else '⚠️' if doubtful else '✅'} poolsync: {said}"


class _Sections:
    """Writes the sections of one report. A title counts all that its items stand for."""

    def __init__(self, plan: Plan, verbose: bool) -> None:
        self._plan = plan
        self._verbose = verbose
        self.remark = ""
        """How to see everything, once a section has left something out."""

    def findings(self, findings: Sequence[Finding], adjective: str) -> list[Section]:
        return [
            self._counted([f for f in findings if f.is_error], f"{adjective}error", _MOST_OPEN),
            self._counted([f for f in findings if not f.is_error], f"{adjective}warning"),
        ]

    def accepting(self, findings: Sequence[Finding]) -> list[Section]:
        example = accepting.example(self._plan, findings)
        how = [accepting.HOW_TO_ACCEPT + fenced(example, "yaml")] if example else []
        accepted = self._counted(self._plan.accepted, "accepted finding")
        return [accepted, Section("How to accept a finding", how)]

    def change(self, comparison: Comparison) -> list[Section]:
        pools = list(words.pool_lines(comparison, code, self._verbose))
        costs = [figures(line) for line in cost_lines(comparison, code, self._verbose)]
        shifts = list(words.shift_lines(comparison, code, self._verbose))
        restarts = list(words.restart_lines(comparison, code, self._verbose))
        restarting = counted(sum(shift.restarts for shift in comparison.shifts), "workload")
        fixed = list(words.fixed_lines(comparison, code, self._verbose))
        unread = self._items([one for one in comparison.old if one.code is Code.UNREADABLE])
        old = [one for one in comparison.old if one.code is not Code.UNREADABLE]
        loosened = list(words.loosened_lines(comparison, code, self._verbose))
        return [
            Section(words.LOOSENED, loosened, most_open=2 * _MOST_OPEN),
            Section("Pools", pools, most_open=_MOST_OPEN),
            new_pools_section(self._plan, comparison, self._verbose),
            Section("Cost a month", costs, most_open=_MOST_OPEN),
            Section("Workloads that gain or lose a pool", shifts, most_open=_MOST_OPEN),
            Section(f"The pods of {restarting} restart", restarts),
            Section(counted(len(comparison.fixed), "fixed finding"), fixed),
            Section("Still unreadable, and so not checked", unread, most_open=_MOST_OPEN),
            self._counted(old, "older finding"),
        ]

    def edits(self) -> Section:
        items = [self._edit(*same) for same in alike_edits(self._plan.edits, self._verbose)]
        return Section(counted(len(self._plan.edits), "edit"), items)

    def outcomes(self) -> Section:
        changes = [change for edit in self._plan.edits for change in edit.changes]
        outcomes = (outcome for change in changes for outcome in change.outcomes)
        lines = [
            f"{code(o.workload)}{where} {words.moves(o.gains, o.loses, code) or 'keeps its pools'}."
            for o, where in across_clusters(outcomes, code, self._verbose)
        ]
        lines += dict.fromkeys(change.caveat for change in changes if change.caveat)
        return Section("Workloads", lines, most_open=2 * _MOST_OPEN)

    def prices(self) -> Section:
        lines = [
            figures(f"{code(outcome.workload)}{where} {holding(outcome, code)}.")
            for outcome, where in across_clusters(self._plan.priced_outcomes, code, self._verbose)
        ]
        return Section("What the edits can cost", lines, most_open=_MOST_OPEN)

    def _counted(self, findings: Sequence[Finding], noun: str, most_open: int = 0) -> Section:
        return Section(counted(len(findings), noun), self._items(findings), most_open)

    def _items(self, findings: Sequence[Finding]) -> list[str]:
        groups = by_cause((fitted(one, self._plan.config_keys) for one in findings), self._verbose)
        if any(group.is_abridged for group in groups):
            self.remark = HOW_TO_SEE_ALL
        return list(map(self._finding, groups))

    def _finding(self, group: FindingGroup) -> str:
        finding = group.told
        parts = [f"**{finding.code}**", group.subject(code)]
        parts.append(in_clusters(group.clusters, code).strip())
        parts += [f"at {code(self._at(finding.place))}"] if finding.place else []
        parts += ["(fixable)"] if finding.fixable else []
        said = f"{' '.join(filter(None, parts))}{group.times}: {prose(finding.message)}"
        rows = group.rows(code, self._at)
        if reason := accepting.why_accepted(finding):
            said += f" {prose(reason)}"
        elif finding.snippet:
            said += fenced(finding.snippet, "yaml")
            rows = [*filter(None, [group.rule_note(code)]), *rows]
        return "\n  - ".join([said, *rows])

    def _edit(self, edit: Edit, *same: Edit) -> str:
        files = [code(self._plan.in_repository(one.file)) for one in (edit, *same)]
        alike = ", in the same way" if same else ""
        lists = listed(dict.fromkeys(code(change.label) for change in edit.changes))
        diff = "".join(shown_hunks(edit)).replace("\ufeff", "")
        return f"{listed(files)}{alike}: {lists}{fenced(diff, 'diff')}"

    def _at(self, place: Place) -> str:
        return str(Place(self._plan.in_repository(place.file), place.line))


def _restarts(plan: Plan) -> str:
    return f"That restarts the pods of {live.edits_restart(plan)}."
