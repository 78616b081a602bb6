"""`diff`, `check` and `sync`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from gitops.apply.files import write_edits
from gitops.cli.arguments import OUTPUT, Prune
from gitops.cli.base import compared, show_change
from gitops.cli.exits import exit_code
from gitops.cli.formats import ReportFormat, judged_report, synced_report
from gitops.cli.git_options import BaseRef, CommentOption, CommitFlags
from gitops.cli.live_options import HaltAfter, LivePlanFlags, RolloutTimeout
from gitops.cli.terminal import page_on, say, say_findings
from gitops.model.errors import InputError
from gitops.model.findings import NOT_JUDGED
from gitops.report.patch import patch
from gitops.report.text import check_text, diff_text, sync_text


class DiffFormat(StrEnum):
    """The choices of `diff --output`."""

    TEXT = "text"
    JSON = "json"
    PATCH = "patch"
    MARKDOWN = "markdown"
    GITHUB = "github"
    SARIF = "sarif"


Report = Annotated[ReportFormat, OUTPUT]
Verbose = Annotated[
    bool, typer.Option("--verbose", help="List each finding and edit, not each cause once.")
]


def diff(
    planning: LivePlanFlags,
    output: Annotated[DiffFormat, OUTPUT] = DiffFormat.TEXT,
    prune: Prune = False,
    fail_on_edits: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if there are edits.")
    ] = False,
    base_ref: BaseRef = None,
    comment: CommentOption = False,
    verbose: Verbose = False,
) -> int:
    """Show the findings, the edits that sync would write, and what they restart."""
    plan, comparison = compared(planning, base_ref, prune)
    plan = planning.rehearsed(plan)
    if comment:
        from gitops.cli.comment import keep_comment

        keep_comment(planning, plan, comparison)
    if output is DiffFormat.PATCH:
        sys.stdout.buffer.write(patch(plan))
        say_findings(plan, *NOT_JUDGED)
    elif output is not DiffFormat.TEXT:
        sys.stdout.write(judged_report(output, plan, comparison, verbose))
    else:
        with page_on(verbose=verbose) as page:
            if comparison:
                show_change(page, planning, plan, comparison, edits=True, prune=prune)
            else:
                diff_text(page, plan, planning.repeated, prune)
    return exit_code(plan, failed=fail_on_edits and plan.has_work)


def check(
    planning: LivePlanFlags,
    output: Report = ReportFormat.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    base_ref: BaseRef = None,
    verbose: Verbose = False,
) -> int:
    """Exit 1 if there are errors: the gate for hooks and CI."""
    plan, comparison = compared(planning, base_ref)
    if output is not ReportFormat.TEXT:
        sys.stdout.write(judged_report(output, plan, comparison, verbose))
    else:
        with page_on(verbose=verbose) as page:
            if comparison:
                show_change(page, planning, plan, comparison)
            else:
                check_text(page, plan, planning.repeated)
    counting = comparison.new if comparison else plan.findings
    return exit_code(plan, failed=any(strict or finding.is_error for finding in counting))


def sync(
    planning: LivePlanFlags,
    committing: CommitFlags,
    output: Report = ReportFormat.TEXT,
    prune: Prune = False,
    rollout_timeout: RolloutTimeout = 300.0,
    halt_after: HaltAfter = None,
    verbose: Verbose = False,
) -> int:
    """Write or commit the edits; with --live, patch DaemonSets too. Exit 1 if errors remain."""
    if halt_after and not (planning.live and rollout_timeout):
        raise InputError(
            "--halt-after counts the rollouts that time out, so it needs --live and a "
            "--rollout-timeout above 0. Give those, or drop it."
        )
    planning.refuse_audit()
    outcome = None
    if committing.wanted:
        from gitops.cli.commit import commit_edits

        outcome = commit_edits(planning, committing, prune)
        plan = outcome.plan
    else:
        tree = planning.tree()
        plan = planning.plan(tree, prune=prune)
        write_edits(plan, tree)
    plan = planning.patched(plan, rollout_timeout, halt_after)
    if output is not ReportFormat.TEXT:
        more = {"git": outcome.data()} if outcome else {}
        sys.stdout.write(synced_report(output, plan, verbose, **more))
        if outcome:
            say(str(outcome))
    else:
        with page_on(verbose=verbose) as page:
            sync_text(page, plan, planning.repeated, prune, str(outcome or ""))
    stopped = plan.live is not None and (plan.live.refused or plan.live.halted)
    return exit_code(plan, failed=stopped or any(finding.is_error for finding in plan.remaining))
