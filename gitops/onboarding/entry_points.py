"""Names a cluster's roots by as few paths as is safe."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from gitops.model.errors import InputError
from gitops.onboarding.contents import runs
from gitops.onboarding.proposal import EntryPoint
from gitops.onboarding.roots import Roots
from gitops.onboarding.scan import Scan, folder_of, is_below
from gitops.sources.discovery.entry_points import entry_files
from gitops.sources.kinds import SourceKind


def entry_points(found: Scan, starts: Roots, others: Collection[str]) -> list[EntryPoint]:
    """`others` are the roots of other clusters, which no folder here may take in."""
    reached: set[str] = set().union(*starts.values())
    files = [start for start in starts if start in found.entries]

    @cache
    def is_clean(folder: str) -> bool:
        try:
            within = entry_files(found.tree, folder)
        except InputError:
            return False
        mine = {file for file in files if is_below(file, folder)}
        return mine <= set(within) and all(
            file not in others
            and (file in reached or (found.objects(file) is not None and _is_idle(found, file)))
            for file in within
        )

    return [
        EntryPoint(path, (SourceKind.FLUX.value.label,)) for path in starts if path not in files
    ] + [
        EntryPoint(path, tuple(sorted({found.entries[file].value.label for file in group})))
        for path, group in gathered(files, is_clean).items()
    ]


def gathered(files: Iterable[str], is_clean: Callable[[str], bool]) -> dict[str, list[str]]:
    """Files by the folder that can stand for them, so that later files there are read too."""
    groups: dict[str, list[str]] = {}
    for file in sorted(files):
        widest, folder = file, folder_of(file)
        while folder != ".":
            if is_clean(folder):
                widest = folder
            elif widest != file:
                break
            folder = folder_of(folder)
        groups.setdefault(widest, []).append(file)
    named = {}
    for widest, group in groups.items():
        folder = folder_of(group[0])
        while folder != "." and not all(is_below(file, folder) for file in group):
            folder = folder_of(folder)
        if group != [widest]:
            widest = f"{folder if is_clean(folder) else widest}/"
        named[widest] = group
    return named


def _is_idle(found: Scan, file: str) -> bool:
    return found.entries.get(file) is SourceKind.MANIFEST and not runs(found, [file])
