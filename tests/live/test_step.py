import pytest
import yaml

from gitops.model.live import PatchRecord
from gitops.model.owners import PatchMode
from tests.support.builders import (
    GPU_TAINT,
    daemonset,
    deployment,
    equal,
    exists,
    gpu_pool,
    pool,
    resource,
)
from tests.support.deployers import checkout, helm_release, thing
from tests.support.snapshots import (
    against,
    codes,
    live_step,
    made_from,
    marked,
    node,
    patches,
    snapshot,
)

GPU = exists("nvidia.com/gpu", "NoSchedule")
HELM = {"meta.helm.sh/release-name": "app"}


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool()).manifests(daemonset(tolerations=[GPU]))


def exporter(**spec):
    made = resource("cloudwatch.aws.amazon.com/v1alpha1", "DcgmExporter", "dcgm", **spec)
    return marked(made, namespace="system")


def test_drift_is_patched_with_the_entry_that_git_has(fleet):
    narrow = equal("nvidia.com/gpu", "present")
    fleet.manifests(daemonset(tolerations=[narrow, exists("other")]))
    plan = against(fleet, daemonset(tolerations=[exists("other")]))
    assert [(f.code, f.pools, f.fixable) for f in plan.findings] == [("drift", ("gpu",), True)]
    assert [(index, e.manifest()) for index, e in plan.live.patches[0].insertions] == [(0, narrow)]
    assert plan.remaining == ()


def test_a_keyless_entry_in_git_is_not_copied(fleet):
    fleet.manifests(daemonset(tolerations=[exists()]))
    assert patches(against(fleet, daemonset())) == {"system/agent": [GPU]}


def test_another_spelling_or_an_idle_entry_is_no_drift(fleet):
    fleet.manifests(daemonset(tolerations=[GPU, exists("idle")]))
    plan = against(fleet, daemonset(tolerations=[equal("nvidia.com/gpu", "present")]))
    assert (plan.findings, plan.live.patches) == ((), ())


def test_a_gap_in_git_is_said_once_and_patched_at_once(fleet):
    plan = against(fleet.manifests(daemonset()), daemonset())
    assert codes(plan.findings) == [("gap", "agent")]
    assert patches(plan) == {"system/agent": [GPU]}


def test_an_edit_that_cannot_be_patched_leaves_drift(fleet):
    plan = against(fleet.manifests(daemonset()), marked(daemonset(), annotations=HELM))
    assert (codes(plan.findings), codes(plan.remaining)) == (
        [("gap", "agent")],
        [("drift", "agent")],
    )
    assert "Upgrade Helm release app" in plan.remaining[0].message


def test_a_narrower_selector_is_drift_that_no_patch_mends(fleet):
    plan = against(fleet, daemonset(tolerations=[GPU], nodeSelector={"role": "none"}))
    assert [(f.code, f.fixable) for f in plan.findings] == [("drift", False)]
    assert patches(plan) == {}


def test_a_pool_gained_by_a_selector_or_a_resource_is_drift_without_a_command(fleet):
    fleet.pools(pool(labels={"role": "web"}), gpu_pool())
    fleet.manifests(daemonset(tolerations=[GPU], nodeSelector={"role": "web"}), exporter())
    fleet.configure(rules=[{"match": {"kind": "DcgmExporter"}, "runOn": "keep"}])
    live = daemonset(tolerations=[GPU]), made_from(exporter(), daemonset("it", tolerations=[GPU]))

    def drifted(resource):
        found = against(fleet, *live, resource).findings
        return [(f.workload.name, f.pools, f.snippet) for f in found if f.code == "drift"]

    assert drifted(exporter()) == [("agent", ("gpu",), None)], "an operator may add entries"
    assert drifted(exporter(tolerations=[GPU]))[1:] == [("it", ("gpu",), None)]


def test_no_command_takes_an_accepted_pool_along_with_its_twin(fleet):
    fleet.pools(pool(), gpu_pool(), gpu_pool("twin")).manifests(daemonset())
    fleet.configure(
        rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general"]}}],
        accept=[{"code": "drift", "pools": ["twin"], "reason": "a policy adds it"}],
    )
    (drift,) = against(fleet, daemonset(tolerations=[GPU])).findings
    assert (drift.pools, drift.snippet) == (("gpu",), None)
    assert drift.message.endswith("The same taints guard pool twin, so accept all or none.")


