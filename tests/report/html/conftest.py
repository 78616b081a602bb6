import pytest

from gitops.report.html.document import matrix_html
from tests.support.browser import Browser
from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """For the xdist group `browser`, so that only one is started."""
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a fleet's page. Whatever a test then does raises no error and makes no request."""
    file = tmp_path / "matrix.html"

    def show(fleet=None, code=0, *, plan=None, fragment="", **view):
        if fleet:
            result = fleet.run("matrix", "-o", "html")
            assert result.code == code, result.err
        file.write_text(result.out if fleet else matrix_html(plan), "ascii")
        return browser.open(file.as_uri() + fragment, **view)

    yield show
    browser.evaluate("0")
    assert (browser.complaints, browser.requests) == ([], [file.as_uri()])


@pytest.fixture
def amiss(fleet):
    fleet.pools(pool(), db_pool(), gpu_pool(size={"min": 1, "max": 4}))
    return fleet.manifests(daemonset(), deployment("calm"), deployment(tolerations=[exists()]))
