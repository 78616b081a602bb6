"""`diff --comment`: one comment on the current request, or the job summary where none can be."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from gitops.cli.arguments import PlanFlags
from gitops.cli.checkouts import under_review
from gitops.cli.terminal import say
from gitops.model.plan import Plan
from gitops.planner.compare.comparison import Comparison
from gitops.repo.errors import ForgeDeniedError, ForgeError
from gitops.repo.forges.ci import CiEnvironment
from gitops.repo.remote import Remote
from gitops.report.ci.markdown import markdown


class _NoRequestError(ForgeError):
    pass


def keep_comment(where: PlanFlags, plan: Plan, comparison: Comparison | None) -> None:
    try:
        say(_on_request(where, plan, comparison))
    except (ForgeDeniedError, _NoRequestError) as error:
        # A fork's token may only read, and that must not fail its pull request.
        if not (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
            raise
        report, place = f"{markdown(plan, comparison)}\n", "in the job summary"
        if (job := CiEnvironment(os.environ).job) and job.kind == "gitea":
            # Its runner takes a summary, and Gitea never shows it.
            sys.stderr.write(report)
            place = "above"
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(report)
        say(f"The report is {place}, and not in a comment: {error}")


def _on_request(where: PlanFlags, plan: Plan, comparison: Comparison | None) -> str:
    ci, repository = CiEnvironment(os.environ), under_review(where, where.tree())
    job, branch = ci.job, repository.branch()
    forge = ci.forge(Remote.of(repository, branch).address)
    if job and job.request:
        forge, number = replace(forge, project=job.request_project or forge.project), job.request
    elif not (branch := branch or (job.branch if job else None)):
        raise _NoRequestError(
            "HEAD is detached and this is no request's job, so there is nothing to comment on. "
            "Check out the request's branch."
        )
    elif request := forge.find_request(branch):
        number = request.number
    else:
        raise _NoRequestError(f"{branch} has no open request to comment on. Open one first.")

    # A change that does nothing to the fleet gets no comment, but an earlier one must not stand.
    wanted = comparison is None or not comparison.quiet
    key, body = f"{plan.prefix}:{where.cluster or ''}", markdown(plan, comparison, forge.room)
    if forge.keep_comment(number, key, body, create=wanted):
        return f"The comment on request {number} is up to date."
    return f"Request {number} does not affect the fleet, so it gets no comment."