def test_an_entry_that_git_has_too_is_drift_only_as_a_patch_that_can_go(fleet):
    def found(entries, patched=(GPU_TAINT,), pools=("general",)):
        fleet.manifests(daemonset(tolerations=entries))
        fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": [*pools]}}])
        record = PatchRecord(frozenset(patched), 1).annotations()
        plan = against(fleet, marked(daemonset(tolerations=entries), annotations=record))
        return [finding.pools for finding in plan.findings if finding.code == "drift"]

    fleet.pools(pool(), gpu_pool(), gpu_pool("twin"))
    assert found([GPU]) == [("gpu", "twin")]
    assert found([GPU], patched=["other:NoSchedule"]) == []
    assert found([GPU], pools=["general", "twin"]) == []
    assert found([GPU, exists()]) == []


def test_outside_git_only_a_patch_is_regretted(fleet):
    fleet.configure(rules=[{"match": {"namespace": "team"}, "runOn": {"pools": ["general"]}}])
    own, patched = (daemonset(n, namespace="team", tolerations=[GPU]) for n in ("own", "patched"))
    record = PatchRecord(frozenset([GPU_TAINT]), 1).annotations()
    (finding,) = against(fleet, own, marked(patched, annotations=record)).findings
    assert finding.snippet.startswith("kubectl patch -n team ds/patched ")


@pytest.mark.parametrize("in_git", [[], [GPU]])
def test_an_agent_may_stay_on_a_pool_whose_taint_is_ignored(fleet, in_git):
    fleet.manifests(daemonset(tolerations=in_git)).configure(ignoreTaints=["nvidia.com/gpu"])
    record = PatchRecord(frozenset([GPU_TAINT]), 1).annotations()
    live = marked(daemonset(tolerations=[GPU]), annotations=record)
    for run_on, found in (("all", []), ({"pools": ["general"]}, [("drift", "agent")])):
        fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": run_on}])
        assert codes(f for f in against(fleet, live).findings if f.is_error) == found


def test_where_hidden_values_may_set_the_list_only_a_patch_is_regretted(fleet):
    def errors(live, **spec):
        release = helm_release(valuesFrom=[{"kind": "Secret", "name": "keys"}], **spec)
        plan = against(fleet.manifests(release, sealed), live)
        return codes(finding for finding in plan.findings if finding.is_error)

    data = {"encryptedData": {"values.yaml": "AgB"}}
    sealed = thing("bitnami.com/v1alpha1", "SealedSecret", "keys", spec=data)
    checkout(fleet).configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["general"]}}])
    live, record = daemonset(tolerations=[GPU]), PatchRecord(frozenset([GPU_TAINT]), 1)
    assert errors(live) == []
    assert errors(marked(live, annotations=record.annotations())) == [("drift", "agent")]
    assert errors(live, values={"tolerations": [exists("edge")]}) == [("drift", "agent")]


def test_advice_does_not_say_that_an_unknown_owner_has_tolerations(fleet):
    owner = resource("example.com/v1", "Mesh", "it")
    plan = against(fleet, made_from(owner, daemonset("proxy", namespace="kube-system")))
    (gap,) = plan.findings
    assert gap.message.endswith("its pod template, through Mesh it, if there is a setting for it:")


def test_a_service_drifts_and_is_never_patched(fleet):
    fleet.manifests(deployment(), deployment("model", requests="nvidia.com/gpu", tolerations=[GPU]))
    live = deployment(tolerations=[exists()]), deployment("model", requests="nvidia.com/gpu")
    plan = against(fleet, *live, deployment("tenant", tolerations=[exists()]), mode="all")
    assert codes(plan.findings) == [("drift", "model"), ("drift", "web")]
    assert patches(plan) == {}


@pytest.mark.parametrize(
    ("mode", "patched"), [("report", []), ("unowned", ["a"]), ("all", ["a", "b"])]
)
def test_the_mode_says_whose_daemonsets_are_patched(fleet, mode, patched):
    fleet.manifests(*(daemonset(name, tolerations=[GPU]) for name in "abc"))
    opted_out = marked(daemonset("c"), annotations={"poolsync.dev/ignore": "yes"})
    live = daemonset("a"), marked(daemonset("b"), annotations=HELM), opted_out
    plan = against(fleet, *live, mode=mode)
    assert [patch.target.ref.name for patch in plan.live.patches] == patched
    assert all("Not patched" in finding.message for finding in plan.remaining)
    assert len(plan.remaining) == 3 - len(patched)


