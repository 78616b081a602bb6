"""Writes a plan's edits to the work tree: all of them or none, and each one atomically."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from gitops.files.interrupts import uninterrupted
from gitops.files.lock import exclusively
from gitops.files.tree import Tree
from gitops.model.errors import EditError, Place
from gitops.model.plan import Edit, Plan


def write_edits(plan: Plan, tree: Tree) -> None:
    """Raises EditError, with nothing written, if a file has changed since the tree read it."""
    paths = {edit: Path(os.path.normpath(tree.folder / edit.file)) for edit in plan.edits}
    with exclusively(tree.folder), uninterrupted(), contextlib.ExitStack() as cleanup:
        for edit, path in paths.items():
            cleanup.callback(_discard_temporary, path)
            with _blaming(edit):
                _refuse_if_changed(edit, path)
                _write_temporary(path, edit.after)
        with contextlib.ExitStack() as undo:
            for edit, path in paths.items():
                with _blaming(edit):
                    _refuse_if_changed(edit, path)
                    _temporary_for(path).replace(path)
                undo.callback(_restore, path, edit.before)
            undo.pop_all()


def _refuse_if_changed(edit: Edit, path: Path) -> None:
    if path.resolve() != path or not path.is_file() or path.read_bytes() != edit.before:
        message = "the file changed after poolsync read it, so nothing was written. Run it again."
        raise EditError(message, Place(edit.file))


def _temporary_for(path: Path) -> Path:
    """Always the same name, so that the next run clears up after one that was killed."""
    return path.with_name(f".{path.name[:200]}.poolsync")


def _discard_temporary(path: Path) -> None:
    with contextlib.suppress(OSError):
        _temporary_for(path).unlink()


def _write_temporary(path: Path, content: bytes) -> None:
    temporary, original = _temporary_for(path), path.stat()
    temporary.unlink(missing_ok=True)
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):
            os.chown(temporary, original.st_uid, original.st_gid)
    shutil.copymode(path, temporary)


def _restore(path: Path, content: bytes) -> None:
    _write_temporary(path, content)
    _temporary_for(path).replace(path)


@contextlib.contextmanager
def _blaming(edit: Edit) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot be written: {error.strerror}. No file was changed."
        raise EditError(message, Place(edit.file)) from error
