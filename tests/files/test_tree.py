from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.files.root import open_tree
from gitops.model.errors import InputError


@pytest.fixture
def tree(fleet):
    fleet.write("a", "1").write("b", "2")
    (fleet.root / "link").symlink_to("a")
    return open_tree(fleet.root)


def test_each_read_is_recorded_by_its_resolved_name_though_it_fails_or_is_repeated(tree):
    tree.read("a")
    with tree.recording() as read:
        tree.read("./link")
        tree.edited({"b": b"3"}).read("b")
        with pytest.raises(InputError):
            tree.read("absent")

    assert read == {"a", "b", "absent"}


@pytest.mark.parametrize(("apart", "outside"), [(False, {"a", "b"}), (True, {"b"})])
def test_an_inner_recording_counts_for_the_outer_unless_it_is_apart(tree, apart, outside):
    with tree.recording() as outer:
        with tree.recording(apart=apart) as inner:
            tree.read("a")
        tree.read("b")

    assert (inner, outer) == ({"a"}, outside)


def test_threads_record_separately(tree):
    def reads(name):
        with tree.recording() as read:
            tree.read(name)
        return read

    with tree.recording() as here, ThreadPoolExecutor() as pool:
        assert list(pool.map(reads, "ab")) == [{"a"}, {"b"}]

    assert here == set()
