import pytest

from gitops.files.tree import Disk, FileKind, Tree
from gitops.model.errors import InputError
from gitops.repo.errors import GitError
from gitops.repo.repository import Repository, remote_urls
from gitops.repo.scrub import scrub
from tests.support.git import Clone


@pytest.fixture
def clone(tmp_path):
    return Clone.new(tmp_path / "clone", {"a.yaml": "a"})


def test_a_revision_reads_as_its_checkout_does(clone):
    files = {"f/ü b\t.yaml": "x\r\n", "f/deep/big": b"\0\n" * 90_000, "f/empty": "", "f/-n": "n"}
    files |= {f"many/{number}/v.yaml": str(number) for number in range(210)}
    clone.write(files)
    (clone.path / "f/link").symlink_to("../a.yaml")
    (clone.path / "f/linked").symlink_to("deep")
    clone.git("add", ".")
    clone.git("commit", "-qm", "More")
    disk, revision = Tree(Disk(clone.path), "f"), clone.repository.tree("HEAD", "f")
    names = [*disk.walk("."), "../many/7/v.yaml"]
    assert list(revision.walk("..")) == list(disk.walk(".."))
    assert [revision.read(name) for name in names] == [disk.read(name) for name in names]
    assert (revision.kind("linked"), revision.kind("none/such")) == (FileKind.FOLDER, None)


def test_files_come_in_batches_and_two_commits_share_them(clone, monkeypatch):
    files = {f"chart/{folder}/{n}.yaml": f"{folder}{n}" for folder in "ab" for n in range(20)}
    files |= {f"chart/crds/{n}.yaml": str(n) * 5 * 2**20 for n in range(3)}
    clone.commit(files)
    clone.commit({"a.yaml": "second"})
    head = clone.repository.revision("HEAD")
    monkeypatch.setenv("GIT_TRACE", str(trace := clone.path.parent / "trace"))

    for revision, a in ((head, b"second"), (head.at(clone.head("HEAD~")), b"a")):
        tree = Tree(revision)
        assert {name: tree.read(name).decode() for name in tree.walk("chart")} == files
        assert tree.read("a.yaml") == a

    # A batch has room for one large file beside the one that is wanted. The last is for a.yaml.
    assert trace.read_text().count("cat-file --batch ") == 3


def test_another_revision_is_read_without_touching_anything(clone):
    clone.commit({"a.yaml": "second"})
    clone.write({"a.yaml": "dirty"})
    before = clone.state(), (clone.path / ".git/index").read_bytes()
    assert clone.repository.tree("HEAD~").read("a.yaml") == b"a"
    assert (clone.state(), (clone.path / ".git/index").read_bytes()) == before


def test_a_submodule_is_read_at_its_recorded_commit(clone, tmp_path):
    charts = Clone.new(tmp_path / "charts", {"c/Chart.yaml": "old"})
    clone.git("-c", "protocol.file.allow=always", "submodule", "add", str(charts.path), "charts")
    clone.git("commit", "-qm", "Add charts")
    Clone(clone.path / "charts").commit({"c/Chart.yaml": "new"})
    tree = clone.repository.tree("HEAD")
    assert {name: tree.read(name) for name in tree.walk("charts")} == {
        "charts/c/Chart.yaml": b"old"
    }
    with pytest.raises(InputError, match="git submodule update --init"):
        clone.clone(tmp_path / "other").repository.tree("HEAD").read("charts/c/Chart.yaml")


def test_the_urls_of_remotes_come_as_typed_and_as_rewritten(clone):
    assert remote_urls(clone.path) == set()
    clone.git("remote", "add", "origin", "work:fleet")
    clone.git("config", "url.https://git.example.com/.insteadOf", "work:")
    clone.git("config", "remote.origin.pushurl", "git@git.example.com:fleet")
    (clone.path / "below").mkdir()

    assert remote_urls(clone.path) == {
        "work:fleet",
        "https://git.example.com/fleet",
        "git@git.example.com:fleet",
    }
    assert remote_urls(clone.path / "below") == set()


def test_no_repository_and_no_commits(tmp_path):
    with pytest.raises(GitError, match="not in a git repository"):
        Repository.containing(tmp_path)
    with pytest.raises(GitError, match="no commits yet"):
        Clone.new(tmp_path).repository.resolve("HEAD")


@pytest.mark.parametrize("ref", ["--output=x", "-h", "", "a\nb"])
def test_an_option_like_ref_is_refused(clone, ref):
    for use in (clone.repository.merge_base, clone.repository.branch_ref, clone.repository.tree):
        with pytest.raises(GitError, match="looks like an option"):
            use(ref)


@pytest.mark.parametrize("name", ["a:b", "a..b", "a b", "*", "HEAD", "@{-1}"])
def test_a_branch_name_cannot_be_a_refspec(clone, name):
    with pytest.raises(GitError, match="not a valid branch name"):
        clone.repository.branch_ref(name)


@pytest.mark.parametrize("ref", ["mian", "^main", "main..main", "main:a.yaml"])
def test_an_unknown_ref(clone, ref):
    with pytest.raises(GitError, match="names no commit"):
        clone.repository.resolve(ref)


def test_a_shallow_clone_is_told_how_to_deepen(clone, tmp_path):
    start = clone.head()
    clone.git("checkout", "-qb", "topic")
    clone.commit({"b": "b"})
    shallow = clone.clone(tmp_path / "shallow", "--depth=1", "--no-single-branch")
    with pytest.raises(GitError, match="Did you mean origin/main"):
        shallow.repository.merge_base("main")
    with pytest.raises(GitError, match=r"git fetch --unshallow.*fetch-depth: 0"):
        shallow.repository.merge_base("origin/main")
    shallow.git("fetch", "-q", "--unshallow")
    assert shallow.repository.merge_base("origin/main") == start


def test_the_variables_of_a_hook_do_not_redirect_us(clone, tmp_path, monkeypatch):
    other, head = Clone.new(tmp_path / "other", {"x": "x"}), clone.head()
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    assert clone.repository.resolve("HEAD") == head


def test_a_bad_time_limit(clone, monkeypatch):
    monkeypatch.setenv("POOLSYNC_GIT_TIMEOUT", "soon")
    with pytest.raises(GitError, match="number of seconds"):
        Repository.containing(clone.path)


@pytest.mark.parametrize(
    "text",
    [
        "fatal: 'https://user:hunter2@host/x'",
        "https://hunter2@host/x",
        "https://user:a@hunter2@host/x",
        "=> Send header: Authorization: Basic hunter2",
        "PRIVATE-TOKEN: hunter2",
        "https://host/x?a=b&private_token=hunter2&c=d",
        "remote: ghp_hunter2hunter2hunter2 is revoked",
    ],
)
def test_credentials_are_scrubbed_by_their_shape(text):
    assert "hunter2" not in scrub(text)
    assert "***" in scrub(text)
