"""Startup taints: the settings of what adds and removes them, against the pools."""

import pytest
import yaml

from tests.support.builders import daemonset, deployment, exists, pool, resource

CILIUM = "node.cilium.io/agent-not-ready"
ISTIO = "cni.istio.io/not-ready"
DATADOG = "agent.datadoghq.com/not-ready"
UNTAINT = "PILOT_ENABLE_NODE_UNTAINT_CONTROLLERS"


def node_pool(name="default", *startup, replicas=None, **spec):
    taints = [{"key": key, "effect": "NoExecute"} for key in startup]
    made = resource("karpenter.sh/v1", "NodePool", name)
    made["spec"]["template"] = {"spec": {"startupTaints": taints, **spec}}
    made["spec"] |= {"replicas": replicas, "limits": {"nodes": 2 * replicas}} if replicas else {}
    return made


def running(workload, **container):
    workload["spec"]["template"]["spec"]["containers"][0] |= container
    return workload


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def cilium(data=None, *, args=(), namespace="system", **agent):
    metadata = {"name": "cilium-config", "namespace": namespace}
    data = {"set-cilium-node-taints": "true"} if data is None else data
    return (
        daemonset("cilium", tolerations=[exists()], **agent),
        running(deployment("cilium-operator", tolerations=[exists()]), args=list(args)),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data},
    )


def warnings(fleet):
    return [f for f in fleet.plan().findings if f.code == "startup-taint"]


def test_one_warning_names_the_karpenter_pools_that_would_start_too_many_nodes(fleet):
    windows = [{"key": "kubernetes.io/os", "operator": "In", "values": ["windows"]}]
    fleet.pools(
        node_pool("a"),
        node_pool("b"),
        node_pool("declared", CILIUM),
        node_pool("static", replicas=3),
        node_pool("windows", requirements=windows),
        pool("managed"),
    ).manifests(*cilium())
    (found,) = warnings(fleet)
    assert (found.pools, found.place.file) == (("a", "b"), "pools/pools.yaml")
    assert "Deployment system/cilium-operator taints each new node" in found.message

    fleet.pools(node_pool("a", **yaml.safe_load(found.snippet)))
    assert warnings(fleet) == []


@pytest.mark.parametrize(
    ("objects", "warns"),
    [
        (cilium({}), False),
        (cilium({"set-cilium-node-taints": "false"}), False),
        (cilium({"set-cilium-node-taints": True}), True),
        (cilium({"set-cilium-node-taints": "${TAINT}"}), False),
        (cilium({"set-cilium-node-taints": ["true"]}), False),
        (cilium("text"), False),
        (cilium({}, args=["--set-cilium-node-taints"]), True),
        (cilium(args=["--set-cilium-node-taints=false"]), False),
        (cilium(namespace="other"), False),
        (cilium(nodeSelector={"cni": "cilium"}), False),
        (cilium()[::2], False),
    ],
)
def test_cilium_taints_only_as_its_settings_say(fleet, objects, warns):
    fleet.pools(node_pool()).manifests(*objects)
    assert len(warnings(fleet)) == warns
    assert fleet.plan().complete


def test_the_settings_are_read_from_a_render_and_from_its_cache(fleet):
    fleet.pools(node_pool()).chart(yaml.safe_dump_all(cilium(), explicit_start=True)).release()
    assert [f.pools for f in (*warnings(fleet), *warnings(fleet))] == [("default",)] * 2


def test_a_renamed_taint_is_the_one_that_is_added_and_removed(fleet):
    key = "ignore-taint.cluster-autoscaler.kubernetes.io/cilium"
    objects = cilium({"set-cilium-node-taints": "true", "agent-not-ready-taint-key": key})
    fleet.pools(node_pool("new", key), node_pool("old", CILIUM)).manifests(*objects)
    found = {(f.pools, f.taints[0].key, f.message.split()[0]) for f in warnings(fleet)}
    assert found == {(("old",), key, "Deployment"), (("old",), CILIUM, "Nothing")}


def test_a_pool_that_is_accepted_is_not_named_in_the_warning(fleet):
    fleet.pools(node_pool("lab"), node_pool("main")).manifests(*cilium())
    fleet.configure(accept=[{"code": "startup-taint", "pools": ["lab"], "reason": "idle"}])
    (found,), (accepted,) = warnings(fleet), fleet.plan().accepted
    assert (found.pools, accepted.pools) == (("main",), ("lab",))
    assert "lab" not in found.message


