"""The controller's clone of a fleet. It is only a cache, so a damaged one is made again."""

import contextlib
import hashlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from gitops.controller.spec import FleetLocation
from gitops.repo.errors import GitError
from gitops.repo.git import Git
from gitops.repo.repository import Repository

# What `git fsck` dislikes in many histories, and a new clone would have too.
_NO_DAMAGE = re.compile(r"(error|warning) in \w+ [0-9a-f]+: \w+:|notice:|$")


def clone_in(folder: Path, origin: FleetLocation) -> Repository:
    """It is named after all of `origin`, so it holds no revision that was enforced for another."""
    name = hashlib.sha256(repr(origin).encode()).hexdigest()[:16]
    for other in set(folder.glob("*")) - {folder / name}:
        _remove(other)
    # It may still be read on a full disk. If it cannot be used, the first fetch finds that out.
    with contextlib.suppress(OSError, GitError):
        return Repository.bare(folder / name)
    return Repository(Git(folder.resolve() / name, bare=True), None)


def pin(clone: Repository, role: str, commit: str) -> None:
    """Keeps a commit from git's clean-up, even if it is force-pushed away."""
    clone.git.run("update-ref", f"refs/poolsync/{role}", commit)


def damage_in(clone: Repository) -> str | None:
    """The first thing that is wrong with it. This reads every object."""
    if not clone.git.folder.is_dir():
        return "it is gone"
    checked = clone.git.attempt("fsck", "--no-dangling", "--no-progress", env={"LC_ALL": "C"})
    lines = [] if checked.ok else f"{checked.said}\n{checked.text}".splitlines()
    return next((line for line in lines if not _NO_DAMAGE.match(line)), None)


def renew(clone: Repository, pins: Mapping[str, str]) -> None:
    """Empties it, but for those of these commits that are whole. The remote may have lost them."""
    folder = clone.git.folder
    _remove(draft := folder.with_suffix(".new"))
    fresh, saved = Repository.bare(draft), ""
    old = replace(fresh.git, objects=folder / "objects")
    for role, commit in pins.items():
        pack = ("pack-objects", "--quiet", "--revs", "--window=0", "objects/pack/pack")
        if old.attempt(*pack, stdin=f"{commit}\n{saved}".encode()).ok:
            pin(fresh, role, commit)
            saved += f"^{commit}\n"
    _remove(folder)
    draft.rename(folder)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        path.unlink()
