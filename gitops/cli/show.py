"""`matrix`, `explain`, `pools` and `schema`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.arguments import OUTPUT, OutputFormat, OutputOption, PlanFlags
from gitops.cli.exits import OK, exit_code
from gitops.cli.live_options import LivePlanFlags
from gitops.cli.terminal import page_on, say_findings
from gitops.config.schemas import json_schema
from gitops.live.amend import as_live
from gitops.model.errors import InputError
from gitops.model.findings import NOT_JUDGED
from gitops.planner.pools import plan_pools
from gitops.report.data import as_json
from gitops.report.explain import explain_data, explain_text, findings_on, subjects
from gitops.report.matrix import matrix_data, matrix_text
from gitops.report.node.answer import nodes_called
from gitops.report.node.data import node_data
from gitops.report.node.text import nodes_text
from gitops.report.pools import pools_data, pools_text


class SchemaKind(StrEnum):
    """The files whose JSON Schema `schema` can print."""

    CONFIG = "config"
    POOL = "pool"


class MatrixFormat(StrEnum):
    """The choices of `matrix --output`."""

    TEXT = "text"
    JSON = "json"
    HTML = "html"


def matrix(
    planning: LivePlanFlags, output: Annotated[MatrixFormat, OUTPUT] = MatrixFormat.TEXT
) -> int:
    """Show which workload can run on which pool."""
    if output is MatrixFormat.HTML and sys.stdout.isatty():
        raise InputError("a terminal cannot show the page. Send it to a file: add > matrix.html")
    plan = planning.plan(planning.tree())
    if output is MatrixFormat.HTML:
        from gitops.report.html.document import matrix_html

        sys.stdout.write(matrix_html(plan))
        say_findings(plan, *NOT_JUDGED)
    elif output is MatrixFormat.JSON:
        sys.stdout.write(as_json(plan, workloads=matrix_data(as_live(plan))))
    else:
        with page_on() as page:
            matrix_text(page, as_live(plan), planning.repeated)
    return exit_code(plan)


def explain(
    planning: LivePlanFlags,
    workload: Annotated[
        str,
        typer.Argument(
            help="A name or a glob, also as namespace/name or kind/name. Or, alone, a pool's name, "
            "also as pool/name."
        ),
    ],
    pool: Annotated[str | None, typer.Argument(help="A name or a glob.")] = None,
    output: OutputOption = OutputFormat.TEXT,
) -> int:
    """Say why a workload runs on a pool or not, or what a new node of a pool gets and costs."""
    compared = planning.plan(planning.tree())
    plan, refusal = as_live(compared), None
    try:
        chosen = subjects(plan, workload, pool)
    except InputError as error:
        chosen, refusal = [], error
    # It may be in what was not judged, and that is reported.
    of_workloads = bool(chosen or findings_on(plan, workload))
    nodes = [] if pool else nodes_called(compared, workload, as_glob=not of_workloads)
    if refusal and plan.complete and not (of_workloads or nodes):
        raise refusal
    if output is OutputFormat.JSON:
        workloads = [explain_data(subject) for subject in chosen]
        sys.stdout.write(as_json(plan, workloads=workloads, pools=[*map(node_data, nodes)]))
        return exit_code(plan)
    with page_on() as page:
        explain_text(page, plan, chosen, workload)
        if nodes:
            nodes_text(page, plan, nodes, planning.repeated, beside_workloads=of_workloads)
    return exit_code(plan)


def pools(
    where: PlanFlags,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Files, folders, globs, or - for standard input. Default: the config's.",
        ),
    ] = None,
    output: OutputOption = OutputFormat.TEXT,
) -> int:
    """Show the pools as they were read, with what their providers add."""
    tree = where.tree()
    start = (where.directory or Path()).resolve()
    plan = plan_pools(
        tree, where.cluster, paths or (), start, where.render_options(), where.mirrors()
    )
    if output is OutputFormat.JSON:
        sys.stdout.write(as_json(plan, pools=pools_data(plan)))
    else:
        with page_on() as page:
            pools_text(page, plan)
    return exit_code(plan)


def schema(kind: Annotated[SchemaKind, typer.Argument(case_sensitive=False)]) -> int:
    """Print the JSON Schema of a pool file or of poolsync.yaml, for editors."""
    sys.stdout.write(json_schema(kind))
    return OK
