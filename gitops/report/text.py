"""Findings and edits for people, ending with the next command to run."""

from collections.abc import Iterable, Sequence

from gitops.cost.holding import holding
from gitops.model.findings import Code, Finding, tally
from gitops.model.grouping import grouped
from gitops.model.plan import Change, Edit, Outcome, Plan
from gitops.model.wording import counted, listed, pools_named
from gitops.report import accepting, live
from gitops.report.causes import (
    FEW,
    HOW_TO_SEE_ALL,
    FindingGroup,
    across_clusters,
    alike_edits,
    by_cause,
    in_clusters,
)
from gitops.report.pasting import fitted
from gitops.report.patch import shown_hunks
from gitops.report.terminal import BAD, COMMAND, DOUBTFUL, GOOD, QUIET, STRONG, Span, TerminalPage

_DIFF_STYLES = {"+": GOOD, "-": "red", "@": COMMAND}
_MOST_OUTCOMES = 8
_MOST_PRICES = 3


def check_text(page: TerminalPage, plan: Plan, options: str = "") -> None:
    """`options` are those that a suggested command must repeat."""
    live.cluster_text(page, plan)
    findings_text(page, plan, plan.findings)
    how_to_accept(page, plan, plan.findings)
    _outlook(page, plan, f"poolsync diff{options}", "shows")
    _further_steps(page, plan, options, prune=False)


def diff_text(page: TerminalPage, plan: Plan, options: str, prune: bool) -> None:
    live.cluster_text(page, plan)
    findings_text(page, plan, plan.findings)
    how_to_accept(page, plan, plan.findings)
    edits_text(page, plan)
    live.patches_text(page, plan)
    _outlook(page, plan, sync_command(options, prune), "writes")
    _further_steps(page, plan, options, prune)


def sync_text(page: TerminalPage, plan: Plan, options: str, prune: bool, committed: str) -> None:
    """`committed` says where the edits went, if they were not just written."""
    live.cluster_text(page, plan)
    for edits in alike_edits(plan.edits, page.verbose):
        _edit(page, edits, "Edited" if committed else "Wrote")
    live.patches_text(page, plan)
    findings_text(page, plan, plan.remaining)
    how_to_accept(page, plan, plan.remaining)
    wrote = committed or (f"Wrote {counted(len(plan.edits), 'file')}." if plan.edits else "")
    done = f"{wrote} {live.patches_made(plan)}".strip(" ") or "Nothing was written."
    _summary(page, plan, plan.remaining, "", done)
    if plan.edits and not committed:
        next_step(page, "git diff", "shows what to commit")
    _further_steps(page, plan, options, prune, synced=True)


def findings_text(page: TerminalPage, plan: Plan, findings: Iterable[Finding]) -> None:
    """Each cause once, under the workloads that it strikes."""
    groups = by_cause((fitted(one, plan.config_keys) for one in findings), page.verbose)
    struck = grouped(((g.workloads, g.clusters, g.told.owner), g) for g in groups)
    for (_, clusters, owner), its_groups in struck.items():
        page.gap()
        if subject := its_groups[0].subject():
            page.paragraph(f"{subject}{in_clusters(clusters)}", STRONG)
            live.owner_text(page, owner)
        elif clusters:
            page.paragraph(f"In cluster{'s' * (len(clusters) > 1)} {listed(clusters)}", STRONG)
        for group in its_groups:
            _finding(page, group, indent=2 if subject or clusters else 0)
    if any(group.is_abridged for group in groups):
        page.gap()
        page.paragraph(HOW_TO_SEE_ALL, QUIET)


def how_to_accept(page: TerminalPage, plan: Plan, findings: Iterable[Finding]) -> None:
    """Once for a report, and not under each warning."""
    if example := accepting.example(plan, findings):
        page.gap()
        page.paragraph(accepting.HOW_TO_ACCEPT, QUIET)
        for line in example.splitlines():
            page.line((line, QUIET), indent=2)


