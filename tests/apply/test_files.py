import stat

import pytest

from gitops.apply.files import write_edits
from gitops.files.root import open_tree
from gitops.model.errors import EditError
from gitops.planner import make_plan
from tests.support.builders import daemonset, db_pool


@pytest.fixture
def fleet(fleet):
    fleet.pools(db_pool()).write("manifests/a.yaml", daemonset("a"))
    return fleet.write("manifests/b.yaml", daemonset("b"))


def test_a_file_keeps_its_mode_and_is_replaced_whole(fleet):
    path = fleet.root / "manifests/a.yaml"
    path.chmod(0o440)
    old, names = path.read_bytes(), fleet.snapshot().keys()

    with path.open("rb") as reader:
        fleet.sync()
        assert reader.read() == old

    assert path.read_bytes() != old
    assert stat.S_IMODE(path.stat().st_mode) == 0o440
    assert fleet.snapshot().keys() == names


def test_if_one_file_changed_since_it_was_read_none_is_written(fleet):
    tree = open_tree(fleet.root)
    plan = make_plan(tree)
    before = fleet.write("manifests/b.yaml", daemonset("renamed")).snapshot()

    with pytest.raises(EditError, match=r"manifests/b\.yaml: the file changed"):
        write_edits(plan, tree)

    assert fleet.snapshot() == before


def test_if_one_file_cannot_be_written_none_is(fleet):
    before = fleet.write("manifests/.b.yaml.poolsync/in-the-way", "").snapshot()

    result = fleet.run("sync")

    assert (result.code, fleet.snapshot()) == (2, before)
    assert "manifests/b.yaml: cannot be written" in result.err


def test_the_temporary_file_of_a_killed_run_is_cleared_away(fleet):
    names = fleet.snapshot().keys()

    fleet.write("manifests/.a.yaml.poolsync", "half").sync()

    assert fleet.snapshot().keys() == names
