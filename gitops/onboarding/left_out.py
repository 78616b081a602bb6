"""Looks for DaemonSets in all that the config leaves out, so that none goes unsaid."""

import re
from collections.abc import Collection
from typing import Final

from gitops.files.globs import YAML_SUFFIXES
from gitops.onboarding.proposal import SkipReason
from gitops.onboarding.scan import Scan, files_below, folders_above

_TEMPLATES: Final = (".j2", ".tpl", ".tmpl", ".tftpl", ".jsonnet", ".libsonnet", ".cue")
_SIGNS: Final = {
    YAML_SUFFIXES: re.compile(r"""(?ms)\A(?=.*apiVersion).*^\W{0,3}kind["']?:\W+DaemonSet\b"""),
    _TEMPLATES: re.compile(r"\bkind\W+DaemonSet\b|daemonSet\.new\("),
    (".tf", ".tofu"): re.compile(r"resource\W+kubernetes_daemon_?set"),
}
_INSTALLED: Final = ("node_modules", "venv")


def left_out(found: Scan, used: Collection[str]) -> tuple[dict[str, SkipReason], tuple[str, ...]]:
    """All that is passed over, and the paths among it that hold a DaemonSet."""
    entered = {folder for path in used for folder in folders_above(f"{path}/")}
    passed_over = {
        path: why
        for path, why in found.passed_over.items()
        if path not in used and not (why is SkipReason.ASIDE and path in entered)
    }

    def is_skipped(folder: str, _siblings: list[str]) -> bool:
        return folder in used or folder.endswith(_INSTALLED)

    roots = {f: root for root in passed_over for f in found.graph.reach(root)}
    holders = set()
    for file in () if "." in used else files_below(found, ".", is_skipped):
        signs = (sign for suffixes, sign in _SIGNS.items() if file.endswith(suffixes))
        if file not in used and any(sign.search(found.text(file)) for sign in signs):
            above = (*folders_above(file), file, roots.get(file, file))
            holders.add(path := next((p for p in above if p in passed_over), file))
            template = file.endswith(_TEMPLATES)
            passed_over.setdefault(path, SkipReason.NOT_YAML if template else SkipReason.UNDEPLOYED)
    return dict(sorted(passed_over.items())), tuple(sorted(holders))
