import pytest

from tests.support.builders import gpu_pool, pool, template


def findings(fleet, values):
    fleet.pools(pool(), gpu_pool()).chart(template()).release(values)
    before = fleet.snapshot()
    found = fleet.run("sync", "-o", "json").json["findings"]
    assert fleet.snapshot() == before
    return {finding["code"]: finding for finding in found}


@pytest.mark.parametrize(
    "values",
    [
        "a: 1\n%{ if v6 ~}\nlisten: a\n%{ else ~}\nlisten: b\n%{ endif ~}\n",
        'listen: ${v6 ? "a" : "b"}\n',
    ],
)
def test_a_condition_beside_scheduling_does_not_hide_a_gap(fleet, values):
    found = findings(fleet, values)
    assert found.keys() == {"gap", "no-path"}
    assert "Terraform template" in found["no-path"]["message"]
    assert "nvidia.com/gpu" in found["no-path"]["snippet"]


@pytest.mark.parametrize(
    ("values", "line"),
    [
        ("tolerations:\n%{ if gpu }\n  - operator: Exists\n%{ endif }\n", 1),
        ("a: 1\n%{ if x }\n%{ else }\nagent: {enabled: true}\n%{ endif }\n", 4),
        ("a:\n%{ for x in y }\n  - ${x}\n%{ endfor }\n", 2),
        ("a: 1\n%{ if x }\n%{ if y }\nb: 1\n%{ endif }\n%{ endif }\n", 3),
    ],
)
def test_what_may_decide_scheduling_is_unreadable(fleet, values, line):
    (found,) = findings(fleet, values).values()
    assert (found["code"], found["file"], found["line"]) == ("unreadable", "values/app.yaml", line)


def test_an_expression_in_a_toleration_is_unreadable(fleet):
    (found,) = findings(fleet, 'tolerations:\n  - key: ${gpu ? "a" : "b"}\n').values()
    assert found["code"] == "unreadable"
    assert "tolerations decides scheduling" in found["message"]
