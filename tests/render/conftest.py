import pytest

from tests.support.chart_server import ChartServer


@pytest.fixture
def chart_server():
    with ChartServer() as server:
        yield server
        server.shutdown()
