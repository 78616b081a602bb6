"""The outputs that `diff`, `check` and `sync` share beside text: for programs and for CI."""

from enum import StrEnum
from typing import Any

from gitops.model.findings import Code
from gitops.model.plan import Plan
from gitops.planner.compare.comparison import Comparison
from gitops.report import comparison as changes
from gitops.report.ci.annotations import annotations, loosening_notices
from gitops.report.ci.markdown import edits_markdown, markdown
from gitops.report.ci.sarif import sarif
from gitops.report.cost.change import cost_change_data
from gitops.report.data import as_json, finding_data


class ReportFormat(StrEnum):
    """The choices of `--output` for `check` and `sync`."""

    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    GITHUB = "github"
    SARIF = "sarif"


def judged_report(output: str, plan: Plan, comparison: Comparison | None, verbose: bool) -> str:
    """Of the files as they stand."""
    if output == ReportFormat.MARKDOWN:
        return markdown(plan, comparison, verbose=verbose)
    if output == ReportFormat.SARIF:
        return sarif([*plan.findings, *plan.accepted], plan.in_repository, comparison)
    if output == ReportFormat.GITHUB and comparison:
        old = {f for f in comparison.old if f.code is not Code.UNREADABLE}
        shown = [*(f for f in plan.findings if f not in old), *comparison.accepted]
        notices = loosening_notices(comparison, plan.in_repository)
        return annotations(shown, plan.in_repository) + notices
    if output == ReportFormat.GITHUB:
        return annotations([*plan.findings, *plan.accepted], plan.in_repository)
    if comparison is None:
        return as_json(plan)
    base = changes.as_data(comparison, finding_data) | {"cost": cost_change_data(comparison)}
    return as_json(plan, base=base)


def synced_report(output: str, plan: Plan, verbose: bool, **more: Any) -> str:
    """Of the files once the edits are made."""
    if output == ReportFormat.MARKDOWN:
        return edits_markdown(plan, verbose=verbose)
    if output == ReportFormat.SARIF:
        return sarif([*plan.remaining, *plan.accepted], plan.in_repository)
    if output == ReportFormat.GITHUB:
        return annotations([*plan.remaining, *plan.accepted], plan.in_repository)
    return as_json(plan, **more)