def edits_text(page: TerminalPage, plan: Plan) -> None:
    """Each edit with its diff, and the findings that they would cause."""
    for edits in alike_edits(plan.edits, page.verbose):
        _edit(page, edits)
        for line in shown_hunks(edits[0]):
            for part in line.rstrip("\r\n").split("\n"):
                page.line((part.replace("\ufeff", ""), _DIFF_STYLES.get(part[:1], "")), indent=2)
    if caused := _caused(plan):
        page.heading("The edits would bring:")
        findings_text(page, plan, caused)


def _edit(page: TerminalPage, edits: Sequence[Edit], verb: str = "Edit") -> None:
    """`edits` make the same changes."""
    page.gap()
    page.line((f"{verb} {edits[0].file}", STRONG))
    if others := [edit.file for edit in edits[1:]]:
        files = f"{counted(len(others), 'more file')} in the same way: {listed(others, FEW)}"
        page.paragraph(f"And {files}. --verbose shows each.", STRONG, indent=2)
    for same in zip(*(edit.changes for edit in edits), strict=True):
        page.paragraph(f"{same[0].label}: {_entries(same[0])}", indent=2)
        outcomes = sorted((o for one in same for o in one.outcomes), key=lambda o: not o.holds)
        lines = [_outcome(*one) for one in across_clusters(outcomes, verbose=page.verbose)]
        if not page.verbose and (rest := lines[_MOST_OUTCOMES:]):
            lines[_MOST_OUTCOMES:] = [f"It changes {counted(len(rest), 'more workload')}."]
        for line in (*lines, *dict.fromkeys(one.caveat for one in same if one.caveat)):
            page.paragraph(line, indent=4)


def verdict_style(findings: Sequence[Finding]) -> str:
    return BAD if any(f.is_error for f in findings) else DOUBTFUL if findings else f"bold {GOOD}"


def next_step(page: TerminalPage, command: str, does: str) -> None:
    page.line(("Next: ", STRONG), (command, COMMAND), (f"  # {does}", QUIET))


def _finding(page: TerminalPage, group: FindingGroup, indent: int) -> None:
    finding = group.told
    style = BAD if finding.is_error else DOUBTFUL
    word, style = ("accepted", QUIET) if finding.acceptance else (finding.severity, style)
    head: list[Span] = [(f"{word} {finding.code}", style)]
    head += [(", fixable", GOOD)] if finding.fixable else []
    head.append((group.times, ""))
    place = str(finding.place or "")
    if indent + sum(len(span[0]) for span in head) + 2 + len(place) <= page.width:
        page.line(*head, "  ", (place, QUIET), indent=indent)
    else:
        page.line(*head, indent=indent)
        page.line((place, QUIET), indent=indent + 2)
    page.paragraph(finding.message, indent=indent + 2)
    for line in (finding.snippet or "").splitlines():
        page.line((line, COMMAND), indent=indent + 4)
    for remark in filter(None, (group.rule_note(), accepting.why_accepted(finding))):
        page.paragraph(remark, indent=indent + 2)
    for row in group.rows():
        page.paragraph(row, QUIET, indent=indent + 2, label="* ")


def _entries(change: Change) -> str:
    if steps := [f"{verb}s {what}" for verb, what in change.value_steps]:
        return f"{listed(steps + ['copies what it inherited'] * change.copies)}."
    counts = {"removes": len(change.removed), "adds": len(change.added)}
    parts = [f"{verb} {counted(n, 'entry', 'entries')}" for verb, n in counts.items() if n]
    if change.carried:
        parts.append(f"copies {len(change.carried)} from the list that it replaces")
    return f"{listed(parts) or 'stops inheriting'}."


