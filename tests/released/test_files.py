"""Files that were written for the release open whole, and mean what they did."""

from pathlib import Path

import pytest
import yaml

from gitops.controller.spec import Spec
from tests.support.builders import pool
from tests.support.control_plane import eventually

HERE = Path(__file__).parent


@pytest.fixture
def plan(released):
    plan = released.plan()
    assert plan.complete, plan.findings
    return plan


def rows(plan, cluster):
    (chosen,) = (one for one in plan.clusters if one.name == cluster)
    return {row.workload.ref.name: row for row in chosen.coverage}


def test_a_pool(released):
    result = released.run("pools", "--cluster", "prod", "-o", "json")
    (read,) = (one for one in result.json["pools"] if one["name"] == "gpu")
    expected = {
        "provider": "aks",
        "instanceType": "Standard_ND96asr_v4",
        "capacity": "spot",
        "os": "linux",
        "arch": "amd64",
        "taints": [
            "nvidia.com/gpu=present:NoSchedule",
            "sku=a100:NoExecute",
            "kubernetes.azure.com/scalesetpriority=spot:NoSchedule",
        ],
        "startupTaints": ["acme.io/starting:NoSchedule"],
        "gpu": {"vendor": "nvidia", "model": "A100", "count": 8, "opens": ["sku"]},
        "size": {"min": 1, "max": 4},
        "cost": {"hourly": 27.2, "currency": "EUR"},
        "allocatable": {"cpu": 3.86, "memory": 12 * 2**30},
        "dedicated": True,
    }
    assert (result.code, {key: read[key] for key in expected}) == (0, expected)
    assert (read["labels"]["role"], read["labels"]["version"]) == ("training", "1.10")


def test_the_config_says_what_each_cluster_reads(plan):
    """Names show the Helm versions, the variables and the ApplicationSets' parameters."""
    prod, lab = rows(plan, "prod"), rows(plan, "lab")
    assert prod.keys() - lab.keys() == {"logs-33-acme", "addons-shared-one-33-acme", "storage-any"}
    assert lab.keys() - prod.keys() == {
        *(f"{n}-34-acme-lab" for n in ("logs", "audit", "addons-shared-one", "trials-lab-one")),
        *("audit-agent", "trials-lab-one-agent", "lab-agent", "storage-lab"),
    }
    assert "elsewhere-agent" not in prod
    logs = prod["logs-agent"].workload
    assert (logs.ref.namespace, [e.key for e in logs.declared]) == ("logging", ["maintenance"])


def test_the_settings_of_a_cluster_add_to_the_top_level_or_override_it(plan):
    pools = {(c.name, p.name): p for c in plan.clusters for p in c.pools}
    assert [str(pools[c, "general"].cost.hourly) for c in ("prod", "lab")] == ["0.08", "0.09"]
    assert [pools[c, "db"].dedicated for c in ("prod", "lab")] == [False, True]
    agent = rows(plan, "lab")["lab-agent"]
    assert agent.belongs - agent.reached - agent.gaps == {"old", "trial"}
    assert [
        "nvidia.com/gpu" in [entry.key for entry in rows(plan, c)["trainer"].pod.tolerations]
        for c in ("prod", "lab")
    ] == [True, False]


def test_rules(plan):
    prod = rows(plan, "prod")
    for word in ("gpu", "keep", "general", "ignore"):
        assert prod[f"on-{word}"].policy.run_on == word
    assert rows(plan, "lab")["on-keep"].policy.run_on == "ignore"
    assert str(prod["backup"].policy.run_on) == "{pools: [d*], labels: {role: db}}"
    rule = prod["logs-agent"].policy.rule
    match = rule.match.kind, rule.match.namespace, rule.match.name, rule.match.release
    assert match == ("DaemonSet", "logging", "logs-*", "logs")
    assert (rule.run_on, rule.clears) == ("all", ("acme.io/starting",))
    assert (rule.reason, rule.restart) == ("Every node has logs.", True)


def test_the_catalogue(plan):
    def traits(name):
        t = prod[name].workload.traits
        return t.run_on, t.vendor, *t.clears, t.labeller, t.disruptive

    prod = rows(plan, "prod")
    (npu,) = (p for p in plan.clusters[0].pools if p.name == "npu")
    label = npu.label("acme.io/present")
    assert npu.gpu.vendor == "acme"
    assert (label.values, label.always, label.labeller) == ({"true"}, False, "acme")
    for name in ("npu-plugin", "by-image"):
        assert traits(name) == ("gpu", "acme", "acme.io/no-driver", "acme", True)

    monitor = prod["main"].workload
    assert traits("main") == ("keep", "acme", "acme.io/unwatched", "monitor", True)
    assert (monitor.role, monitor.ref.component) == ("agent", "agent")
    assert [e.key for e in monitor.tolerations] == ["dedicated", "acme.io/always", "acme.io/shared"]
    assert {r.key for r in monitor.selector.requirements()} == {"kubernetes.io/os", "role", "zone"}

    (values,) = (edit.after for edit in plan.edits if edit.file == "values/logs.yaml")
    assert "dedicated:NoSchedule" in yaml.safe_load(values)["spread"].split(";")


def test_markers_are_read_and_written(fleet):
    fleet.write("manifests/system.yaml", (HERE / "markers.yaml").read_bytes())
    fleet.pools(pool(), pool("db", taints=["dedicated=db:NoSchedule"])).sync("--prune")
    keys = [entry["key"] for entry in fleet.tolerations()["agent"]]
    assert keys == ["unmarked", "another-word", "dedicated"]
    (line,) = (n for n in fleet.read("manifests/system.yaml").splitlines() if "dedicated" in n)
    assert line.endswith("  # poolsync")


def test_a_pool_sync(stage):
    """The API server drops a field that the definition lacks, so what comes back shows each."""
    stage.create(yaml.safe_load((HERE.parents[1] / "manifests/controller/crd.yaml").read_text()))
    written = yaml.safe_load((HERE / "pool_sync.yaml").read_text())
    stored = eventually(lambda: stage.create(written))
    spec = Spec.of(stored)
    status = stage.plane.request("PUT", spec.status_path, stored | {"status": written["status"]})
    assert stored["spec"] == written["spec"]
    assert status["status"] == written["status"] | {"rollouts": []}

    origin, forge = spec.origin, spec.forge
    assert (origin.url, origin.branch) == ("https://git.example.com/team/fleet.git", "stable")
    assert (origin.prefix, origin.cluster) == ("clusters/prod", "prod")
    assert (forge.kind, forge.project) == ("gitlab", "team/fleet")
    assert forge.api_url == "https://git.example.com/api/v4"
    assert (spec.secret, spec.signers, spec.request) == ("git", "signers", "now")
    assert (spec.interval, spec.write_back, spec.live) == (5400, "direct", "all")
    assert (spec.admission, spec.suspend) == (True, True)

    least = {"metadata": {"name": "least", "namespace": "system"}, "spec": {"git": {"url": "u"}}}
    assert stage.create(written | least)["spec"] == {
        "git": {"url": "u", "branch": "main", "path": "."},
        "interval": "1m",
        "writeBack": "branch",
        "live": "unowned",
        "admission": False,
        "suspend": False,
    }
