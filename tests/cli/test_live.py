import json
import os
import socket
import subprocess
import sys

import pytest

from gitops.cluster.client import Client
from gitops.cluster.errors import ApiUnreachableError
from tests.support.builders import (
    GPU_TAINT,
    daemonset,
    deployment,
    equal,
    exists,
    gpu_pool,
    load_balancer,
    pool,
    resource,
)
from tests.support.control_plane import eventually
from tests.support.fleet import Fleet
from tests.support.needs import WHITELIST, namespace
from tests.support.snapshots import marked

GPU = exists("nvidia.com/gpu", "NoSchedule")
SYNC = ("sync", "--live", "--rollout-timeout", "0", "-o", "json")


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool()).manifests(daemonset())


@pytest.fixture
def nodes(stage):
    stage.node("general-1", "general")
    stage.node("general-2", "general")
    stage.node("gpu-1", "gpu", GPU_TAINT, resources={"nvidia.com/gpu": 8})


def codes(findings):
    return [(finding["code"], finding["name"]) for finding in findings]


def written(stage, name="agent", namespace="system"):
    """What any write but one to the status would change."""
    metadata = stage.daemonset(name, namespace)["metadata"]
    managers = {e["manager"] for e in metadata["managedFields"] if "subresource" not in e}
    return metadata["generation"], metadata["annotations"], managers


