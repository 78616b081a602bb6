import os
import shutil
import subprocess
import sys

import pytest

from tests.support.builders import daemonset, db_pool
from tests.support.git import Clone

# Runs `poolsync sync`, and sends it a signal on the way out of each call of one function.
INTERRUPTED = """
import importlib, signal, sys
from gitops.cli import main

owner, name, number, how = sys.argv[1:]
owner, number = importlib.import_module(owner), signal.Signals[number]
original = getattr(owner, name)

class Signalling:
    def __del__(self):
        how == "finalizer" and signal.raise_signal(number)

    def __set_name__(self, *_):
        how == "class" and signal.raise_signal(number)

def converted():
    try:
        signal.raise_signal(number)
    except BaseException as error:
        raise ValueError(repr(error)) from None

def interrupted(*arguments, **named):
    result = original(*arguments, **named)
    how == "call" and signal.raise_signal(number)
    how == "converted" and converted()
    type("Made", (), {"field": Signalling()}) if how == "class" else Signalling()
    return result

setattr(owner, name, interrupted)
sys.argv[1:] = ["sync", "--no-cache"]
main()
"""


@pytest.fixture
def fleet(fleet):
    fleet.pools(db_pool()).write("manifests/a.yaml", daemonset("a"))
    return fleet.write("manifests/b.yaml", daemonset("b"))


@pytest.mark.parametrize(
    ("where", "code", "written"),
    [
        ("gc freeze SIGINT call", -2, 0),
        ("gitops.cli.check write_edits SIGINT call", 130, 2),
        ("os replace SIGINT call", 130, 2),
        ("os fsync SIGTERM call", 143, 2),
        ("fcntl flock SIGINT call", 130, 0),
        ("fcntl flock SIGINT class", 130, 0),
        ("fcntl flock SIGINT converted", 130, 0),
        ("fcntl flock SIGINT finalizer", -2, 0),
    ],
)
def test_a_signal_prints_nothing_and_leaves_all_files_written_or_none(
    fleet, tmp_path, where, code, written
):
    before = fleet.snapshot()
    (scratch := tmp_path / "scratch").mkdir()

    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, *where.split()],
        cwd=fleet.root,
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
    )

    after = fleet.snapshot()
    assert (ended.returncode, ended.stderr) == (code, b"")
    assert sum(before.get(name) != after[name] for name in after) == written
    assert list(scratch.iterdir()) == []


def test_the_branch_moves_with_the_files_however_often_ctrl_c_is_pressed(fleet, tmp_path):
    clone = Clone.new(fleet.root)
    clone.commit_all()
    (git := tmp_path / "bin/git").parent.mkdir()
    git.write_text(
        '#!/bin/sh\ncase "$*" in "read-tree -m "*|"update-ref "*) kill -INT $PPID;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)

    ended = subprocess.run(
        ["poolsync", "sync", "--commit"],
        cwd=fleet.root,
        env=os.environ | {"PATH": f"{git.parent}:{os.environ['PATH']}"},
        capture_output=True,
    )

    assert (ended.returncode, ended.stderr) == (130, b"")
    assert clone.changed() == ["manifests/a.yaml", "manifests/b.yaml"]
    assert clone.git("status", "-s") == ""
