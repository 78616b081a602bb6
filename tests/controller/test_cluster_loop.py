"""What the controller does to git and to a cluster, with Kubernetes' own controllers running."""

import hashlib
import hmac
import json

import pytest
import yaml

from tests.support.browser import content_of
from tests.support.builders import (
    GPU_TAINT,
    db_pool,
    exists,
    gpu_pool,
    load_balancer,
    pool,
    resource,
)
from tests.support.control_plane import ApiError
from tests.support.controller import NAMESPACE, daemonset_path, until
from tests.support.needs import WHITELIST, namespace, within
from tests.support.pushed import DB, GPU, Pushed, agent

pytestmark = pytest.mark.xdist_group("controller")

CLOUDWATCH = "cloudwatch.aws.amazon.com"


def chart_of(name):
    made = agent(name)
    made["spec"]["template"]["spec"]["tolerations"] = "LIST"
    return yaml.safe_dump(made).replace("LIST", "{{ toJson .Values.tolerations }}")


def nodes_of(cluster, app):
    pods = cluster.plane.list("v1", "Pod", "system")
    ours = (pod for pod in pods if pod["metadata"]["labels"]["app"] == app)
    return sorted(pod["spec"].get("nodeName", "") for pod in ours)


def test_a_pushed_pool_gives_a_values_commit_a_patch_and_a_pod_on_the_new_node(
    cluster, git, tmp_path
):
    replica = cluster.start(tmp_path / "pod", "--serve-matrix")
    git.manifests(agent()).chart(chart_of("logs"), defaults={"tolerations": []})
    first = git.release("# Ours.\ntolerations: []\n").push()
    cluster.plane.add_node("plain")
    cluster.plane.create(agent())
    secret = cluster.secret("git", {"webhookSecret": "shared"})
    sync = cluster.pool_sync(git.url, git={"secretRef": secret}, interval="1h")
    cluster.kubectl(
        *f"wait -n {NAMESPACE} poolsync/fleet --for=condition=Ready --timeout=90s".split()
    )
    assert sync.ready(first) == f"Enforcing main@{first[:10]}."
    assert git.remote.branches() == ["main"]

    cluster.plane.add_node("gpu", taints=[GPU_TAINT])
    second = git.pools(pool(), gpu_pool()).push()
    signature = hmac.new(b"shared", b"{}", hashlib.sha256).hexdigest()
    headers = {"X-Hub-Signature-256": f"sha256={signature}"}
    assert replica.http("/webhook/fleet", b"{}", headers)[0] == 202

    until(lambda: nodes_of(cluster, "agent") == ["gpu", "plain"])
    sync.ready(second)
    assert cluster.tolerated("agent") == [GPU]
    assert git.remote.head("main") == second
    assert git.remote.changed("poolsync/fleet") == ["manifests/system.yaml", "values/app.yaml"]
    values = git.remote.git("show", "poolsync/fleet:values/app.yaml")
    assert values.startswith(f"# Ours.\ntolerations:\n  - key: {GPU}  # poolsync\n")
    proposal = {"branch": "poolsync/fleet", "commit": git.remote.head("poolsync/fleet")}
    assert sync.status["proposal"] == proposal
    assert sync.condition("InSync")["status"] == "False"
    assert replica.metric("poolsync_findings", name="fleet", code="gap") == 2
    assert replica.metric("poolsync_patches_total", result="patched") == 1
    assert replica.metric("poolsync_commits_total") == 1
    (shown,) = json.loads(content_of(replica.http("/matrix/fleet")[1]))["clusters"]
    assert [row["name"] for row in shown["rows"]] == ["agent"]
    assert "Not in the cluster: DaemonSet system/logs" in shown["summary"]
    assert {"Patched", "Committed", "Succeeded"} == {reason for reason, *_ in sync.events}
    heading, row = cluster.kubectl("get", "poolsync", "-n", NAMESPACE).splitlines()
    assert heading.split() == ["NAME", "READY", "ERRORS", "WARNINGS", "AGE", "STATUS"]
    assert row.split()[:3] == ["fleet", "True", "2"]

    git.pull("poolsync/fleet")
    merged = git.push()
    sync.fetch()
    sync.reaches("NoErrors", "InSync", appliedRevision=merged, proposal=None)
    assert git.remote.branches() == ["main"]

    cluster.plane.request("DELETE", sync.path)
    until(lambda: not list((tmp_path / "pod/cache/fleets" / NAMESPACE).iterdir()))
    assert 'name="fleet"' not in replica.http("/metrics")[1]
    assert replica.terminate() == 0
    assert cluster.tolerated("agent") == [GPU]