def account(stage, tmp_path, *resources):
    """A kubeconfig that may only read these."""
    name, group = f"reader-{tmp_path.name[-12:]}".replace("_", "-"), "rbac.authorization.k8s.io"
    about = {"apiVersion": f"{group}/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["", "apps"], "resources": resources, "verbs": ["get", "list"]}
    stage.create(about | {"kind": "ClusterRole", "rules": [rule]})
    role = {"apiGroup": group, "kind": "ClusterRole", "name": name}
    user = {"apiGroup": group, "kind": "User", "name": name}
    stage.create(about | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [user]})
    asked = {"user": name, "resourceAttributes": {"verb": "list", "resource": "nodes"}}
    review = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    eventually(lambda: stage.plane.request("POST", review, {"spec": asked})["status"]["allowed"])
    config = json.loads(stage.plane.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = name
    (tmp_path / "reader").write_text(json.dumps(config))
    return str(tmp_path / "reader")


def test_diff_counts_the_pods_and_writes_nothing(fleet, stage, nodes):
    stage.create(daemonset())
    stage.await_pods(2)
    before = fleet.snapshot(), written(stage)
    data = fleet.run("diff", "--live", "-o", "json").json
    assert data["edits"][0]["changes"][0]["workloads"][0]["pods"] == 2
    (patch,) = data["live"]["patches"]
    assert (patch["added"], patch["pods"], patch["state"]) == ([GPU], 2, "accepted")
    said = fleet.run("diff", "--live", "--context", "test").said
    assert "gains pool gpu, and restarts 2 pods" in said
    assert "Next: poolsync sync --live --context test" in said
    assert (fleet.snapshot(), written(stage)) == before


def test_sync_writes_git_and_the_cluster_alike(fleet, stage, nodes):
    stage.create(daemonset())
    with stage.kubelet():
        result = fleet.run("sync", "--live")
    assert result.code == 0, result.said
    assert "Rolled out. Wrote 1 file. Patched 1 DaemonSet. In sync" in " ".join(result.out.split())
    assert stage.tolerations() == fleet.tolerations()["agent"] == [GPU]
    assert stage.nodes_of() == {"general-1", "general-2", "gpu-1"}
    before = written(stage)
    assert "Nothing was written" in fleet.run("sync", "--live").said
    assert fleet.run("check", "--live", "--strict").code == 0
    assert written(stage) == before


def test_sync_halts_after_rollouts_that_time_out(fleet, stage, nodes):
    fleet.manifests(*map(daemonset, "abc"))
    for name in "abc":
        stage.create(daemonset(name))
    result = fleet.run("sync", "--live", "--rollout-timeout=0.1", "--halt-after=2")
    assert [stage.tolerations(name) for name in "abc"] == [[GPU], [GPU], []]
    assert result.code == 1
    assert "Not patched: 2 rollouts in a row timed out" in result.said
    assert "Still rolling out: system/a and system/b. Halted before 1 DaemonSet." in result.said


@pytest.fixture
def run(stage, tmp_path):
    """Runs a printed command, and gives its exit code."""

    def run(command):
        command = command.replace("kubectl", f"kubectl --cache-dir={tmp_path}")
        env = os.environ | {"KUBECONFIG": str(stage.plane.kubeconfig)}
        return subprocess.run(["sh", "-c", command], env=env, capture_output=True).returncode

    return run


def test_the_command_for_drift_removes_only_what_was_judged(fleet, stage, nodes, run):
    ours = equal("team", "ours")
    teams = (
        pool(name, taints=[f"team={name}:NoSchedule"], dedicated=True) for name in ("ours", "x")
    )
    fleet.pools(pool(), gpu_pool(), *teams).manifests(daemonset(tolerations=[ours]))
    fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general", "ours"]}}])
    entries = [exists(), {"key": "idle"}, exists("team"), exists("team", "NoExecute")]
    stage.create(daemonset(tolerations=entries), annotations={"meta.helm.sh/release-name": "app"})
    (drift,) = fleet.run("check", "--live", "-o", "json").json["findings"]
    assert (drift["code"], drift["pools"]) == ("drift", ["gpu", "x"])
    assert max(map(len, fleet.run("check", "--live").out.splitlines())) <= 80

    stage.edit(tolerations=[{"key": "new"}, *entries[1:]])
    assert run(drift["snippet"]) == 1
    stage.edit(tolerations=entries)
    assert (run(drift["snippet"]), run(drift["snippet"])) == (0, 1)
    assert stage.tolerations() == [entries[1], entries[3], ours]
    assert fleet.run(*SYNC).code == 0
    assert not {"kubectl-patch", "poolsync"} & stage.managers(), "Helm 4 would meet a conflict"


def test_a_patch_is_regretted_though_sync_wrote_it_to_git_too(fleet, stage, run):
    def drift():
        (finding,) = fleet.run("check", "--live", "-o", "json").json["findings"]
        assert (finding["code"], finding["pools"]) == ("drift", ["gpu"])
        return finding

    stage.create(daemonset())
    assert fleet.run(*SYNC).code == 0
    fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general"]}}])
    assert "delete it there first" in drift()["message"]
    fleet.manifests(daemonset())
    assert "delete it there first" not in drift()["message"]
    assert (run(drift()["snippet"]), stage.tolerations()) == (0, [])
    assert fleet.run("check", "--live", "--strict").code == 0


def test_the_command_for_drift_leaves_a_namesake_alone(fleet, stage, run):
    fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general"]}}])
    stage.create(daemonset(tolerations=[GPU]))
    (drift,) = fleet.run("check", "--live", "-o", "json").json["findings"]
    stage.clear()
    stage.create(daemonset(tolerations=[GPU]))  # As in the cluster of kubectl's current context.
    assert (run(drift["snippet"]), stage.tolerations()) == (1, [GPU])


def test_the_command_for_drift_keeps_what_git_has_or_accepts(fleet, stage, run):
    control_plane = exists("node-role.kubernetes.io/control-plane")
    teams = (pool(name, taints=[f"team={name}:NoSchedule"], dedicated=True) for name in "ab")
    fleet.pools(pool(), gpu_pool(), *teams).manifests(daemonset(tolerations=[control_plane]))
    fleet.configure(
        rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general", "a"]}}],
        accept=[
            {"code": "gap", "pools": ["a"], "reason": "it may run there, and need not"},
            {"code": "drift", "pools": ["b"], "reason": "a policy adds it"},
        ],
    )
    stage.create(daemonset(tolerations=[exists()]))
    (drift,) = fleet.run("check", "--live", "-o", "json").json["findings"]
    assert (drift["pools"], run(drift["snippet"])) == (["gpu"], 0)
    assert stage.tolerations() == [control_plane, equal("team", "a"), equal("team", "b")]
    assert fleet.run("check", "--live", "--strict").code == 0


def test_sync_commits_and_patches(fleet, stage, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Begin"]):
        subprocess.run(["git", *command], cwd=fleet.root, check=True, capture_output=True)
    stage.create(daemonset())
    result = fleet.run(*SYNC, "--commit")
    assert (result.code, result.json["git"]["moved"]) == (0, True)
    assert stage.tolerations() == fleet.tolerations()["agent"] == [GPU]


def test_a_connection_lost_midway_still_reports_the_patches_made(fleet, stage, monkeypatch):
    fleet.manifests(daemonset("a"), daemonset("b"))
    stage.create(daemonset("a"))
    stage.create(daemonset("b"))
    send = Client.request

    def request(client, method, path, *arguments, **options):
        if path.endswith("/b"):
            raise ApiUnreachableError("the connection was lost.")
        return send(client, method, path, *arguments, **options)

    monkeypatch.setattr(Client, "request", request)
    result = fleet.run(*SYNC)
    assert result.code == 2
    assert [patch["state"] for patch in result.json["live"]["patches"]] == ["patched", None]
    assert {("unreadable", None), ("drift", "b")} <= set(codes(result.json["remaining"]))


def test_drift_fails_check_and_shows_in_the_matrix_and_in_explain(fleet, stage):
    fleet.manifests(daemonset(tolerations=[GPU]))
    stage.create(daemonset(), annotations={"meta.helm.sh/release-name": "app"})
    assert (fleet.run("check").code, fleet.run("check", "--live").code) == (0, 1)
    exits = (fleet.run("diff", "--live", "--exit-code", "--patch", m) for m in ("unowned", "all"))
    assert [result.code for result in exits] == [0, 1]
    mending = ("check", "--live", "--patch", "all", "-o")
    assert "Patching 1 DaemonSet" in fleet.run(*mending, "markdown").out
    assert "`poolsync sync --live` fixes this" in fleet.run(*mending, "github").out
    assert "ds/agent yes GAP helm" in fleet.run("matrix", "--live").said
    assert "owner Helm release app" in fleet.run("explain", "agent", "--live").said
    (explained,) = fleet.run("explain", "agent", "gpu", "--live", "-o", "json").json["workloads"]
    assert (explained["owner"]["kind"], explained["pools"][0]["state"]) == ("helm", "gap")


def test_a_new_node_gets_what_the_cluster_has_and_not_what_git_says(fleet, stage, nodes):
    fleet.manifests(daemonset(tolerations=[GPU]), daemonset("unapplied", tolerations=[GPU]))
    stage.create(daemonset())
    stage.create(daemonset("stranger", tolerations=[GPU]))
    assert "Nothing is missing." in fleet.run("explain", "gpu").said

    (found,) = fleet.run("explain", "gpu", "--live", "-o", "json").json["pools"]

    assert [agent["name"] for agent in found["newNode"]["agents"]] == ["stranger"]
    assert sorted(codes(found["newNode"]["missing"])) == [
        ("drift", "agent"),
        ("drift", "unapplied"),
    ]
    assert found["nodes"] == 1


def test_an_operator_that_keeps_reverting_is_given_up_on(fleet, stage):
    exporter = resource(
        "cloudwatch.aws.amazon.com/v1alpha1", "DcgmExporter", "d", tolerations=[GPU]
    )
    exporter = marked(exporter, namespace="system")
    fleet.manifests(exporter).configure(severity={"misplaced": "off"})
    stage.create(daemonset(), ownerReferences=stage.resource(exporter))
    left = fleet.run(*SYNC).json["remaining"]
    assert (codes(left), stage.tolerations()) == ([("not-propagated", "agent")], [])
    assert " in git" not in left[0]["message"]

    for _ in range(3):
        assert fleet.run(*SYNC, "--patch", "all").code == 0
        assert stage.tolerations() == [GPU]
        stage.edit(tolerations=None)
    result = fleet.run(*SYNC, "--patch", "all")
    assert codes(result.json["remaining"]) == [("not-propagated", "agent"), ("reverted", "agent")]
    assert (result.code, stage.tolerations()) == (1, [])

    subprocess.run(result.json["remaining"][1]["snippet"].split(), check=True, capture_output=True)
    assert fleet.run(*SYNC, "--patch", "all").code == 0


def test_those_of_other_systems_and_of_tenants_are_never_written(fleet, stage):
    tracking = {"argocd.argoproj.io/tracking-id": "app:apps/DaemonSet:system/argocd"}
    marks = {
        "addon-manager": {"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}},
        "argocd": {"annotations": tracking},
        "eks-addon": {"manager": "eks"},
        "flux": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
    }
    fleet.manifests(daemonset(), *map(daemonset, marks))
    fleet.configure(rules=[{"match": {"namespace": "system"}, "runOn": "all", "restart": True}])
    for name, mark in marks.items():
        stage.create(daemonset(name), **mark)
    stage.create(daemonset())
    stage.create(daemonset(namespace="tenant"))
    others = [*((name, "system") for name in marks), ("agent", "tenant")]
    before = [written(stage, *other) for other in others]

    result = fleet.run(*SYNC, "--patch", "all")
    assert [written(stage, *other) for other in others] == before
    assert (result.code, stage.tolerations()) == (1, [GPU])
    left = [(f["code"], f["owner"]["kind"]) for f in result.json["remaining"]]
    assert left == [*(("drift", name) for name in marks), ("undecided", "none")]


def test_prune_keeps_an_entry_while_a_node_carries_its_taint(fleet, stage, nodes):
    fleet.pools(pool(), gpu_pool(), pool("old", taints=["old:NoSchedule"])).sync()
    fleet.pools(pool())
    fleet.run(*SYNC, "--prune")
    assert fleet.tolerations()["agent"] == [GPU]
    assert codes(fleet.run("check", "--live", "-o", "json").json["findings"]) == [
        ("unknown-pool", None)
    ]


@pytest.mark.parametrize(
    "label", [{"kubernetes.io/os": "windows"}, {"eks.amazonaws.com/compute-type": "fargate"}]
)
def test_prune_keeps_a_selector_while_a_node_has_its_label(fleet, stage, nodes, label):
    fleet.manifests(daemonset(tolerations=[exists()]))
    fleet.configure(writeSelectors=True).pools(pool(), pool("old", labels=label)).sync()
    written = fleet.pools(pool()).read("manifests/system.yaml")
    stage.node("old-1", "old", labels=label)
    fleet.run(*SYNC, "--prune")
    assert fleet.read("manifests/system.yaml") == written
    fleet.sync("--prune")
    assert fleet.read("manifests/system.yaml") != written


def test_without_a_repository_the_cluster_is_audited(tmp_path, stage, nodes):
    nowhere = Fleet(tmp_path / "nowhere")
    stage.create(daemonset(), annotations={"meta.helm.sh/release-name": "logs"})
    stage.create(deployment(tolerations=[exists()]))
    stage.create(deployment("plain"))
    result = nowhere.run("check", "--live")
    assert result.code == 1
    assert f"general 2 - - gpu 1 8 x nvidia {GPU_TAINT}" in result.said
    advice = "Add this to its pod template, through the values of Helm release logs: tolerations: -"
    assert advice in result.said
    findings = nowhere.run("check", "--live", "-o", "json").json["findings"]
    assert codes(findings) == [("gap", "agent"), ("leak", "web")]
    matrix = nowhere.run("matrix", "--live").said
    assert "ds/agent yes GAP helm deploy/web yes LEAK" in matrix
    assert "Not shown: 1 service" in matrix
    assert nowhere.run("sync", "--live").code == 2
    assert nowhere.run("check", "--live", "-C", ".").code == 2
    assert (nowhere.snapshot(), stage.tolerations()) == ({}, [])


def test_what_an_account_may_not_do_is_reported(fleet, stage, tmp_path):
    fleet.manifests(daemonset(tolerations=[GPU]))
    stage.create(daemonset())
    reader = ("--kubeconfig", account(stage, tmp_path, "nodes", "daemonsets", "deployments"))
    result = fleet.run("diff", "--live", *reader, "-o", "json")
    assert result.code == 2
    unreadable, drift = result.json["findings"]
    assert "Ask for the right to list statefulsets" in unreadable["message"]
    assert (drift["code"], drift["fixable"]) == ("drift", False)
    assert "cannot patch" in result.json["live"]["patches"][0]["detail"]
    assert "Next: poolsync sync" not in fleet.run("diff", "--live", *reader).said
    assert ("drift", "agent") in codes(fleet.run(*SYNC, *reader).json["remaining"])


def test_a_cluster_out_of_reach_stops_sync_before_it_writes(fleet, control_plane, tmp_path):
    before = fleet.snapshot()
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        closed = f"https://127.0.0.1:{own.getsockname()[1]}"
        config = control_plane.kubeconfig.read_text().replace(control_plane.url, closed)
        (tmp_path / "config").write_text(config)
        result = fleet.run(*SYNC, "--kubeconfig", str(tmp_path / "config"))
    assert (result.code, codes(result.json["findings"])) == (2, [("unreadable", None)])
    assert "cannot be reached" in result.err
    assert fleet.snapshot() == before


def test_of_several_clusters_one_must_be_named(fleet, stage):
    fleet.configure(clusters=[{"name": "prod"}, {"name": "dev"}])
    stage.create(daemonset())
    assert "as --cluster" in fleet.run("check", "--live").err
    (finding,) = fleet.run("check", "--live", "--cluster", "dev", "-o", "json").json["findings"]
    assert (finding["cluster"], finding["owner"]["kind"]) == ("dev", "none")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["sync", "--context", "prod"], "--context has no effect without --live"),
        (["sync", "--halt-after", "1"], "needs --live and a --rollout-timeout above 0"),
        (["check", "--live", "--base", "main"], "Choose one"),
        (["check", "--live"], "there is no kubeconfig"),
    ],
)
def test_options_that_cannot_work_are_refused(fleet, arguments, said):
    result = fleet.run(*arguments)
    assert result.code == 2
    assert said in result.said


