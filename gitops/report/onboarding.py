"""What `init` found, what it passed over, and what to run next."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict

from gitops.model.wording import counted, listed
from gitops.onboarding.proposal import ConfigSection, ProposedConfig, SkipReason
from gitops.report.data import Data
from gitops.report.terminal import COMMAND, GOOD, QUIET, STRONG, TerminalPage

_MOST = 5


def proposal_data(proposal: ProposedConfig | None) -> Data:
    sections = [s for s in proposal.sections if s.name or s.pools or s.deploys] if proposal else []
    passed_over = proposal.passed_over if proposal else {}
    agents = proposal.agents if proposal else ()
    return {
        "found": [_section_data(section) for section in sections],
        "passedOver": [
            {"path": path, "code": reason.name.lower().replace("_", "-"), "reason": reason.value}
            | {"agent": path in agents}
            for path, reason in passed_over.items()
        ],
    }


def proposal_text(page: TerminalPage, proposal: ProposedConfig) -> None:
    for section in (proposal.shared, *proposal.clusters[:_MOST]):
        if section.name or section.pools or section.deploys:
            page.line((f"Cluster {section.name}" if section.name else "Found", STRONG))
            _section_text(page, section)
    if rest := [cluster.name for cluster in proposal.clusters[_MOST:]]:
        page.paragraph(f"And {counted(len(rest), 'more cluster')}: {listed(rest, 12)}")
    if proposal.passed_over:
        page.heading("Passed over")
    for reason in SkipReason:
        if paths := [path for path, why in proposal.passed_over.items() if why is reason]:
            page.paragraph(f"{reason[0].upper()}{reason[1:]}:", indent=2)
            agents = [path for path in paths if path in proposal.agents]
            others = [path for path in paths if path not in agents]
            for path in agents:
                page.line(path, (" (holds a DaemonSet)", STRONG), indent=4)
            for path in others[:_MOST]:
                page.line((path, QUIET), indent=4)
            if others[_MOST:]:
                page.line((f"and {len(others) - _MOST} more, which -o json lists", QUIET), indent=4)
    page.gap()


def pools_advice(proposal: ProposedConfig, flags: str) -> str:
    """The three ways to get pools, a line each. `flags` are those to give `init` again."""
    names = [section.name for section in proposal.without_pools if section.name]
    some = f" for {listed(names)}" if len(names) < len(proposal.clusters) else ""
    which = "".join(f" --cluster {shlex.quote(name)}" for name in names[:1])
    return (
        f"No pools were found{some}, so check fails until you get them in one of three ways:\n"
        "1. Name their repository: `pools: [{git: URL, ref: main, path: DIR}]`\n"
        f"2. Draft them from the nodes: `poolsync init --live{flags}{which}`\n"
        "3. Write a Pool file, as poolsync.yaml shows: `pools: [pools.yaml]`"
    )


def outcome_text(page: TerminalPage, written: Sequence[str], advice: str, command: str) -> None:
    if written:
        page.paragraph(f"Wrote {listed(written, 8)}.", GOOD)
    for line in advice.splitlines():
        page.paragraph(line)
    page.line("Next: ", (command, COMMAND))


def _section_text(page: TerminalPage, section: ConfigSection) -> None:
    pools = ((f"{one.home} ({one.format})", listed(one.names)) for one in section.pools)
    rows = {
        "pools": [": ".join(filter(None, parts)) for parts in pools],
        "manifests": [f"{way.path} ({', '.join(way.kinds)})" for way in section.manifests],
        "releases": [f"{r.chart} with {listed(r.values) or 'no values'}" for r in section.releases],
    }
    for label, lines in rows.items():
        more = [f"and {len(lines) - _MOST} more"] if len(lines) > _MOST else []
        for number, line in enumerate([*lines[:_MOST], *more]):
            page.paragraph(line, indent=2, label=f"{'' if number else label:11}")


def _section_data(section: ConfigSection) -> Data:
    fields = ("name", "namespace", "chart", "repo", "version", "values")
    return {
        "cluster": section.name,
        "pools": [{"paths": s.paths, "format": s.format, "names": s.names} for s in section.pools],
        "manifests": [asdict(way) for way in section.manifests],
        "releases": [{key: getattr(r, key) for key in fields} for r in section.releases],
    }