def _outcome(outcome: Outcome, where: str) -> str:
    effects = [f"gains {pools_named(outcome.gains)}"] if outcome.gains else []
    effects += [f"leaves {pools_named(outcome.loses)}"] if outcome.loses else []
    then = "at its next run" if outcome.hook else "and restarts"
    then += "" if outcome.pods is None else f" {counted(outcome.pods, 'pod')}"
    then += f" once {outcome.suspended} is resumed" if outcome.suspended else ""
    if not (outcome.hook or outcome.restarts):
        then = "and has no running pod to restart"
    price = f" It {holding(outcome)}." if outcome.holds else ""
    return f"{outcome.workload}{where} {', '.join(effects) or 'keeps its pools'}, {then}.{price}"


def _caused(plan: Plan) -> list[Finding]:
    known = {(f.cluster, f.code, f.workload) for f in plan.findings if not f.fixable}
    # That the cluster lacks an edit until it is applied goes without saying.
    caused = (f for f in plan.remaining if f.code not in (Code.DRIFT, Code.NOT_PROPAGATED))
    return [f for f in caused if (f.cluster, f.code, f.workload) not in known]


def _outlook(page: TerminalPage, plan: Plan, command: str, verb: str) -> None:
    """The end of a report that wrote nothing: the verdict, the forecast, and what does the work."""
    forecast = f"{_edits_forecast(plan)} {live.patches_forecast(plan)}".strip()
    _summary(page, plan, plan.findings, forecast)
    due = {"edits": plan.edits, "patches": live.patches_due(plan)}
    if work := listed(noun for noun, some in due.items() if some):
        next_step(page, command, f"{verb} the {work}")


def _edits_forecast(plan: Plan) -> str:
    if not plan.edits:
        return ""
    fixed = live.fixed_by_edits(plan.findings)
    effects = [f"fix {counted(fixed, 'error')}"] if fixed else []
    effects.append(f"restart {live.edits_restart(plan)}")
    prices = [
        f"{o.workload}{where} then {holding(o)}."
        for o, where in across_clusters(plan.priced_outcomes)
    ]
    if rest := prices[_MOST_PRICES:]:
        prices[_MOST_PRICES:] = [f"So can {counted(len(rest), 'more service')}."]
    return " ".join([f"Edits to {counted(len(plan.edits), 'file')} {listed(effects)}.", *prices])


def _summary(
    page: TerminalPage, plan: Plan, findings: Sequence[Finding], after: str, before: str = ""
) -> None:
    page.gap()
    found = tally(findings)
    workloads = counted(accepting.judged(plan), "workload")
    pools = counted(sum(len(cluster.pools) for cluster in plan.clusters), "pool")
    if not plan.clusters:
        verdict = f"{found}. Nothing was judged."
    elif found:
        verdict = f"{found}{' left' if before and plan.has_work else ''} in {workloads} on {pools}."
    elif plan.not_judged:
        verdict = f"No findings in {workloads} on {pools}."
    else:
        verdict = f"In sync: {workloads} on {pools}."
    style = verdict_style(findings or plan.not_judged)
    # A sentence that follows a link on its line reads as a part of the link.
    *above, last = before.split("\n")
    for line in above:
        page.paragraph(line, style)
    page.paragraph(f"{last} {verdict}".strip(), style)
    for line in filter(None, (accepting.account(plan), after)):
        page.paragraph(line)
    live.absent_text(page, plan)


def sync_command(options: str, prune: bool) -> str:
    return f"poolsync sync{options}{' --prune' * prune}"


def _further_steps(
    page: TerminalPage, plan: Plan, options: str, prune: bool, synced: bool = False
) -> None:
    findings = plan.remaining if synced else plan.findings
    if not prune and any(f.code is Code.STALE and f.fixable for f in findings):
        next_step(page, sync_command(options, prune=True), "removes the stale entries")
    if plan.live and plan.live.audit:
        next_step(page, f"poolsync matrix{options}", "shows what runs where")
    errors = (f for f in findings if f.is_error and not f.fixable and f.code is not Code.UNJUDGED)
    stuck = (finding.workload for finding in errors if finding.workload)
    if (synced or not plan.edits) and (ref := next(stuck, None)):
        next_step(page, f"poolsync explain {ref.name}{options}", "gives every reason")
