"""`diff`, `check` and `sync`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from gitops.apply.files import write_edits
from gitops.cli.arguments import OUTPUT, Format, Output, Planning, Prune
from gitops.cli.exits import exit_code
from gitops.cli.terminal import page_on
from gitops.model.findings import Code
from gitops.report.data import as_json
from gitops.report.patch import patch
from gitops.report.text import check_text, diff_text, findings_text, sync_text


class DiffFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    PATCH = "patch"


def diff(
    planning: Planning,
    output: Annotated[DiffFormat, OUTPUT] = DiffFormat.TEXT,
    prune: Prune = False,
    fail_on_edits: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 if there are edits.")
    ] = False,
) -> int:
    """Show the findings, the edits that sync would write, and what they restart."""
    plan = planning.plan(planning.tree(), prune=prune)
    if output is DiffFormat.JSON:
        sys.stdout.write(as_json(plan))
    elif output is DiffFormat.PATCH:
        sys.stdout.buffer.write(patch(plan))
        with page_on(sys.stderr) as page:
            findings_text(page, (f for f in plan.findings if f.code is Code.UNREADABLE))
    else:
        with page_on() as page:
            diff_text(page, plan, planning.repeated + " --prune" * prune)
    return exit_code(plan, failed=fail_on_edits and bool(plan.edits))


def check(
    planning: Planning,
    output: Output = Format.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> int:
    """Exit 1 if there are errors: the gate for hooks and CI."""
    plan = planning.plan(planning.tree())
    if output is Format.JSON:
        sys.stdout.write(as_json(plan))
    else:
        with page_on() as page:
            check_text(page, plan, planning.repeated)
    return exit_code(plan, failed=any(strict or finding.is_error for finding in plan.findings))


def sync(planning: Planning, output: Output = Format.TEXT, prune: Prune = False) -> int:
    """Write the edits. Exit 1 if errors remain."""
    tree = planning.tree()
    plan = planning.plan(tree, prune=prune)
    write_edits(plan, tree)
    if output is Format.JSON:
        sys.stdout.write(as_json(plan))
    else:
        with page_on() as page:
            sync_text(page, plan, planning.repeated + " --prune" * prune)
    return exit_code(plan, failed=any(finding.is_error for finding in plan.remaining))
