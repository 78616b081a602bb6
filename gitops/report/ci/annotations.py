"""Findings as workflow commands, which GitHub Actions shows on the lines that they concern."""

from collections.abc import Callable, Iterable

from gitops.model.findings import Finding
from gitops.model.wording import in_cluster, printable
from gitops.report.live import is_patched


def annotations(findings: Iterable[Finding], in_repository: Callable[[str], str]) -> str:
    """Errors come first, because a step shows only so many."""
    ordered = sorted(findings, key=lambda finding: not finding.is_error)
    return "".join(_command(finding, in_repository) for finding in ordered)


def _command(finding: Finding, in_repository: Callable[[str], str]) -> str:
    properties = {"title": f"poolsync: {finding.code}"}
    if finding.place:
        properties["file"] = in_repository(finding.place.file)
        if finding.place.line:
            properties["line"] = str(finding.place.line)
    settings = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{finding.severity} {settings}::{_escaped(in_full(finding))}\n"


def in_full(finding: Finding) -> str:
    """A finding's message for where it stands alone, with its subject and its way out."""
    subject = f"{finding.workload or ''}{in_cluster(finding.cluster)}".strip()
    parts = [f"{subject}: {finding.message}" if subject else finding.message, finding.snippet]
    if finding.fixable and finding.is_error:
        parts.append(f"`poolsync sync{' --live' * is_patched(finding)}` fixes this.")
    return "\n".join(part.rstrip("\n") for part in parts if part)


def _escaped(text: str) -> str:
    return "%0A".join(map(printable, text.replace("%", "%25").split("\n")))