def test_an_offline_command_does_not_load_the_client(fleet):
    program = (
        "import sys; from gitops.cli.app import run; run(['check']);"
        "print([m for m in sys.modules if m.startswith(('kubernetes', 'gitops.cluster'))])"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=fleet.root, capture_output=True)
    assert done.stdout.splitlines()[-1] == b"[]"


def test_a_daemonset_that_a_live_load_balancer_selects_gains_no_pool(fleet, stage, nodes):
    for name in ("agent", "not-in-git"):
        stage.create(daemonset(name))
        stage.create(load_balancer(name))
    before = fleet.snapshot()
    data = fleet.run(*SYNC).json
    assert codes(data["findings"]) == [("undecided", "agent"), ("undecided", "not-in-git")]
    assert (fleet.snapshot(), data["live"]["patches"]) == (before, [])
    audit = Fleet(fleet.root.with_name("empty")).run("check", "--live", "-o", "json").json
    assert codes(audit["findings"]) == codes(data["findings"])


def test_the_whitelist_of_a_namespace_outside_git_forbids_a_patch(fleet, stage, nodes):
    stage.plane.create(namespace({WHITELIST: [exists("other")]}, "guarded"))
    stage.create(agent := daemonset(namespace="guarded"))

    result = fleet.manifests(agent).run(*SYNC)

    assert stage.tolerations(namespace="guarded") == []
    assert "whitelist of Namespace guarded forbids" in result.said