@pytest.mark.parametrize(
    ("match", "code", "patched"),
    [
        ({"name": "other"}, "undecided", False),
        ({"name": "probe"}, "gap", False),
        ({"namespace": "te*"}, "gap", False),
        ({"namespace": "team", "name": "pro*"}, "gap", True),
    ],
)
def test_what_git_lacks_needs_a_rule_with_a_literal_namespace(fleet, match, code, patched):
    fleet.configure(rules=[{"match": match, "runOn": "all"}])
    plan = against(fleet, daemonset("probe", namespace="team"), mode="all")
    assert codes(plan.findings) == [(code, "probe")]
    assert bool(patches(plan)) is patched


@pytest.mark.parametrize("run_on", ["all", {"pools": ["*pu"]}])
def test_the_rule_that_a_finding_gives_keeps_what_the_rule_behind_it_says(fleet, run_on):
    loose = {"match": {"name": "cilium"}, "runOn": run_on, "clears": ["a/b"], "restart": True}
    live = daemonset("cilium", namespace="2024")
    (finding,) = against(fleet.configure(rules=[loose]), live).findings
    assert "add this rule before the one at poolsync.yaml:" in finding.message

    (rule,) = yaml.safe_load(finding.snippet)["rules"]
    assert rule == loose | {"match": {"kind": "DaemonSet", "namespace": "2024", "name": "cilium"}}
    assert patches(against(fleet.configure(rules=[rule, loose]), live)) == {"2024/cilium": [GPU]}


def test_a_namesake_in_another_namespace_gains_nothing(fleet):
    anywhere = daemonset("loose", tolerations=[GPU])
    del anywhere["metadata"]["namespace"]
    fleet.manifests(daemonset(tolerations=[GPU]), anywhere)
    plan = against(fleet, daemonset(namespace="team"), daemonset("loose", namespace="team"))
    assert codes(plan.findings) == [("undecided", "agent"), ("drift", "loose")]
    assert patches(plan) == {}
    assert patches(against(fleet, daemonset("loose", namespace="default"))) != {}


def test_a_disruptive_agent_needs_the_rule_that_its_finding_gives(fleet):
    fleet.manifests(daemonset("cilium", tolerations=[GPU]))
    plan = against(fleet, daemonset("cilium"))
    assert patches(plan) == {}
    fleet.write("poolsync.yaml", fleet.read("poolsync.yaml") + plan.findings[0].snippet)
    assert patches(against(fleet, daemonset("cilium"))) == {"system/cilium": [GPU]}


def test_an_ignored_workload_or_taint_asks_for_nothing(fleet):
    fleet.configure(ignoreTaints=["nvidia.com/gpu"])
    assert against(fleet, daemonset()).findings == ()
    fleet.configure(ignoreTaints=[], rules=[{"match": {"namespace": "system"}, "runOn": "ignore"}])
    plan = against(fleet, daemonset(), daemonset("unlisted"))
    assert (plan.findings, patches(plan)) == ((), {})


@pytest.mark.parametrize(
    ("in_cluster", "found"),
    [
        ([exporter(tolerations=[GPU])], ("not-propagated", "operand")),
        ([], ("not-propagated", "operand")),
        ([exporter()], ("drift", "dcgm")),
    ],
)
def test_the_blame_goes_to_the_operator_or_to_its_resource(fleet, in_cluster, found):
    fleet.manifests(exporter(tolerations=[GPU])).configure(severity={"misplaced": "off"})
    plan = against(fleet, made_from(exporter(), daemonset("operand")), *in_cluster)
    assert codes(plan.findings) == [found]


def test_each_operand_follows_its_own_list(fleet):
    lists = {"devicePluginTolerations": [exists("amd")], "nodeLabellerTolerations": [exists()]}
    config = resource("amd.com/v1alpha1", "DeviceConfig", "mi", devicePlugin=lists)
    config = marked(config, namespace="system")
    fleet.pools(pool("mi", gpu={"vendor": "amd"}, taints=["amd:NoSchedule"])).manifests(config)
    names = ("mi-device-plugin", "mi-node-labeller", "mi-other")
    plan = against(fleet, *(made_from(config, daemonset(name)) for name in names), mode="all")
    assert patches(plan) == {
        "system/mi-device-plugin": [exists("amd")],
        "system/mi-node-labeller": [exists("amd", "NoSchedule")],
    }