def test_an_operand_is_mended_under_all_until_its_operator_has_undone_that_three_times(
    cluster, git, tmp_path
):
    replica = cluster.start(tmp_path / "pod")
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    cluster.plane.create(
        resource(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            f"dcgmexporters.{CLOUDWATCH}",
            group=CLOUDWATCH,
            scope="Namespaced",
            names={"kind": "DcgmExporter", "plural": "dcgmexporters"},
            versions=[version | {"schema": {"openAPIV3Schema": schema}}],
        )
    )
    exporter = resource(f"{CLOUDWATCH}/v1alpha1", "DcgmExporter", "dcgm", tolerations=[exists(GPU)])
    exporter["metadata"]["namespace"] = "system"
    git.pools(pool(), gpu_pool()).manifests(exporter).configure(
        severity={"misplaced": "off"}
    ).push()
    uid = until(lambda: cluster.plane.create(exporter))["metadata"]["uid"]
    owner = {key: exporter[key] for key in ("apiVersion", "kind")} | {"name": "dcgm", "uid": uid}
    cluster.plane.create(agent("dcgm", {"ownerReferences": [owner | {"controller": True}]}))

    sync = cluster.pool_sync(git.url, interval="1h")
    sync.ready()
    (finding,) = sync.status["findings"]
    assert finding["code"] == "not-propagated"
    assert "in git" not in finding["message"], "the account must be able to read the resource"
    assert cluster.tolerated("dcgm") == []

    sync.change(live="all")
    sync.reaches("NoErrors", "InSync")
    for _ in range(3):
        until(lambda: cluster.tolerated("dcgm") == [GPU])
        # This operator writes the whole object, so the count on it goes too.
        cluster.drop_tolerations("dcgm", annotations=None)
    until(lambda: sync.codes == ["not-propagated", "reverted"])
    until(lambda: [event for event in sync.events if event[0] == "Reverted"])

    assert replica.terminate() == 0
    restarted = cluster.start(tmp_path / "another-pod")
    sync.fetch()
    assert sync.codes == ["not-propagated", "reverted"]
    assert restarted.metric("poolsync_findings", code="reverted") == 1
    assert cluster.tolerated("dcgm") == []
    assert [count for reason, _, count in sync.events if reason == "Reverted"] == [1]


