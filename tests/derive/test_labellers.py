import pytest
import yaml

from tests.support.builders import affinity, daemonset, exists, gpu_pool, pool, resource

NFD = "feature.node.kubernetes.io/"
BY_VENDOR = f"{NFD}pci-10de.present"
BY_CLASS = f"{NFD}pci-0302_10de.present"
PRESENT = "nvidia.com/gpu.present"
WORKER = daemonset("nfd-worker", tolerations=[exists()])
POLICY = resource("nvidia.com/v1", "ClusterPolicy", "policy")


def plugin(key=BY_VENDOR, name="nvidia-device-plugin"):
    return daemonset(name, nodeSelector={key: "true"}, tolerations=[exists("nvidia.com/gpu")])


def settings(text):
    return resource("v1", "ConfigMap", "worker") | {"data": {"nfd-worker.conf": text}}


def fields(*names):
    return settings(yaml.dump({"sources": {"pci": {"deviceLabelFields": list(names)}}}))


def rule(**gives):
    return resource("nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule", "own", rules=[gives])


def blocked(fleet):
    return [f.message for f in fleet.plan().findings if f.code == "blocked"]


@pytest.fixture
def gpus(fleet):
    return fleet.pools(pool(), gpu_pool(provider="eks", instanceType="g6.xlarge"))


def test_one_finding_says_what_to_accept_for_a_labeller_outside_git(gpus):
    (finding,) = gpus.manifests(plugin(), plugin(name="dcgm-exporter")).plan().findings

    assert (finding.code, finding.pools, len(finding.objects)) == ("blocked", ("gpu",), 2)
    assert gpus.configure(**yaml.safe_load(finding.snippet)).findings() == []


@pytest.mark.parametrize(
    ("key", "others", "cause"),
    [
        (BY_VENDOR, [WORKER], None),
        (BY_VENDOR, [POLICY], None),
        (BY_VENDOR, [WORKER, fields("vendor")], None),
        (BY_VENDOR, [WORKER, settings("sources: [")], None),
        (BY_VENDOR, [WORKER, settings("sources: {pci: {deviceLabelFields: vendor}}")], None),
        (BY_VENDOR, [WORKER, settings("null")], "deviceLabelFields are [class, vendor]"),
        (BY_VENDOR, [WORKER, settings("# nothing")], "deviceLabelFields are [class, vendor]"),
        (BY_VENDOR, [WORKER, fields("class")], "deviceLabelFields are [class]"),
        (BY_VENDOR, [WORKER, fields(), rule(labels={"pci-10de.present": "true"})], None),
        (BY_VENDOR, [WORKER, fields(), rule(labelsTemplate="pci-{{ .vendor }}.present=1")], None),
        (
            BY_VENDOR,
            [WORKER, fields(), rule(labelsTemplate="{{ range .pci.device }}x=1\n{{ end }}")],
            "deviceLabelFields",
        ),
        (BY_CLASS, [WORKER, fields("vendor", "class")], None),
        (BY_CLASS, [WORKER, fields("vendor")], "gives pci-<vendor>.present"),
        (BY_CLASS, [WORKER, fields("vendor", "device")], "gives pci-<vendor>_<device>.present"),
        (BY_CLASS, [WORKER, settings("sources: {pci: {deviceClassWhitelist: [03]}}")], None),
        (
            BY_CLASS,
            [WORKER, settings("sources: {pci: {deviceClassWhitelist: [02]}}")],
            "lacks 0302",
        ),
        (PRESENT, [WORKER, fields("vendor")], "needs NVIDIA's GPU operator"),
        (PRESENT, [WORKER, fields(), POLICY], None),
        (PRESENT, [WORKER, fields("device"), POLICY], "deviceLabelFields are [device]"),
        ("nvidia.com/mig.capable", [WORKER, fields()], "needs GPU Feature Discovery"),
        ("nvidia.com/mps.capable", [], None),
    ],
)
def test_whether_anything_sets_the_label(fleet, key, others, cause):
    messages = blocked(fleet.pools(pool(), gpu_pool()).manifests(plugin(key), *others))

    assert [cause in message for message in messages] == ([True] if cause else [])


