import pytest

from tests.support.controller import installed
from tests.support.git import isolated_git  # noqa: F401
from tests.support.pushed import Pushed


@pytest.fixture(scope="session")
def _installation(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("plane"), scheduling=True) as installation:
        yield installation


@pytest.fixture(scope="session")
def _fragile_installation(tmp_path_factory):
    as_most_clusters = (
        "--feature-gates=MutatingAdmissionPolicy=false",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=false",
    )
    with installed(
        tmp_path_factory.mktemp("plane"), *as_most_clusters, scheduling=False
    ) as installation:
        yield installation


def _for_one_test(installation):
    yield installation
    replicas = [*installation.replicas]
    installation.reset()
    for replica in replicas:
        print(replica.log.read_text())
    assert not [line for replica in replicas for line in replica.logged("bug")]


@pytest.fixture
def cluster(_installation):
    """With a scheduler and workload controllers. For the xdist group `controller`."""
    yield from _for_one_test(_installation)


@pytest.fixture
def fragile(_fragile_installation):
    """An API server alone, without mutating policies. For the xdist group `controller-faults`."""
    yield from _for_one_test(_fragile_installation)


@pytest.fixture
def git(tmp_path):
    return Pushed(tmp_path)
