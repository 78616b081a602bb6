"""The outputs that `diff`, `check` and `sync` share beside text: for programs and for CI.

Each is imported where it is asked for, since a hook waits for every import.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from gitops.model.findings import Code, Finding
from gitops.model.plan import Plan
from gitops.report.data import as_json, finding_data

if TYPE_CHECKING:
    from gitops.planner.compare.comparison import Comparison


class ReportFormat(StrEnum):
    """The choices of `--output` for `check` and `sync`."""

    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    GITHUB = "github"
    SARIF = "sarif"


def judged_report(output: str, plan: Plan, comparison: "Comparison | None", verbose: bool) -> str:
    """Of the files as they stand."""
    if output == ReportFormat.MARKDOWN:
        from gitops.report.ci.markdown import markdown

        return markdown(plan, comparison, verbose=verbose)
    if output != ReportFormat.JSON:
        return _on_lines(output, plan, plan.findings, comparison)
    if comparison is None:
        return as_json(plan)
    from gitops.report.comparison import as_data
    from gitops.report.cost.change import cost_change_data

    base = as_data(comparison, finding_data) | {"cost": cost_change_data(comparison)}
    return as_json(plan, base=base)


def synced_report(output: str, plan: Plan, verbose: bool, **more: Any) -> str:
    """Of the files once the edits are made."""
    if output == ReportFormat.MARKDOWN:
        from gitops.report.ci.markdown import edits_markdown

        return edits_markdown(plan, verbose=verbose)
    if output != ReportFormat.JSON:
        return _on_lines(output, plan, plan.remaining, None)
    return as_json(plan, **more)


def _on_lines(
    output: str, plan: Plan, findings: Sequence[Finding], comparison: "Comparison | None"
) -> str:
    """The formats in which a forge shows each finding on its line."""
    from gitops.report.ci.annotations import annotations, loosening_notices
    from gitops.report.ci.sarif import sarif

    if output == ReportFormat.SARIF:
        return sarif([*findings, *plan.accepted], plan.in_repository, comparison)
    if comparison is None:
        return annotations([*findings, *plan.accepted], plan.in_repository)
    old = {f for f in comparison.old if f.code is not Code.UNREADABLE}
    shown = [*(f for f in findings if f not in old), *comparison.accepted]
    notices = loosening_notices(comparison, plan.in_repository)
    return annotations(shown, plan.in_repository) + notices
