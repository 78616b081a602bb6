"""Finds the files that define pools, and which of them must be read together."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Final

from gitops.config.settings import ClusterConfig, ListedPath
from gitops.inventory.field import PLACEHOLDER
from gitops.inventory.read import Inventory, read_inventory
from gitops.model.findings import Code
from gitops.onboarding.entry_points import gathered
from gitops.onboarding.proposal import PoolSet
from gitops.onboarding.root_modules import root_folders
from gitops.onboarding.scan import Scan, folder_of, is_below

_BY_FOLDER: Final = ("cluster-api", "kops")
"""Their objects refer to those in the files beside them."""


def pool_sets(found: Scan) -> list[PoolSet]:
    sets = list(_terraform(found))
    for file, format in found.pools.items():
        if format != "terraform":
            path = f"{folder_of(file)}/" if format in _BY_FOLDER and "/" in file else file
            sets += _read(found, (path,), format, path)
    return list(dict.fromkeys(sets))


def by_folder(found: Scan, sets: list[PoolSet]) -> list[PoolSet]:
    """Names a folder in place of its files, where it holds no other pool and nothing doubtful."""
    files = {
        one.home: one
        for one in sets
        if one.home in found.pools and len(one.paths) == 1 and not one.among_others
    }

    @cache
    def is_clean(folder: str) -> bool:
        within = {file for file in found.pools if is_below(file, folder)}
        if not within <= files.keys() or folder not in map(folder_of, files):
            return False
        unread = (f.place for f in inventory(found, [folder]).findings if f.code is Code.UNREADABLE)
        return all(place and place.file in files for place in unread)

    merged = [one for one in sets if one not in files.values()]
    for path, group in gathered(files, is_clean).items():
        formats = ", ".join(sorted({files[file].format for file in group}))
        names = sorted({name for file in group for name in files[file].names})
        merged.append(PoolSet((path,), formats, tuple(names), path))
    return sorted(merged, key=lambda one: one.home)


def inventory(found: Scan, paths: Iterable[str], of: tuple[str, ...] | None = None) -> Inventory:
    config = ClusterConfig(pools=tuple(map(ListedPath, paths)), pools_of=of)
    return read_inventory(found.tree, config)


def _read(found: Scan, paths: tuple[str, ...], format: str, home: str) -> list[PoolSet]:
    """One set for each cluster that the pools name."""
    whole = inventory(found, paths)
    # A name that is all placeholder may be any of the others.
    if len(whole.clusters) < 2 or any(map(PLACEHOLDER.fullmatch, whole.clusters)):
        certain = [name for name in whole.clusters if not PLACEHOLDER.search(name)]
        cluster = certain[0] if len(certain) == 1 else None
        return [PoolSet(paths, format, tuple(p.name for p in whole.pools), home, cluster)]
    parts = {name: inventory(found, paths, (name,)).pools for name in whole.clusters}
    return [
        PoolSet(paths, format, tuple(p.name for p in pools), home, name, among_others=True)
        for name, pools in parts.items()
    ]


def _terraform(found: Scan) -> Iterator[PoolSet]:
    """Each root module that leads to pools: once, or once for each of several .tfvars files."""
    making = {folder_of(file) for file, format in found.pools.items() if format == "terraform"}
    for root in (root for root in root_folders(found) if not making.isdisjoint(root.modules)):
        if len(root.choices) > 1:
            sets = [
                one for f in root.choices for one in _read(found, (*root.code, f), "terraform", f)
            ]
        else:
            sets = _read(found, (*root.code, *root.choices), "terraform", root.folder)
        yield from (one for one in sets if one.names or not _is_empty(found, one))


def _is_empty(found: Scan, one: PoolSet) -> bool:
    """Whether it was read in full, and makes no pool."""
    return all(finding.place is None for finding in inventory(found, one.paths).findings)
