"""The shipped manifests, as a real API server and promtool take them."""

import re
import subprocess

import pytest
import yaml

from gitops.catalog.catalog import built_in
from gitops.controller.runtime.metrics import Metrics
from gitops.model.workloads import Role
from tests.support.builders import exists
from tests.support.control_plane import ApiError
from tests.support.controller import MANIFESTS, NAMESPACE, POOL_SYNCS, daemonset_path
from tests.support.pushed import agent

pytestmark = pytest.mark.xdist_group("controller-faults")

ALERTS = MANIFESTS / "controller" / "alerts.yaml"
POD = "/spec/template/spec"
TIMED = exists("timed", "NoExecute", 60)


def add(path, value):
    return {"op": "add", "path": path, "value": value}


def test_the_account_can_add_tolerations_and_change_nothing_else(fragile):
    metadata = {"annotations": {"poolsync.dev/ignore": "true"}, "labels": {"team": "a"}}
    fragile.plane.create(agent("agent", metadata, tolerations=[TIMED, exists("old")]))
    token = fragile.token()

    def refusal(*operations):
        path, kind = daemonset_path("agent") + "?dryRun=All", "application/json-patch+json"
        try:
            fragile.plane.request("PATCH", path, operations, content_type=kind, token=token)
        except ApiError as error:
            return re.search(r"poolsync may \w+ \w+|$", str(error))[0] or str(error)

    entry = add(f"{POD}/tolerations/-", exists("new"))
    assert refusal(entry, add("/metadata/annotations/poolsync.dev~1patch-count", "1")) is None
    assert refusal(add(f"{POD}/tolerations/0", exists("timed", "NoExecute"))) is None
    owner = {"apiVersion": "v1", "kind": "Node", "name": "gone", "uid": "1"}
    refused = {
        "poolsync may change nothing": [
            add(f"{POD}/containers/0/image", "example.com/other:1"),
            add(f"{POD}/initContainers", [{"name": "extra", "image": "example.com/other:1"}]),
            add(f"{POD}/hostPID", True),
            add(f"{POD}/nodeSelector", {"on": "none"}),
            add("/spec/template/metadata/annotations", {"restart": "now"}),
            add("/spec/updateStrategy", {"type": "OnDelete"}),
            add("/metadata/ownerReferences", [owner]),
            add("/metadata/finalizers", ["example.com/hold"]),
            {"op": "remove", "path": "/metadata/labels"},
        ],
        "poolsync may change no": [
            add("/metadata/annotations/meta.helm.sh~1release-name", "other"),
            {"op": "remove", "path": "/metadata/annotations/poolsync.dev~1ignore"},
        ],
        "poolsync may add tolerations": [
            {"op": "remove", "path": f"{POD}/tolerations/0"},
            {"op": "remove", "path": f"{POD}/tolerations"},
            {"op": "move", "from": f"{POD}/tolerations/1", "path": f"{POD}/tolerations/0"},
            add(f"{POD}/tolerations/0/tolerationSeconds", 0),
        ],
        "poolsync may add only": [
            add(f"{POD}/tolerations/-", exists()),
            add(f"{POD}/tolerations/0", exists("old", "NoExecute", 0)),
        ],
    }
    for reason, operations in refused.items():
        assert [refusal(entry, operation) for operation in operations] == [reason] * len(operations)


def test_the_account_has_no_other_right_of_note(fragile):
    token = fragile.token()

    def may(verb, resource, namespace=None):
        plural, _, group = resource.partition(".")
        asked = {"verb": verb, "resource": plural, "group": group, "namespace": namespace}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        body = {"spec": {"resourceAttributes": asked}}
        return fragile.plane.request("POST", path, body, token=token)["status"]["allowed"]

    assert may("list", "secrets", NAMESPACE)
    for verb, *what in [
        ("list", "secrets"),
        ("get", "secrets", "kube-system"),
        ("create", "secrets", NAMESPACE),
        ("create", "daemonsets.apps", "system"),
        ("delete", "daemonsets.apps", "system"),
        ("patch", "deployments.apps", NAMESPACE),
        ("create", "pods", NAMESPACE),
        ("patch", "nodes"),
        ("patch", "poolsyncs.poolsync.dev", NAMESPACE),
        ("create", "mutatingadmissionpolicies.admissionregistration.k8s.io"),
        ("delete", "validatingadmissionpolicybindings.admissionregistration.k8s.io"),
    ]:
        assert not may(verb, *what), (verb, what)


def test_the_account_may_read_every_catalogued_owner_of_a_daemonset():
    documents = yaml.safe_load_all((MANIFESTS / "controller" / "rbac.yaml").read_text())
    (role,) = (one for one in documents if one["kind"] == "ClusterRole")
    readable = {(r["apiGroups"][0], name) for r in role["rules"] for name in r["resources"]}
    owners = {
        (operator.group, re.sub(r"y$", "ie", operator.kind.lower()) + "s")
        for operator in built_in().entries.operators
        if operator.group
        and operator.owns
        and any(one.role is Role.AGENT for one in operator.lists)
    }
    assert owners
    assert owners <= readable


