"""What a change does to the fleet, for a terminal."""

from collections.abc import Iterable

from gitops.model.findings import Code, tally
from gitops.model.plan import Plan
from gitops.planner.compare.comparison import Comparison
from gitops.report import accepting
from gitops.report import comparison as words
from gitops.report.cost.change import cost_lines, cost_summary
from gitops.report.terminal import DOUBTFUL, STRONG, TerminalPage
from gitops.report.text import (
    edits_text,
    findings_text,
    how_to_accept,
    next_step,
    sync_command,
    verdict_style,
)

_MOST_LINES = 10


def change_text(
    page: TerminalPage,
    plan: Plan,
    comparison: Comparison,
    options: str = "",
    *,
    edits: bool = False,
    prune: bool = False,
    committed: bool = True,
) -> None:
    """Of the findings it shows the new ones, and what stays unread. The others are counted.

    Unless the change is `committed`, `sync --commit` would not see it, and is not suggested.
    """
    at = "" if comparison.commit.startswith(comparison.ref) else f" ({comparison.commit[:10]})"
    page.paragraph(f"Against {comparison.ref}{at}: {words.summary(comparison)}", STRONG)
    if monthly := cost_summary(comparison):
        page.paragraph(monthly)
    _list(page, "Pools", words.pool_lines(comparison, verbose=page.verbose))
    _list(page, "Cost a month", cost_lines(comparison, verbose=page.verbose))
    _list(page, "Workloads", words.shift_lines(comparison, verbose=page.verbose))
    _list(page, "Pods restart", words.restart_lines(comparison, verbose=page.verbose))
    _list(page, "Fixed", words.fixed_lines(comparison, verbose=page.verbose))
    _list(page, words.LOOSENED, words.loosened_lines(comparison, verbose=page.verbose))
    findings_text(
        page, plan, [*comparison.new, *(f for f in comparison.old if f.code is Code.UNREADABLE)]
    )
    how_to_accept(page, plan, comparison.new)
    if edits:
        edits_text(page, plan)

    page.gap()
    verdict = words.verdict(comparison.new, "No new errors", "new ")
    page.paragraph(f"{verdict}.", verdict_style(comparison.new))
    if account := accepting.account(plan):
        page.paragraph(account)
    if old := comparison.old:
        page.paragraph(f"The base already has {tally(old)}.")
        next_step(page, f"poolsync check{options}", "lists them")
    if plan.edits and (edits or any(finding.fixable for finding in comparison.new)):
        flag, verb = (" --commit", "commits") if committed else ("", "writes")
        next_step(page, sync_command(options, prune) + flag, f"{verb} the edits")


def passed_text(page: TerminalPage, plan: Plan, comparison: Comparison | None) -> None:
    """For a hook that found nothing new: what its pass does not vouch for."""
    if comparison:
        _list(page, words.LOOSENED, words.loosened_lines(comparison, verbose=page.verbose))
    if plan.not_judged:
        page.gap()
        what = accepting.subjects(plan.not_judged) or "everything"
        page.paragraph(f"poolsync could not check {what}. `poolsync check` says more.", DOUBTFUL)


def _list(page: TerminalPage, title: str, lines: Iterable[str]) -> None:
    if not (items := list(lines)):
        return
    page.heading(title)
    most = len(items) if page.verbose else _MOST_LINES
    for item in items[:most]:
        page.paragraph(item, indent=2, label="- ")
    if rest := items[most:]:
        page.paragraph(f"and {len(rest):,} more, which --verbose lists", indent=4)
