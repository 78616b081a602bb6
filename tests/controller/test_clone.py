"""The git loop with a damaged clone, a full disk, a restart and submodules. It needs no cluster."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml

from gitops.controller.git_loop import GitLoop, GitState, PlannedCommit
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import FleetLocation, Spec, WriteBack
from gitops.render.renderer import RenderOptions
from gitops.repo.disk import disk_error
from gitops.repo.submodules import Submodules, resolved
from tests.support.builders import db_pool, gpu_pool, pool
from tests.support.git import Clone, git_backend, serving
from tests.support.pushed import SshKey, agent


class Following:
    """A git loop. Another in the same folder is a restarted container."""

    def __init__(self, folder, url, state=None, secrets=None, hosts=(), at=(), **spec):
        self.spec = Spec("fleet", FleetLocation(url, **dict(at)), **spec)
        self.published, self.events, self.folder = [], [], folder / "fleets"
        render = RenderOptions(cache=folder / "cache", chart_hosts=hosts)
        find = lambda name: (secrets or {}).get(name, {})  # noqa: E731
        self.loop = GitLoop(
            state or GitState(),
            self.folder,
            ControllerSettings("ns", insecure_git=True, render=render),
            SimpleNamespace(find=find, require=find),
            Metrics(),
            SimpleNamespace(record=lambda reason, *_, **__: self.events.append(reason)),
            lambda: None,
            lambda: self.published.append(self.loop.state),
        )

    def step(self):
        self.published.clear()
        self.loop.reconcile(self.spec)
        return self.loop.state

    @property
    def clone(self):
        (only,) = self.folder.iterdir()
        return Clone(only)


def remembered(revision, pools=None):
    good = PlannedCommit(revision, pools=pools or {})
    return GitState(applied=good, complete=good)


def overwrite(path, data=b""):
    path.unlink(missing_ok=True)
    path.write_bytes(data)


def loose(clone, name):
    found = clone.head(name)
    return clone.path / "objects" / found[:2] / found[2:]


def cut_short(path):
    overwrite(path, path.read_bytes()[:-30])


def blank_the_pack(clone):
    clone.git("repack", "-qad")
    (pack,) = clone.path.glob("objects/pack/*.pack")
    data = pack.read_bytes()
    overwrite(pack, data[:12] + bytes(len(data) - 32) + data[-20:])


DAMAGE = {
    "an empty commit": lambda clone: overwrite(loose(clone, "origin/main")),
    "an empty file": lambda clone: overwrite(loose(clone, "origin/main:pools/pools.yaml")),
    "half a file": lambda clone: cut_short(loose(clone, "origin/main:manifests/system.yaml")),
    "a lost file": lambda clone: loose(clone, "origin/main:manifests/system.yaml").unlink(),
    "a pack": blank_the_pack,
    "a ref": lambda clone: overwrite(clone.path / "refs/remotes/origin/main", b"\0" * 41),
    "packed refs": lambda clone: overwrite(clone.path / "packed-refs", b"junk\n"),
    "the config": lambda clone: overwrite(clone.path / "config", b"[core\n"),
    "HEAD": lambda clone: overwrite(clone.path / "HEAD"),
    "all of it": lambda clone: shutil.rmtree(clone.path),
}


def test_whatever_is_damaged_it_clones_again_within_the_pass(git, tmp_path):
    above = Clone.new(tmp_path / "pod")
    git.with_agents().push()
    following = Following(above.path, git.url, write_back=WriteBack.NONE)
    following.step()
    for kind, damage in DAMAGE.items():
        damage(following.clone)
        tip = git.push()
        state = following.step()
        assert (state.failure, state.applied.revision) == (None, tip), kind
        assert all(one.plan.complete and not one.failure for one in following.published), kind
        following.clone.git("fsck")
    assert following.events == ["Recloned"] * len(DAMAGE)
    assert above.git("for-each-ref") == ""

    leftovers = ["refs/remotes/origin/main.lock", "packed-refs.lock", "objects/pack/tmp_pack_a"]
    following.clone.write(dict.fromkeys(leftovers, ""))
    tip = git.push()
    assert (following.step().applied.revision, len(following.events)) == (tip, len(DAMAGE))
    assert not any((following.clone.path / name).exists() for name in leftovers)


def test_what_is_enforced_outlasts_damage_and_a_restart_without_the_remote(git, tmp_path):
    key = SshKey(tmp_path / "key")
    tip = git.with_agents().push(signed=key.signing)
    how = {"secrets": {"keys": {"a": key.public}}, "signers": "keys", "write_back": WriteBack.NONE}
    following = Following(tmp_path, git.url, **how)
    plan = following.step().plan
    shutil.rmtree(git.remote.path)

    DAMAGE["a ref"](following.clone)
    state = following.step()
    assert (state.failure.reason, state.plan) == ("FetchFailed", plan)
    assert following.events == ["Recloned"]

    DAMAGE["the config"](following.clone)
    restarted = Following(tmp_path, git.url, remembered(tip), **how)
    restarted.step()
    assert (restarted.published[0].fetching, restarted.published[0].plan) == (True, plan)

    paused = Following(tmp_path, git.url, remembered(tip), **how)
    paused.loop.reconcile(replace(paused.spec, suspend=True))
    other_key = how | {"secrets": {"keys": {"a": SshKey(tmp_path / "other").public}}}
    for restarted in (paused, Following(tmp_path, git.url, remembered(tip), **other_key)):
        restarted.step()
        assert not any(one.fetching for one in restarted.published)
    assert restarted.loop.state.plan is None
    assert Following(tmp_path, git.url, remembered(tip), **how).step().plan
    elsewhere = Following(tmp_path, git.url, remembered(tip), at={"branch": "other"}, **how)
    assert elsewhere.step().plan is None


def test_a_cached_revision_is_not_enforced_for_another_path(git, tmp_path):
    shutil.copytree(git.with_agents().root, git.root / "next", ignore=lambda *_: [".git", "next"])
    tip = git.push()
    assert Following(tmp_path, git.url, write_back=WriteBack.NONE).step().plan
    shutil.rmtree(git.remote.path)
    assert Following(tmp_path, git.url, remembered(tip), at={"prefix": "next"}).step().plan is None


def test_a_full_disk_is_named_and_the_plan_stays(git, tmp_path):
    first = git.with_agents().push()
    following = Following(tmp_path, git.url, write_back=WriteBack.NONE)
    following.step()
    # Git appends to the log of a ref if there is one, and this device is always full.
    for ref in ("remotes/origin/main", "poolsync/applied"):
        log = following.clone.path / "logs/refs" / ref
        log.parent.mkdir(parents=True)
        log.symlink_to("/dev/full")
        git.push()
        state = following.step()
        assert (state.failure.reason, state.applied.revision) == ("DiskUnwritable", first)
        assert state.failure.message.endswith("is full. Free some space, or enlarge the volume.")
        log.unlink()
    assert following.step().failure is None

    said = "error: unable to create temporary file: Read-only file system"
    assert "its disk is read-only" in disk_error(tmp_path, said).message
    assert disk_error(tmp_path, f"remote: {said}") is None


def published(git, name, files, **submodules):
    clone = Clone.new(git.root.with_name(name), files)
    pin(clone, **submodules)
    clone.publish(git.remote.path.with_name(f"{name}.git"))
    return clone


def pin(clone, folder="", **submodules):
    for name, (url, commit) in submodules.items():
        (clone.path / folder / name).mkdir(parents=True, exist_ok=True)
        clone.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{folder}{name}")
        for key, value in {"path": folder + name, "url": url}.items():
            clone.git("config", "-f", ".gitmodules", f"submodule.{name}.{key}", value)
    if submodules:
        clone.commit_all()


def test_submodules_are_fetched_within_the_rules_and_never_written(git, tmp_path):
    inner = published(git, "inner", {"a.yaml": yaml.dump(agent("inner"))})
    files = {"a.yaml": yaml.dump(agent("outer"))}
    outer = published(git, "outer", files, nested=("../inner.git", inner.head()))
    gpus = published(git, "gpus", {"gpu.yaml": yaml.dump(gpu_pool())})
    infra = published(git, "infra", {"a.yaml": yaml.dump(pool())}, b=("../gpus.git", gpus.head()))
    pinned = outer.head()
    outer.push({"a.yaml": yaml.dump(agent("later"))})
    logins = []

    class Elsewhere(git_backend(tmp_path, lambda: "first-password")):
        def serve(self):
            logins.append(self.headers.get("Authorization"))
            return super().serve()

    with git.served() as server, serving(Elsewhere) as elsewhere:
        pools = server.url.replace("fleet.git", "infra.git")
        git.with_agents().configure(pools=[{"git": pools}], manifests=["manifests/"]).push()
        pin(
            git.clone,
            "manifests/",
            part=("../../platform/outer.git", pinned),
            barred=(server.url.replace("127.0.0.1", "localhost"), "1" * 40),
            helper=("127.0.0.1::true", "2" * 40),
            ssh=(elsewhere.replace("http", "ssh") + "/outer.git", "4" * 40),
            lost=("../outer.git", "3" * 40),
            private=(f"{elsewhere}/platform/outer.git", outer.head()),
        )
        tip = git.push()
        how = {"secrets": {"git": {"password": server.password}}, "secret": "git"}
        following = Following(tmp_path, server.url, hosts=["127.0.0.1"], **how)
        state = following.step()

        said = {f.place.file: f.message for f in state.plan.findings if f.code == "unreadable"}
        assert "Add --chart-host localhost." in said.pop("manifests/barred")
        assert "uses a remote helper" in said.pop("manifests/helper")
        assert "outer.git at 3333333333: no branch of it has" in said.pop("manifests/lost")
        assert "needs identity and known_hosts" in said.pop("manifests/ssh")
        assert "sent only to the host of spec.git.url" in said.pop("manifests/private")
        assert (said, set(logins), state.failure.reason) == ({}, {None}, "Unreadable")
        gaps = {f.workload.name: f.fixable for f in state.plan.findings if f.code == "gap"}
        assert gaps == {"agent": True, "outer": False, "inner": False}
        assert "a.yaml is in a submodule" in str(state.plan.findings)
        assert git.remote.changed("poolsync/fleet") == ["manifests/system.yaml"]

        for pack in (tmp_path / "cache/git").glob("*.git/objects/??/*"):
            overwrite(pack)
        assert following.step().plan.findings == state.plan.findings

        before, asked = remembered(tip, {(pools, "HEAD"): infra.head()}), []
        restarted = Following(tmp_path, server.url, before, **how, hosts=["127.0.0.1"])
        restarted.loop.on_change = lambda: asked.append((server.requests, restarted.loop.state))
        server.requests, server.down = 0, True
        restarted.step()
        requests, cached = asked[0]
        assert (requests, cached.plan.clusters) == (0, state.plan.clusters)


def test_its_own_unsigned_commit_is_trusted_though_the_pools_move(git, tmp_path):
    key = SshKey(tmp_path / "key")
    infra = published(git, "infra", {"a.yaml": yaml.dump_all([pool(), gpu_pool()])})
    secrets = {"keys": {"a": key.public}, "git": {"password": "first-password"}}
    how = {"secrets": secrets, "signers": "keys", "secret": "git"}
    with git.served() as server:
        git.with_agents().configure(pools=[{"git": server.url.replace("fleet.git", "infra.git")}])
        git.push(signed=key.signing)
        following = Following(tmp_path / "pod", server.url, write_back=WriteBack.DIRECT, **how)
        for made in (pool("spare"), db_pool()):
            infra.write({"b.yaml": yaml.dump(made)})
            infra.git("add", "-A")
            infra.git(*key.signing, "commit", "-qm", "Change the pools")
            infra.git("push", "-q")
            assert following.step().failure is None
        assert git.remote.subjects("main")[:2] == ["Tolerate pool db", "Tolerate pool gpu"]

        # A new pod has only today's pools to make those two commits from.
        failure = Following(tmp_path / "new-pod", server.url, **how).step().failure
    assert failure.reason == "UnverifiedCommit"
    assert "poolsync cannot make it again" in failure.message


@pytest.mark.parametrize(
    "base", ["https://example.com/a/b.git/", "git@example.com:a/b.git", "ssh://example.com:22/a/b"]
)
def test_a_relative_url_is_what_git_makes_of_it(tmp_path, base):
    clone = Clone.new(tmp_path / "clone", {"README.md": "-"})
    urls = {"beside": "../c.git", "above": "../../d/c", "below": "./c/", "mixed": "./.././c"}
    pin(clone, **{name: (url, "1" * 40) for name, url in urls.items()})
    clone.git("remote", "add", "origin", base)
    clone.git("submodule", "init")
    for name, url in urls.items():
        assert resolved(url, base) == clone.git("config", f"submodule.{name}.url")


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff[submodule "v1.2 of it"]\r\n\tpath = part\r\n\turl = /srv/new\r\n',
        '[Submodule "a"]\nPath=part # Ours.\nURL="/srv/new"',
        '[submodule "a"]\npath=part\nurl=/srv/old\n[submodule "b"]\npath=part\nurl=/srv/new',
    ],
)
def test_gitmodules_is_read_as_git_reads_it(tmp_path, text):
    clone = Clone.new(tmp_path / "clone", {"README.md": "-"})
    pin(clone, part=("-", "1" * 40))
    (clone.path / ".gitmodules").write_bytes(text.encode())
    commit, git = clone.commit_all(), clone.repository.git
    _, within = Submodules(lambda *_: git, ()).open(git, commit, "part", "1" * 40)
    assert f"({within.url}) registered" in clone.attempt("submodule", "init").stderr
