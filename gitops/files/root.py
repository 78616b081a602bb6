"""Finds the fleet that a command was started in, and the repository that bounds it."""

from pathlib import Path
from typing import Final

from gitops.files.tree import Disk, Tree
from gitops.model.errors import InputError

CONFIG_NAMES: Final = ("poolsync.yaml", "poolsync.yml")


def open_tree(start: Path) -> Tree:
    """The tree at the nearest folder, from `start` up to the repository's root, with a config.

    Outside a git repository the fleet's own folder is the boundary.
    """
    if not start.is_dir():
        raise InputError(f"{start} is not a folder. Give -C the folder that holds poolsync.yaml.")
    start = start.resolve()
    upwards = [start, *start.parents]
    root = next((folder for folder in upwards if (folder / ".git").exists()), start)
    within = upwards[: upwards.index(root) + 1]
    fleet = start
    if not (start / "pools").is_dir():
        fleet = next((f for f in within if any((f / n).exists() for n in CONFIG_NAMES)), start)
    return Tree(Disk(root), "/".join(fleet.relative_to(root).parts))


def has_fleet(tree: Tree) -> bool:
    """Whether it has a config, or the folder of pools that is read without one."""
    return any(map(tree.kind, (*CONFIG_NAMES, "pools")))
