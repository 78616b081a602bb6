"""A checkout of a chart repository seldom holds the very version that a chart depends on."""

import pytest

from tests.support.builders import db_pool, pool, template


@pytest.mark.parametrize("file", ["Chart.yaml", "requirements.yaml"])
def test_a_mirror_in_another_version_keeps_its_alias_values_and_condition(fleet, file):
    wanted = {"name": "agent", "version": "0.9.0", "repository": "https://charts.example.com"}
    listed = {"dependencies": [wanted | {"alias": "logs", "condition": "logging"}]}
    fleet.pools(pool(), db_pool()).chart(template(), at="vendor/agent")
    fleet.chart(**listed if file == "Chart.yaml" else {"apiVersion": "v1"})
    if file == "requirements.yaml":
        fleet.write(f"charts/app/{file}", listed)
    fleet.release({"logging": True}).configure(mirrors={"*": "vendor"})

    assert fleet.run("sync").code == 0
    assert len(fleet.load("values/app.yaml")["logs"]["tolerations"]) == 1
    assert "No workload" in fleet.write("values/app.yaml", {"logging": False}).run("check").said