def test_a_forged_owner_reference_gains_nothing(fleet):
    policy = resource("nvidia.com/v1", "GPUCluster", "gpus", daemonsets={"tolerations": [GPU]})
    fleet.manifests(policy, exporter(tolerations=[GPU]))
    live = [
        made_from(policy, daemonset("real", namespace="gpu-operator")),
        made_from(policy, daemonset("forged", namespace="team")),
        made_from(exporter(), daemonset("forged-too", namespace="team")),
    ]
    assert list(patches(against(fleet, *live, mode="all"))) == ["gpu-operator/real"]


def test_an_operand_without_an_owner_reference_is_still_its_operators(fleet):
    data = {"ROOK_CSI_ENABLE_RBD": "true", "CSI_PLUGIN_TOLERATIONS": "- operator: Exists\n"}
    metadata = {"name": "rook-ceph-operator-config", "namespace": "system"}
    fleet.manifests({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    plan = against(fleet, daemonset("csi-rbdplugin"))
    assert [(f.code, f.owner.kind) for f in plan.findings] == [("not-propagated", "operator")]
    assert patches(plan) == {}


def test_an_operand_may_be_owned_through_another_resource(fleet):
    override = {"nodeAgent": {"tolerations": [GPU]}}
    agent = resource("datadoghq.com/v2alpha1", "DatadogAgent", "it", override=override)
    fleet.manifests(marked(agent, namespace="system"))
    plan = against(
        fleet, made_from(agent | {"kind": "DatadogAgentInternal"}, daemonset("it-agent"))
    )
    assert codes(plan.findings) == [("not-propagated", "it-agent")]


def test_an_operand_is_compared_with_the_defaults_that_its_resource_falls_back_on(fleet):
    defaults = {"nodePlugin": {"tolerations": [GPU]}}
    config = resource("csi.ceph.io/v1", "OperatorConfig", "it", driverSpecDefaults=defaults)
    driver = resource("csi.ceph.io/v1", "Driver", "rbd.csi.ceph.com")
    fleet.manifests(*(marked(body, namespace="system") for body in (config, driver)))
    plan = against(fleet, made_from(driver, daemonset("rbd.csi.ceph.com-nodeplugin")))
    assert codes(plan.findings) == [("not-propagated", "rbd.csi.ceph.com-nodeplugin")]


def test_an_operand_may_select_a_label_that_only_the_nodes_have(fleet):
    fleet.manifests(exporter(tolerations=[GPU])).configure(severity={"misplaced": "off"})
    operand = made_from(exporter(), daemonset("operand", nodeSelector={"module": "ready"}))
    plan = against(fleet, operand, node("a", "gpu", GPU_TAINT, labels={"module": "ready"}))
    assert codes(plan.findings) == [("not-propagated", "operand")]


def test_the_ledger_counts_where_the_annotations_were_wiped(fleet):
    spent = {"system/agent": PatchRecord(frozenset([GPU_TAINT]), 3)}
    plan = against(fleet, daemonset(), ledger=spent)
    assert (codes(plan.findings), patches(plan)) == (
        [("drift", "agent"), ("reverted", "agent")],
        {},
    )
    reset = marked(daemonset(), annotations={"poolsync.dev/patch-count": "0"})
    assert against(fleet, reset, ledger=spent).live.patches[0].record.count == 1
    held = {"system/agent": PatchRecord(frozenset(["earlier:NoSchedule"]), 3)}
    assert against(fleet, daemonset(), ledger=held).live.patches[0].record.count == 1


def test_one_step_follows_a_changing_cluster(fleet):
    step, mode = live_step(fleet), PatchMode.UNOWNED
    for pods, entries in enumerate(([], [], [GPU], [])):
        live = daemonset(tolerations=entries) | {"status": {"currentNumberScheduled": pods}}
        seen = snapshot(live, *(node(f"n{i}", "general") for i in range(pods)))
        plan = step.against(seen, mode)
        assert plan == live_step(fleet).against(seen, mode)
        assert [patch.target.pods for patch in plan.live.patches] == ([] if entries else [pods])


def test_what_the_cluster_lacks_is_listed(fleet):
    assert [ref.name for ref in against(fleet).live.absent] == ["agent"]
