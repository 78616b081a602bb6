"""`cost`."""

import sys
from enum import StrEnum
from typing import Annotated

from gitops.cli.arguments import OUTPUT
from gitops.cli.exits import exit_code
from gitops.cli.live_options import LivePlanFlags
from gitops.cli.terminal import page_on, say_findings
from gitops.model.findings import Code
from gitops.report.data import as_json


class CostFormat(StrEnum):
    """The choices of `cost --output`."""

    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def cost(planning: LivePlanFlags, output: Annotated[CostFormat, OUTPUT] = CostFormat.TEXT) -> int:
    """Show what the pools, the leaks and the agents cost a month."""
    from gitops.report.cost.data import cost_csv, cost_data
    from gitops.report.cost.text import cost_text

    plan = planning.with_idle_nodes(planning.plan(planning.tree()))
    if output is CostFormat.JSON:
        sys.stdout.write(as_json(plan, cost=cost_data(plan)))
    elif output is CostFormat.CSV:
        sys.stdout.write(cost_csv(plan))
        say_findings(plan, Code.UNREADABLE, Code.NO_ROOM)
    else:
        with page_on() as page:
            cost_text(page, plan, planning.repeated)
            if origin := plan.pools_from():
                page.paragraph(origin)
    return exit_code(plan)