def test_helm_3_and_4_can_still_upgrade_what_was_patched(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    git.pools(pool(), gpu_pool())

    def upgrade(helm, *keys):
        values = yaml.safe_dump({"tolerations": [exists(key) for key in keys]})
        chart = git.root / "charts" / helm
        cluster.run(helm, "upgrade", "-i", "-n", "system", helm, chart, "-f", "-", stdin=values)

    for helm in ("helm", "helm3"):
        git.chart(chart_of(helm), at=f"charts/{helm}", defaults={"tolerations": []})
        git.release("tolerations: []\n", name=helm)
        upgrade(helm, "old")
    git.push()
    sync = cluster.pool_sync(git.url, interval="1h", live="all", writeBack="none")
    sync.ready()
    assert git.remote.branches() == ["main"]

    for helm in ("helm", "helm3"):
        assert cluster.tolerated(helm) == ["old", GPU]
        for keys in ([GPU, "new"], [GPU, "newer"]):
            upgrade(helm, *keys)
            assert cluster.tolerated(helm) == keys


def test_what_others_own_is_never_written(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    tracking = {"argocd.argoproj.io/tracking-id": "apps:apps/DaemonSet:system/argo"}
    marks = {
        "flux": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}},
        "argo": {"annotations": tracking},
        "addon": {"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}},
        "opted-out": {"annotations": {"poolsync.dev/ignore": "true"}},
        "ours": {},
    }
    git.with_agents(*marks, "eks").push()
    for name, metadata in marks.items():
        cluster.plane.create(agent(name, metadata))
    cluster.plane.request("POST", daemonset_path("") + "?fieldManager=eks", agent("eks"))
    cluster.kubectl("create", "namespace", "tenant")
    cluster.plane.create(agent("ours", namespace="tenant"))
    cluster.plane.create(agent("stranger"))
    since = len(cluster.writes())

    sync = cluster.pool_sync(git.url, interval="1h", live="all", writeBack="none")
    sync.ready()

    written = {name for _, kind, name in cluster.writes(since) if kind == "daemonsets"}
    assert written == {"ours"}
    assert (cluster.tolerated("ours"), cluster.tolerated("ours", "tenant")) == ([GPU], [])


def test_one_daemonset_rolls_at_a_time_whoever_leads(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod", "--rollout-timeout=600")
    git.with_agents("a", "b").push()
    cluster.plane.add_node("plain")
    for name in "ab":
        # With no kubelet to end it, a pod that has a grace period holds up the rollout.
        lingering = agent(name)
        lingering["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 600
        cluster.plane.create(lingering)
    until(lambda: nodes_of(cluster, "a") == nodes_of(cluster, "b") == ["plain"])
    until(lambda: cluster.daemonset("a")["status"].get("numberUnavailable") == 1)

    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none")
    waiting = "Waiting for the rollout of DaemonSet system/{}."
    until(lambda: sync.condition()["message"] == waiting.format("a"))
    assert sync.condition("Reconciling")["status"] == "True"
    assert replica.terminate() == 0
    replica = cluster.start(tmp_path / "another-pod", "--rollout-timeout=600")
    sync.fetch()
    assert (cluster.tolerated("a"), cluster.tolerated("b")) == ([GPU], [])

    pods = "/api/v1/namespaces/system/pods?gracePeriodSeconds=0&labelSelector=app%3D"
    cluster.plane.request("DELETE", f"{pods}a")
    until(lambda: sync.condition()["message"] == waiting.format("b"))
    assert cluster.tolerated("b") == [GPU]


def test_stalled_rollouts_are_told_and_halt_the_patches_whoever_leads(cluster, git, tmp_path):
    def finish(app):
        until(lambda: nodes_of(cluster, app) == ["gpu"])
        path = "/api/v1/namespaces/system/pods"
        (pod,) = cluster.plane.request("GET", f"{path}?labelSelector=app%3D{app}")["items"]
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        cluster.plane.request(
            "PATCH", f"{path}/{pod['metadata']['name']}/status", {"status": ready}
        )

    def patched():
        return "".join(name for name in "abcde" if cluster.tolerated(name))

    replica = cluster.start(tmp_path / "pod", "--rollout-timeout=0.3")
    git.with_agents(*"abcde").push()
    cluster.plane.add_node("gpu", taints=[GPU_TAINT])
    for name in "abcde":
        cluster.plane.create(agent(name))
    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none", haltAfter=2)
    assert "system/c, system/d and system/e" in sync.reaches("Halted", "Stalled")
    lacking = "system/a (0 of 1 pods are available) and system/b (0 of 1 pods are available)"
    until(lambda: lacking in sync.reaches("Halted", "RolloutStalled"))
    told = [*["Patched", "RolloutTimedOut"] * 2, "Halted"]
    until(lambda: [reason for reason, *_ in sync.events] == told)

    assert replica.terminate() == 0
    replica = cluster.start(tmp_path / "another-pod", "--rollout-timeout=0.3")
    sync.fetch()
    assert (patched(), sync.condition("RolloutStalled")["reason"]) == ("ab", "Halted")
    assert replica.metric("poolsync_stalled_rollouts", name="fleet") == 2

    finish("a")  # The count starts again, though b is still stalled.
    until(lambda: "patch of system/e until" in sync.reaches("Halted", "Stalled"))
    assert (patched(), replica.metric("poolsync_stalled_rollouts")) == ("abcd", 3)

    sync.change(haltAfter=None)
    assert sync.ready().startswith("See RolloutStalled. Enforcing")
    assert "4 DaemonSets" in sync.reaches("TimedOut", "RolloutStalled")

    sync.change(suspend=True)
    sync.reaches("Suspended")
    assert sync.condition("RolloutStalled")["status"] == "True"
    cluster.plane.request("DELETE", daemonset_path("e"))
    for name in "bcd":
        finish(name)
    sync.reaches("NoneStalled", "RolloutStalled", rollouts=[])
    assert replica.metric("poolsync_stalled_rollouts") == 0


def test_a_daemonset_is_made_again_claimed_twice_and_regretted(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    k3s = {f"svccontroller.k3s.cattle.io/svc{key}": "edge" for key in ("name", "namespace")}
    balancer = {"match": {"namespace": "system", "name": "svclb-*"}, "runOn": "all"}
    trainer = {"requests": GPU, "name": "trainer"}
    git.pools(pool(), gpu_pool()).manifests(agent(), agent(**trainer))
    as_on_gke = {"extendedResourceToleration": True}
    off_gpu = [{"match": {"name": name}, "runOn": "keep"} for name in ("trainer", "agent")]
    git.configure(rules=[balancer, off_gpu[0]], **as_on_gke).push()
    cluster.plane.create(agent("svclb-edge-1", {"labels": k3s}))
    added = [exists(GPU, "NoSchedule"), exists("node.kubernetes.io/not-ready", "NoExecute")]
    cluster.plane.create(agent(**trainer, tolerations=added))
    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none", live="all")

    for again in range(4):
        if again:
            cluster.plane.request("DELETE", daemonset_path("agent"))
        cluster.plane.create(agent(tolerations=[{"key": "own"}]))
        until(lambda: cluster.tolerated("agent") == ["own", GPU])
    sync.ready()
    assert [row["count"] for row in sync.status["patched"]] == [1]
    assert not {"drift", "reverted"} & {*sync.codes}
    assert cluster.tolerated("svclb-edge-1") == []
    (gap,) = (f["message"] for f in sync.status["findings"] if "svclb" in f["workload"])
    advice, entries = gap.split(":\n")
    assert advice.endswith(
        "annotation svccontroller.k3s.cattle.io/tolerations of Service edge/edge"
    )
    assert json.loads(entries) == [exists(GPU, "NoSchedule")]

    other = cluster.pool_sync(git.url, "other", interval="1h", writeBack="none")
    for one, named in ((sync, other), (other, sync)):
        said = one.reaches("ClaimedTwice", "Overlapping")
        assert said.startswith(f"PoolSync {named.name} also claims DaemonSet system/agent, ")
    cluster.plane.request("DELETE", other.path)
    until(lambda: "Overlapping" not in str(sync.status["conditions"]))

    git.configure(rules=[balancer, *off_gpu], **as_on_gke).push()
    sync.fetch()
    (drift,) = (f for f in sync.status["findings"] if f["code"] == "drift")
    said, command = drift["message"].split("\n", 1)
    assert "can land on dedicated pool gpu, which git keeps it off" in said
    cluster.run("sh", "-c", command.replace("kubectl", f"kubectl --cache-dir={tmp_path}"))
    until(lambda: "drift" not in sync.codes)
    assert cluster.tolerated("agent") == ["own"]


def test_a_poolsync_that_regrets_anothers_patch_claims_it_until_it_is_ignored(
    cluster, git, tmp_path
):
    def follows(run_on):
        theirs.configure(rules=[{"match": {"name": "agent"}, "runOn": run_on}]).push()

    cluster.start(tmp_path / "pod")
    git.with_agents().push()
    theirs = Pushed(tmp_path / "theirs").with_agents("their-agent")
    follows({"pools": ["general"]})
    cluster.plane.create(agent())
    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none")
    other = cluster.pool_sync(theirs.url, "other", interval="1h", writeBack="none")
    said = other.reaches("ClaimedTwice", "Overlapping")
    assert said.startswith("PoolSync fleet also claims DaemonSet system/agent. ")
    assert "drift" in other.codes
    sync.reaches("ClaimedTwice", "Overlapping")

    follows("ignore")
    other.fetch()
    until(lambda: "Overlapping" not in f"{sync.status} {other.status}")
    assert "drift" not in other.codes


def test_a_refused_patch_stalls_and_does_not_hold_up_the_others(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    git.with_agents("frozen", "other").push()
    for name in ("frozen", "other"):
        cluster.plane.create(agent(name))
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["daemonsets"]}
    rule |= {"operations": ["UPDATE"], "resourceNames": ["frozen"]}
    freeze = {"expression": "false", "message": "change freeze"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [freeze]}
    cluster.plane.create(resource(group, "ValidatingAdmissionPolicy", "freeze", **policy))
    binding = {"policyName": "freeze", "validationActions": ["Deny"]}
    cluster.plane.create(resource(group, "ValidatingAdmissionPolicyBinding", "freeze", **binding))

    def frozen():
        try:
            cluster.plane.request("PATCH", daemonset_path("frozen") + "?dryRun=All", {})
        except ApiError:
            return True

    until(frozen)
    sync = cluster.pool_sync(git.url, interval="1s", writeBack="none")

    assert "change freeze" in sync.reaches("PatchRefused", "Stalled")
    until(lambda: cluster.tolerated("other") == [GPU])
    cluster.plane.request("DELETE", f"/apis/{group}/validatingadmissionpolicybindings/freeze")
    sync.ready()
    assert cluster.tolerated("frozen") == [GPU]


def test_a_release_that_breaks_keeps_its_last_plan_while_the_rest_moves_on(cluster, git, tmp_path):
    replica = cluster.start(tmp_path / "pod")
    git.with_agents().chart(chart_of("logs"), defaults={"tolerations": []})
    whole = git.release("tolerations: []\n").push()
    for name in ("agent", "logs"):
        cluster.plane.create(agent(name))
    sync = cluster.pool_sync(git.url, interval="1h", writeBack="none")
    sync.ready(whole)

    git.write("pools/db.yaml", db_pool()).write("values/app.yaml", "tolerations: [\n")
    broken = git.push()
    sync.fetch()
    message = sync.reaches("Unreadable", appliedRevision=broken, completeRevision=whole)
    assert "values/app.yaml" in message
    until(lambda: sorted(cluster.tolerated("agent")) == [DB, GPU])

    assert replica.terminate() == 0
    cluster.drop_tolerations("logs")
    cluster.start(tmp_path / "another-pod")
    until(lambda: cluster.tolerated("logs") == [GPU])


def test_ingress_that_git_does_not_hold_is_known_by_its_load_balancer(cluster, git, tmp_path):
    cluster.start(tmp_path / "pod")
    rules = [{"match": {"namespace": "system"}, "reason": "ours"}]
    head = git.pools(pool(), gpu_pool()).manifests(agent("other")).configure(rules=rules).push()
    sync = cluster.pool_sync(git.url, interval="1h")
    sync.ready(head)
    for made in (load_balancer("edge"), agent("edge"), agent("logs")):
        cluster.plane.create(made)
    try:
        until(lambda: cluster.tolerated("logs") == [GPU])
        assert cluster.tolerated("edge") == []
    finally:
        cluster.plane.request("DELETE", "/api/v1/namespaces/system/services/edge")


def test_the_whitelist_of_a_namespace_outside_git_forbids_a_patch(cluster, git, tmp_path):
    cluster.plane.create(namespace({WHITELIST: [exists("other")]}, "restricted"))
    agents = within("restricted", agent()), agent("logs")
    for made in agents:
        cluster.plane.create(made)
    path = "/apis/apps/v1/namespaces/restricted/daemonsets/agent"
    try:
        cluster.start(tmp_path / "pod")
        git.pools(pool(), gpu_pool()).manifests(*agents).push()
        cluster.pool_sync(git.url, interval="1h")
        until(lambda: cluster.tolerated("logs") == [GPU])
        assert cluster.plane.request("GET", path)["metadata"]["generation"] == 1
    finally:
        cluster.plane.request("DELETE", path)
