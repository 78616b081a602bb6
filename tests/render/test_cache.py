import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

import gitops
from gitops.catalog.catalog import built_in
from gitops.render.cache import Cache, fingerprint
from gitops.render.renderer import RenderOptions
from gitops.sources.helm import cache as helm_cache
from gitops.sources.memo import Once
from tests.support.builders import db_pool, exists, pool, template

INPUTS = (
    ".Capabilities.KubeVersion.Minor",
    '.Capabilities.APIVersions.Has "a/v1"',
    ".Capabilities.HelmVersion.Version",
    ".Values.name",
    '.Files.Get "name"',
)
NAME = "a" + "".join(f"-{{{{ {expression} }}}}" for expression in INPUTS)
SECRET = """---
apiVersion: v1
kind: Secret
metadata: {name: a}
stringData: {values: {{ toJson .Values | quote }} }
"""


@pytest.fixture
def fleet(fleet):
    """A release whose agent is named after everything that a render depends on."""
    fleet.chart(template(name=NAME), SECRET, defaults={"name": "a", "tolerations": [exists()]})
    return fleet.pools(pool(), db_pool()).release(
        {"tolerations": [exists("mine")], "password": "hunter2"}
    )


@pytest.fixture
def renders(tmp_path, monkeypatch):
    """Counts the runs of `helm template` since it was last asked."""
    log, wrapper = tmp_path / "log", tmp_path / "helm"
    wrapper.write_text(f'#!/bin/sh\necho "$1" >> {log}\nexec helm "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("POOLSYNC_HELM", str(wrapper))

    def count():
        seen = log.read_text().count("template")
        log.unlink()
        return seen

    return count


def wrapped(folder, script):
    """Options for a Helm that runs this first."""
    (helm := folder / "wrapped").write_text(f'#!/bin/sh\n{script}\nexec helm "$@"\n')
    helm.chmod(0o755)
    return RenderOptions(str(helm))


def entries():
    return [path for path in Path(os.environ["POOLSYNC_CACHE_DIR"]).rglob("*") if path.is_file()]


CHANGES = {
    "values": lambda f: f.write("values/app.yaml", {"name": "b"}),
    "a comment above the list": lambda f: f.write(
        "values/app.yaml", "#\n" + f.read("values/app.yaml")
    ),
    "template": lambda f: f.write("charts/app/templates/more.yaml", template(name="more", pod="")),
    "defaults": lambda f: f.write("charts/app/values.yaml", {"name": "a"}),
    "chart file": lambda f: f.write("charts/app/name", "b"),
    "subchart": lambda f: f.chart(template(name="sub"), at="charts/app/charts/sub"),
    "schema": lambda f: f.write("charts/app/values.schema.json", '{"required": ["size"]}'),
    "namespace": lambda f: f.configure(releases=[]).release(
        namespace="b", values=["values/app.yaml"]
    ),
    "kubeVersion": lambda f: f.configure(kubeVersion="1.29"),
    "apiVersions": lambda f: f.configure(apiVersions=["a/v1"]),
    "catalog": lambda f: f.configure(catalog={"workloads": [{"names": ["*"], "runOn": "keep"}]}),
    "pools": lambda f: f.pools(pool()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_cached_and_uncached_plans_are_equal_after_a_change(fleet, change):
    before = fleet.plan()

    CHANGES[change](fleet)

    cached = fleet.plan()
    assert cached == fleet.plan(render=RenderOptions(remember=False)) == fleet.plan()
    assert cached.findings != before.findings


def test_and_after_a_change_of_helm(fleet):
    before, older = fleet.plan(), RenderOptions("helm3")

    cached = fleet.plan(render=older)

    assert cached == fleet.plan(render=replace(older, remember=False))
    assert cached.findings != before.findings


def test_a_gap_takes_three_renders_a_fleet_in_sync_one_and_a_repeat_none(fleet, renders):
    def cost(*arguments):
        fleet.run(*arguments)
        return renders()

    assert [cost("diff"), cost("sync"), cost("check", "--no-cache"), cost("check")] == [3, 0, 1, 0]
    fleet.pools(pool(), db_pool(), db_pool("replicas"))
    assert cost("check") == 0


@pytest.mark.parametrize("module", ["yamledit/compose.py", "sources/podspec/workloads.py"])
def test_a_change_to_the_code_that_reads_a_render_renders_again(fleet, renders, tmp_path, module):
    code = shutil.copytree(Path(gitops.__file__).parent, tmp_path / "install" / "gitops")

    def cost():
        command = [sys.executable, "-m", "gitops", "check", "-C", fleet.root]
        subprocess.run(command, cwd=code.parent, capture_output=True)
        return renders()

    assert [cost(), cost()] == [3, 0]
    with (code / module).open("a") as file:
        file.write("CHANGED = True\n")
    assert cost() == 3


def test_threads_that_arrive_together_read_the_code_once(monkeypatch):
    together = threading.Barrier(4)
    read_code = Mock(wraps=helm_cache._code)
    monkeypatch.setattr(helm_cache, "_code", read_code)
    monkeypatch.setattr(helm_cache, "_once", Once())

    def arrive(_):
        together.wait()
        return helm_cache.cached(Cache(None, 0), built_in(), [], str, lambda: "made")

    with ThreadPoolExecutor(together.parties) as threads:
        assert set(threads.map(arrive, range(together.parties))) == {"made"}

    assert read_code.call_count == 1


def test_no_cache_writes_nothing_and_the_cache_holds_no_secret(fleet):
    fleet.run("diff", "--no-cache")
    assert entries() == []

    fleet.run("diff")

    assert any(b"mine" in path.read_bytes() for path in entries())
    assert not any(b"hunter2" in path.read_bytes() for path in entries())


def test_a_damaged_entry_is_worked_out_again(fleet):
    expected = fleet.plan()
    for path in entries():
        path.write_bytes(path.read_bytes().replace(b"mine", b"mind"))

    assert fleet.plan() == expected


def test_a_cache_that_cannot_be_written_changes_nothing(fleet):
    assert fleet.plan(render=RenderOptions(cache=Path(os.devnull))) == fleet.plan()


def test_runs_at_the_same_time_agree(fleet):
    command = ["poolsync", "diff", "-o", "json"]
    runs = [
        subprocess.Popen(command, cwd=fleet.root, stdout=subprocess.PIPE, text=True)
        for _ in range(3)
    ]

    assert {run.communicate()[0] for run in runs} == {fleet.run(*command[1:], "--no-cache").out}


def test_the_entries_used_longest_ago_are_dropped(tmp_path):
    cache = Cache(tmp_path, most_bytes=2 * 4096)
    (tmp_path / "mine-1.0.0.tgz").write_bytes(bytes(10_000))
    newest, _, oldest = keys = [fingerprint([number]) for number in range(3)]
    for age, key in enumerate(keys):
        cache.put(key, b"")
        os.utime(tmp_path / key, (0, 100 - age))
    cache.get(oldest)

    cache.trim()

    assert {path.name for path in tmp_path.iterdir()} == {newest, oldest, "mine-1.0.0.tgz"}


def test_a_write_that_fails_leaves_nothing_behind(tmp_path):
    (tmp_path / (key := fingerprint([]))).mkdir()

    Cache(tmp_path, most_bytes=4096).put(key, b"facts")

    assert [path.name for path in tmp_path.iterdir()] == [key]


@pytest.mark.parametrize(
    "last_words", ["fatal error: out of memory", "Error: open x: too many open files", "Killed"]
)
def test_a_probe_that_the_machine_failed_is_not_remembered(fleet, tmp_path, last_words):
    failing = f'case "$*" in *values-2*) echo "{last_words}" >&2; exit 1;; esac'

    assert not fleet.plan(render=wrapped(tmp_path, failing)).edits
    assert fleet.plan().edits


def test_another_build_of_the_same_version_renders_again(fleet, tmp_path):
    def build(version):
        script = f'[ "$1" = version ] && exec echo {version}\nhelm "$@" | sed s/mine/{version}/'
        plan = fleet.pools(pool()).plan(render=wrapped(tmp_path, f"{script}\nexit"))
        return plan.clusters[0].coverage[0].workload.declared[0].key

    assert [build("v4.0.0-rc.1"), build("v4.0.0")] == ["v4.0.0-rc.1", "v4.0.0"]
