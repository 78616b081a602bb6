import pytest

from tests.support.builders import daemonset, pool

HEAD = "apiVersion: poolsync.dev/v1\nkind: Pool\nmetadata: {name: a}\nspec:\n"


def test_it_takes_what_people_type(fleet):
    fleet.write(
        "pools/a.yml",
        "---\n# nothing\n---\n"
        + HEAD
        + """\
  provider: EKS
  capacity: ON_DEMAND
  arch: x86_64
  labels: {version: 1.10, spot: true, tier: 007, empty: }
  startupTaints:
  taints:
    - a=b:NO_SCHEDULE
    - {key: spot, value: true, effect: noexecute}
    - {key: size, value: 1.10, effect: NoSchedule}
    - c=d: NoSchedule
    - a=b:NoSchedule
  cost: {hourly: "27.20", currency: eur}
---
""",
    )

    (read,) = fleet.run("pools", "-o", "json").json["pools"]

    assert read["taints"] == [
        "a=b:NoSchedule",
        "spot=true:NoExecute",
        "size=1.10:NoSchedule",
        "c=d:NoSchedule",
    ]
    assert {"version": "1.10", "spot": "true", "tier": "007", "empty": ""}.items() <= read[
        "labels"
    ].items()
    assert (read["provider"], read["capacity"], read["arch"]) == ("eks", "on-demand", "amd64")
    assert read["cost"] == {"hourly": 27.2, "currency": "EUR"}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("  taints:\n    - a=b:NoShedule", 6, "Did you mean NoSchedule?"),
        ("  taints:\n    - key: a\n      effect: Never", 7, 'effect "Never" is not valid'),
        ("  taints:\n    - key: a\n      efect: NoSchedule", 7, "Did you mean effect?"),
        ("  taints:\n    - key: a", 6, "effect is missing"),
        ("  taints:\n    - a=1:NoSchedule\n    - a=2:NoSchedule", 7, "cannot have both"),
        ("  taint: [a:NoSchedule]", 5, "Did you mean taints?"),
        ("  os: linux\ntaints: [a:NoSchedule]", 6, "It belongs under spec."),
        ("  labels: {a b: c}", 5, 'key "a b" is not valid'),
        ("  provider: azure", 5, "Use one of: aks, eks, gke."),
        ("  gpu: {vendor: nvida}", 5, "Did you mean nvidia?"),
        ("  size: {min: 3, max: 1}", 5, "min 3 is more than max 1"),
        ("  cost: {hourly: $3}", 5, "a plain number"),
        ("  cost: {hourly: -3}", 5, "greater than or equal to 0"),
        ("  taints: [a:NoSchedule\n  os: linux", 5, "]"),
    ],
)
def test_a_mistake_names_its_line_and_nothing_is_written(fleet, text, line, said):
    fleet.pools(pool("other", taints=["x:NoSchedule"])).manifests(daemonset())
    before = fleet.write("pools/a.yaml", HEAD + text).snapshot()

    result = fleet.run("sync", "-o", "json")

    (finding,) = result.json["findings"]
    assert (result.code, finding["code"]) == (2, "unreadable")
    assert (finding["file"], finding["line"]) == ("pools/a.yaml", line)
    assert said in finding["message"]
    assert fleet.snapshot() == before


def test_a_duplicate_names_both_places(fleet):
    fleet.write("pools/a.yaml", pool("gpu")).write("pools/b.yaml", pool("gpu"))

    result = fleet.run("check")

    assert result.code == 2
    assert "pools/b.yaml:4 pool gpu is also at pools/a.yaml:4" in result.said


@pytest.mark.parametrize(
    "files", [{}, {"pools/a.yaml": "# none yet\n"}, {"poolsync.yaml": "kind: Config"}]
)
def test_no_pools_at_all_is_not_a_pass(fleet, files):
    for name, text in files.items():
        fleet.write(name, text)

    result = fleet.run("check")

    assert result.code == 2
    assert "no pool" in result.said


def test_a_link_to_nothing_is_blamed_and_not_its_target(fleet):
    fleet.pools(pool())
    (fleet.root / "pools/gpu.yaml").symlink_to("gone.yaml")

    (finding,) = fleet.plan().findings

    assert (finding.code, finding.place.file) == ("unreadable", "pools/gpu.yaml")
