"""Cuts a snippet to fit the config, so that whoever pastes it gives no key twice.

A program merges, so the plan and its JSON keep each snippet whole.
"""

from collections.abc import Container
from dataclasses import replace

from gitops.model.findings import Code, Finding
from gitops.model.rules import IN_ITS_CLUSTER, ConfigKey


def fitted(finding: Finding, present: Container[ConfigKey]) -> Finding:
    if not finding.snippet or finding.code is Code.NO_PATH:  # A chart's values may have any key.
        return finding
    under: ConfigKey = (finding.place,) if finding.snippet.startswith("set:") else ()
    if IN_ITS_CLUSTER in finding.message:
        under = "clusters", finding.cluster
    return replace(finding, snippet=without_keys(finding.snippet, present, under))


def without_keys(snippet: str, present: Container[ConfigKey], under: ConfigKey = ()) -> str:
    path, rest = under, snippet
    while (inner := (*path, (key := rest.partition("\n")[0]).strip(" :"))) in present:
        path, rest = inner, rest.removeprefix(f"{key}\n")
    return snippet if path == under else f"# Under {path[-1]}, which is there already:\n{rest}"