def test_the_settings_are_read_from_a_chart_and_from_an_operators_resource(gpus):
    gpus.chart(yaml.dump_all([WORKER, fields()])).release().manifests(plugin())
    assert len(blocked(gpus)) == 1

    gpus.chart(yaml.dump_all([WORKER, fields(), rule(labels={BY_VENDOR: "true"})]))
    assert blocked(gpus) == []

    own = resource(
        "nfd.openshift.io/v1", "NodeFeatureDiscovery", "a", workerConfig={"configData": "{}"}
    )
    assert len(blocked(gpus.configure(releases=[]).manifests(plugin(), own))) == 1


def test_an_operators_own_chart_shows_whether_it_brings_the_labeller(gpus):
    operator = daemonset("gpu-operator") | {"kind": "Deployment"}
    gpus.chart(yaml.dump_all([POLICY, operator])).release()

    assert gpus.findings() == [("blocked", "policy")]


@pytest.mark.parametrize(("version", "count"), [("1.34", 1), ("1.35", 0)])
def test_any_term_will_do_and_newer_eks_images_set_one(gpus, version, count):
    terms = affinity(
        [(BY_VENDOR, "In", "true")],
        [(f"{NFD}cpu-model.vendor_id", "In", "NVIDIA")],
        [(PRESENT, "In", "true")],
    )
    agent = daemonset("nvidia-device-plugin", affinity=terms, tolerations=[exists()])
    gpus.manifests(agent, WORKER, fields()).configure(kubeVersion=version)

    assert len(blocked(gpus)) == count


def test_a_label_that_the_pool_declares_needs_no_labeller(fleet):
    assert fleet.pools(gpu_pool(labels={BY_VENDOR: "true"})).manifests(plugin()).findings() == []


def test_a_device_plugin_is_not_missed_where_the_provider_runs_its_own(fleet):
    fleet.pools(gpu_pool(provider="gke")).manifests(plugin(), plugin(name="dcgm-exporter"))

    assert fleet.findings() == [("blocked", "dcgm-exporter")]


def test_what_could_not_be_read_or_judged_may_be_the_labeller(gpus):
    unknown = resource("example.com/v1", "NodeLabeller", "a", tolerations=[exists("other")])
    assert gpus.manifests(plugin(), unknown).findings() == [("unjudged", "a")]

    gpus.manifests(plugin()).write("manifests/broken.yaml", "kind: [")
    assert gpus.findings() == [("unreadable", None)]


def test_a_labeller_can_wait_for_another(fleet):
    fleet.pools(pool(), pool("amd", gpu={"vendor": "amd"}, taints=["amd.com/gpu:NoSchedule"]))
    selects = {"nodeSelector": {f"{NFD}amd-gpu": "true"}, "tolerations": [exists()]}
    fleet.manifests(daemonset("nfd-worker"), daemonset("amdgpu-labeller", **selects))

    assert set(fleet.findings()) == {("gap", "nfd-worker"), ("blocked", "amdgpu-labeller")}


def test_what_is_accepted_or_has_no_finding_hides_no_missing_labeller(gpus):
    unknown = resource("example.com/v1", "Scanner", "a", tolerations=[exists("nvidia.com/gpu")])
    assert len(blocked(gpus.manifests(plugin(), unknown))) == 1

    unknown["spec"]["tolerations"] = [exists("other")]
    gpus.manifests(plugin(), unknown).configure(accept=[{"code": "unjudged", "reason": "seen"}])
    assert gpus.findings() == [("blocked", "nvidia-device-plugin")]


@pytest.mark.parametrize("built", [False, True])
def test_a_taint_that_only_a_rule_shows_is_unjudged_and_keeps_its_entries(fleet, built):
    taint = {"key": "model", "value": "h100", "effect": "NoSchedule"}
    odd = [None, "model", {"value": "x"}, taint | {"effect": "PreferNoSchedule"}]
    fleet.pools(pool(), pool("big", taints=[taint])).manifests(daemonset())
    fleet.write("manifests/rule.yaml", rule(taints=[taint, *odd]))
    if built:
        files = sorted(file.name for file in (fleet.root / "manifests").iterdir())
        fleet.write("manifests/kustomization.yaml", {"resources": files})
    assert fleet.run("sync").code == 0
    assert fleet.findings() == []

    plan = fleet.pools(pool()).plan(prune=True)
    assert ([f.code for f in plan.findings], plan.edits) == (["unjudged"], ())
    assert "with model=h100:NoSchedule, which no pool has" in plan.findings[0].message
    accepting = fleet.configure(**yaml.safe_load(plan.findings[0].snippet))
    assert accepting.findings() == [("stale", "agent")]
