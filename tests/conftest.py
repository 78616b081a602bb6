import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.builders import daemonset, pool
from tests.support.control_plane import ControlPlane
from tests.support.fleet import Fleet
from tests.support.git import Clone, isolated_git  # noqa: F401
from tests.support.gitea import Gitea
from tests.support.registry import Registry
from tests.support.stage import Stage

ROOT = Path(__file__).parent.parent
os.environ["PATH"] = os.pathsep.join(
    [str(Path(sys.executable).parent), str(ROOT / ".tools" / "bin"), os.environ["PATH"]]
)


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path_factory, monkeypatch):
    """No test reads or fills the cache of whoever runs it, or follows their settings."""
    for name in list(os.environ):
        if name.startswith(("POOLSYNC_", "HELM_", "KUBERNETES_")) or name in (
            "NO_COLOR",
            "FORCE_COLOR",
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    # Without bytecode, each poolsync that a test starts would spend a second compiling.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("POOLSYNC_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("HELM_CONFIG_HOME", str(home / "helm"))
    monkeypatch.setenv("DOCKER_CONFIG", str(home / "docker"))
    monkeypatch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path / "fleet")


@pytest.fixture
def checkout(fleet):
    """`fleet` as a git repository: one agent, in sync with one untainted pool."""
    fleet.pools(pool()).manifests(daemonset())
    clone = Clone.new(fleet.root)
    clone.commit_all("Start the fleet")
    return clone


@pytest.fixture
def sample(fleet):
    """A copy of the sample fleet."""
    for folder in ("pools", "manifests/fleet"):
        shutil.copytree(ROOT / folder, fleet.root / folder)
    shutil.copy(ROOT / "poolsync.yaml", fleet.root)
    return fleet


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """One for all tests that ask, which run in one worker. Each removes what it creates."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """A real OCI registry. Each test pushes to repositories of its own."""
    with Registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="session")
def gitea():
    """A real forge. For the xdist group `controller`, so that only one is started."""
    with Gitea() as running:
        yield running


@pytest.fixture
def stage(control_plane, monkeypatch):
    """The shared control plane, as the current context."""
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig))
    stage = Stage(control_plane)
    yield stage
    stage.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "control_plane" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("control-plane"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure comes with the logs of each control plane among the test's fixtures."""
    report = yield
    if report.failed:
        planes = {v for v in getattr(item, "funcargs", {}).values() if isinstance(v, ControlPlane)}
        report.sections += [("control plane", plane.logs(10)) for plane in planes]
    return report