def test_the_replicas_meet_the_restricted_level(fragile):
    path = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/poolsync"
    spec = fragile.plane.request("GET", path)["spec"]
    pod = {"metadata": {"name": "replica"}, "spec": spec["template"]["spec"]}
    pods = f"/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All"

    assert spec["replicas"] == 2
    fragile.plane.request("POST", pods, pod)
    del pod["spec"]["securityContext"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        fragile.plane.request("POST", pods, pod)


def test_the_definition_fills_in_defaults_and_refuses_mistakes(fragile):
    def create(git=None, name="fleet", **spec):
        spec["git"] = {"url": "ssh://git@git.example.com:22/fleet.git"} | (git or {})
        head = {"apiVersion": "poolsync.dev/v1", "kind": "PoolSync", "metadata": {"name": name}}
        path = f"{POOL_SYNCS}?dryRun=All&fieldValidation=Strict"
        return fragile.plane.request("POST", path, head | {"spec": spec})["spec"]

    assert create({"url": "git@git.example.com:fleet.git"}) == {
        "git": {"url": "git@git.example.com:fleet.git", "branch": "main", "path": "."},
        "interval": "1m",
        "writeBack": "branch",
        "live": "unowned",
        "admission": False,
        "suspend": False,
    }
    assert create({"branch": "release/1.x", "path": "clusters/..prod"}, interval="1h30m")
    for said, mistake in [
        ("at least 1s", {"interval": "0s"}),
        ("at least 1s", {"interval": "soon"}),
        ("Unsupported value", {"live": "everything"}),
        ("spec.haltAfter", {"haltAfter": 0}),
        ("unknown field", {"writeback": "none"}),
        ("at most 63", {"name": "x" * 64}),
        ("belong in the Secret", {"git": {"url": "https://token@git.example.com/fleet.git"}}),
        ("belong in the Secret", {"git": {"url": "ssh://git:pass@git.example.com/fleet.git"}}),
        ("spec.git.branch", {"git": {"branch": "--force"}}),
        ("relative path", {"git": {"path": "a/../../b"}}),
    ]:
        with pytest.raises(ApiError, match=said):
            create(**mistake)


def test_the_alerts_use_only_metrics_that_exist():
    names = {family.name for family in Metrics().registry.collect()}
    used = set(re.findall(r"poolsync_\w+", ALERTS.read_text()))
    assert used
    assert {name.removesuffix("_total") for name in used} <= names


def test_each_alert_fires_when_it_should_and_not_on_a_healthy_fleet(tmp_path):
    healthy = {
        "poolsync_leader": "1+0x500",
        'poolsync_ready{name="fleet"}': "1+0x500",
        'poolsync_git_failures_total{name="fleet"}': "0+0x20 1+0x480",
        'poolsync_stalled_rollouts{name="fleet"}': "0+0x100 1+0x10 0+0x390",
        'poolsync_findings{name="fleet",code="gap"}': "3+0x30 0+0x470",
        'poolsync_findings{name="fleet",code="leak",severity="warning"}': "1+0x500",
    }
    troubles = {
        "PoolsyncHasNoLeader": {"poolsync_leader": "0+0x500"},
        "PoolsyncNotReady": {'poolsync_ready{name="fleet"}': "0+0x500"},
        "PoolsyncCannotReachGit": {'poolsync_git_failures_total{name="fleet"}': "0+1x500"},
        "PoolsyncRolloutStalled": {
            f'poolsync_stalled_rollouts{{name="fleet",pod="{pod}"}}': values
            for pod, values in {"leader": "1+0x9 stale", "next": "_x12 1+0x9 0+0x400"}.items()
        },
        "PoolsyncGap": {'poolsync_findings{name="fleet",code="drift"}': "1+0x500"},
        "PoolsyncLeak": {'poolsync_findings{name="fleet",code="leak",severity="error"}': "1+0x500"},
        "PoolsyncUnjudged": {'poolsync_findings{name="fleet",code="unjudged"}': "1+0x500"},
        "PoolsyncPatchReverted": {'poolsync_findings{name="fleet",code="reverted"}': "1+0x500"},
    }
    (group,) = yaml.safe_load(ALERTS.read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == set(troubles)

    def case(series, alerts):
        fired = 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[7h]))'
        expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
        return {
            "interval": "1m",
            "input_series": [{"series": s, "values": v} for s, v in (healthy | series).items()],
            "promql_expr_test": [{"expr": fired, "eval_time": "7h", "exp_samples": expected}],
        }

    cases = [case({}, []), *(case(series, [alert]) for alert, series in troubles.items())]
    (tmp_path / "cases.yaml").write_text(yaml.dump({"rule_files": [str(ALERTS)], "tests": cases}))
    for arguments in (["check", "rules", ALERTS], ["test", "rules", tmp_path / "cases.yaml"]):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