@pytest.mark.parametrize(
    ("key", "name", "container", "off"),
    [
        (ISTIO, "istiod", {}, True),
        (ISTIO, "istiod-1-30", env(**{UNTAINT: "false"}), True),
        (ISTIO, "istiod", env(**{UNTAINT: "true"}), False),
        (ISTIO, "istiod", {"env": [{"name": UNTAINT, "valueFrom": {"secretKeyRef": {}}}]}, False),
        (ISTIO, "istiod", {"envFrom": [{"configMapRef": {"name": "more"}}]}, False),
        (ISTIO, "istiod", {"env": ["x", None], "args": {"a": 1}}, True),
        (DATADOG, "datadog-operator", {"args": ["-untaintControllerEnabled=false"]}, True),
        (DATADOG, "datadog-operator", env(DD_UNTAINT_CONTROLLER_ENABLED="true"), False),
        (
            DATADOG,
            "datadog-operator",
            {"args": ["-untaintControllerEnabled=false"], **env(DD_UNTAINT_CONTROLLER_ENABLED="1")},
            True,
        ),
        (CILIUM, "cilium-operator", {"args": ["--remove-cilium-node-taints=false"]}, True),
        (CILIUM, "cilium-operator", {}, False),
        ("NodeReadiness", "kuma-control-plane", {}, True),
    ],
)
def test_a_controller_that_does_not_remove_a_declared_taint(fleet, key, name, container, off):
    agents = (daemonset(agent, tolerations=[exists()]) for agent in ("istio-cni-node", "cilium"))
    fleet.pools(pool("system"), node_pool("main", key))
    fleet.manifests(running(deployment(name), **container), *agents)
    assert [(f.workload.name, f.pools) for f in warnings(fleet)] == [(name, ("main",))] * off


@pytest.mark.parametrize(
    ("key", "name", "container"),
    [
        ("ebs.csi.aws.com", "ebs-csi-node", env(DISABLE_TAINT_WATCHER="true")),
        ("efs.csi.aws.com", "efs-csi-node", env(DISABLE_TAINT_WATCHER="false")),
        ("disk.csi.azure.com", "csi-azuredisk-node", {"args": ["--remove-not-ready-taint=false"]}),
    ],
)
def test_a_driver_gets_no_entry_for_a_taint_that_it_will_not_remove(fleet, key, name, container):
    fleet.pools(node_pool("main", f"{key}/agent-not-ready"))
    assert fleet.manifests(daemonset(name)).findings() == [("gap", name)]
    plan = fleet.manifests(running(daemonset(name), **container)).plan()
    assert ([f.code for f in plan.findings], plan.edits) == (["startup-taint"], ())


def test_the_warning_is_not_about_a_twin_that_runs_nowhere(fleet):
    twin = daemonset("ebs-csi-node-windows", nodeSelector={"kubernetes.io/os": "windows"})
    drivers = (
        running(d, **env(DISABLE_TAINT_WATCHER="1")) for d in (twin, daemonset("ebs-csi-node"))
    )
    fleet.pools(node_pool("main", "ebs.csi.aws.com/agent-not-ready")).manifests(*drivers)
    assert [found.workload.name for found in warnings(fleet)] == ["ebs-csi-node"]


def test_one_of_two_revisions_is_enough_and_a_rule_has_the_last_word(fleet):
    agent, off = daemonset("istio-cni-node", tolerations=[exists()]), deployment("istiod")
    on = running(deployment("istiod-canary"), **env(**{UNTAINT: "true"}))
    assert warnings(fleet.pools(pool(), node_pool("main", ISTIO)).manifests(agent, off, on)) == []
    fleet.manifests(agent, off, deployment("untainter"))
    fleet.configure(rules=[{"match": {"name": "untainter"}, "clears": [ISTIO]}])
    assert warnings(fleet) == []


@pytest.mark.parametrize("enabled", [None, "false", "true"])
def test_datadogs_taint_gives_an_entry_only_to_the_agent_that_is_waited_for(fleet, enabled):
    taint = {"key": DATADOG, "value": "presence", "effect": "NoSchedule"}
    groups = [{"name": "system"}, {"name": "work", "taints": [taint]}]
    cluster = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig"}
    fleet.pools(cluster | {"metadata": {"name": "prod"}, "managedNodeGroups": groups})
    operator = running(
        deployment("datadog-operator"), args=[f"-untaintControllerEnabled={enabled}"]
    )
    fleet.manifests(daemonset("datadog"), daemonset("logs"), *[operator] * bool(enabled))
    fleet.sync()
    lists = fleet.tolerations()
    assert lists["logs"] == []
    assert [entry["key"] for entry in lists["datadog"]] == [DATADOG] * (enabled == "true")
    assert len(warnings(fleet)) == (enabled == "false")


def test_the_taint_joins_the_startup_taints_that_a_pool_has(fleet):
    def about_cilium():
        return [found for found in warnings(fleet) if "taints each new node" in found.message]

    made = node_pool("a", "warming")
    fleet.pools(made).manifests(*cilium())
    (found,) = about_cilium()
    assert "Add it to the startupTaints there." in found.message

    made["spec"]["template"]["spec"]["startupTaints"] += yaml.safe_load(found.snippet)
    fleet.pools(made)
    assert about_cilium() == []
