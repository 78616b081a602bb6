import io
from decimal import Decimal

import pytest

from gitops.inventory.recognition import pool_format
from tests.support.pool_files import native, node_pool, read_files

TAINTED = node_pool(spec="{taints: [{key: a, effect: NoSchedule}]}")
UNKNOWN = node_pool(spec="{taints: ${TAINTS}}")
EKSCTL = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nnodeGroups: [{name: main}]\n"
AKS = 'resource "azurerm_kubernetes_cluster_node_pool" "a" {\n  name = "main"\n}\n'


def test_a_pool_adds_to_an_imported_one(tmp_path):
    own = native("main", "{cost: {hourly: 3}, dedicated: true, taints: ['b:NoExecute']}")
    read = read_files(tmp_path, {"a.yaml": own, "b.yaml": TAINTED})
    assert read.taints == {"main": ["a:NoSchedule", "b:NoExecute"]}
    pool = read.pool
    assert (pool.cost.hourly, pool.dedicated, pool.place.file) == (Decimal(3), True, "b.yaml")


def test_a_pool_cannot_contradict_an_imported_taint(tmp_path):
    read = read_files(
        tmp_path, {"a.yaml": native("main", "{taints: ['a=x:NoSchedule']}"), "b.yaml": TAINTED}
    )
    assert "has a:NoSchedule at b.yaml:3, so it cannot have a=x:NoSchedule" in read.finding


@pytest.mark.parametrize(
    ("spec", "taints"),
    [
        ("{taints: []}", []),
        ("{taints: ['b:NoExecute']}", ["b:NoExecute"]),
        ("{dedicated: true}", None),
    ],
)
def test_only_a_list_of_taints_settles_unknown_ones(tmp_path, spec, taints):
    read = read_files(tmp_path, {"a.yaml": native("main", spec), "b.yaml": UNKNOWN})
    assert (read.taints, len(read.findings)) == ({"main": taints}, taints is None)


def test_the_snippet_is_the_way_out(tmp_path):
    (finding,) = read_files(tmp_path, {"b.yaml": UNKNOWN}).inventory.findings
    filled = finding.snippet.replace("KEY=VALUE:EFFECT", "db=pg:NoSchedule")
    assert str(read_files(tmp_path, {"a.yaml": filled}).pool.taints[0]) == "db=pg:NoSchedule"


def test_karpenter_and_the_cloud_may_use_one_name(tmp_path):
    read = read_files(tmp_path, {"a.yaml": TAINTED, "b.yaml": EKSCTL})
    assert (read.taints, read.findings) == (
        {"eks/main": [], "karpenter/main": ["a:NoSchedule"]},
        [],
    )
    assert read.pools["karpenter/main"].labels["karpenter.sh/nodepool"] == "main"
    assert "Use the full name" in read_files(tmp_path, {"c.yaml": native("main", "{}")}).finding
    read = read_files(tmp_path, {"c.yaml": native("eks/main", "{dedicated: true}")})
    assert read.pools["eks/main"].dedicated


def test_a_copy_counts_once_and_a_rival_is_an_error(tmp_path):
    assert read_files(tmp_path, {"a.yaml": TAINTED, "b.yaml": TAINTED}).pool.name == "main"
    assert "is also at a.yaml:3" in read_files(tmp_path, {"b.yaml": node_pool()}).finding


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "class.yaml",
            "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec: {role: ${ROLE}}",
        ),
        ("kustomization.yaml", "resources: [pool.yaml]"),
        ("Chart.yaml", "apiVersion: v2\nname: x"),
        ("values.yaml", "replicas: 1\nreplicas: 2"),
        ("kafka.yaml", "apiVersion: kafka.strimzi.io/v1\nkind: KafkaNodePool"),
        ("chart.yaml", "kind: Service\n{{- if .Values.x }}\nspec: {}\n{{- end }}"),
        ("empty.yaml", "# nothing yet"),
    ],
)
def test_what_is_certainly_no_pool_is_passed_over(tmp_path, name, text):
    read = read_files(tmp_path, {"pool.yaml": TAINTED, name: text})
    assert read.pool.place.file == "pool.yaml"


@pytest.mark.parametrize(
    ("name", "text", "way_out"),
    [
        ("x.yaml", "apiVersion: eks.aws.upbound.io/v1\nkind: NodeGroup", "write a Pool"),
        ("x.yaml", "apiVersion: karpenter.sh/v1\nkind: NodPool", "Did you mean NodePool?"),
        ("x.yaml", "pools: {a: {taints: [x]}}", "write a Pool"),
        ("x.yaml", "- {op: add, path: /spec/template/spec/taints, value: []}", "kustomize build"),
        (
            "x.yaml",
            "kind: Kustomization\npatches: [{patch: 'path: /spec/taints'}]",
            "kustomize build",
        ),
        ("x.yaml", "kind: NodePool\n{{- if .Values.x }}\nspec: {}\n{{- end }}", "render it"),
        ("x.yaml", "just words", "leave the file out"),
        ("x.jsonnet", "(import 'c.libsonnet').make()", "x.json beside it"),
        ("x.tfvars", "pools = { a = { taints = [] } }", "List its folder"),
        ("terragrunt.hcl", "inputs = { node_pools = [] }", "terragrunt show -json"),
    ],
)
def test_what_may_be_a_pool_is_unreadable_until_it_is_left_out(tmp_path, name, text, way_out):
    finding = read_files(tmp_path, {"pool.yaml": TAINTED, name: text}).finding
    assert finding.startswith(f"unreadable {name}")
    assert way_out in finding
    assert read_files(tmp_path, {}, [".", f"!{name}"]).findings == []


@pytest.mark.parametrize("text", [TAINTED, AKS])
def test_standard_input_serves_every_cluster(tmp_path, monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for _ in range(2):
        pool = read_files(tmp_path, {}, ["-"]).pool
        assert (pool.name, pool.place.file) == ("main", "<stdin>")


def test_empty_standard_input_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert "nothing was piped in" in read_files(tmp_path, {}, ["-"]).finding


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.yaml", native("a", "{}"), "poolsync"),
        ("a.yaml", UNKNOWN, "karpenter"),
        ("a.yaml", EKSCTL, "eksctl"),
        ("a.tf", AKS, "terraform"),
        ("a.json", '[{"name": "a", "vmSize": "x"}]', "az"),
        ("a.tf", 'variable "taints" {}', None),
        ("a.yaml", "apiVersion: poolsync.dev/v1\nkind: Config", None),
        ("a.yaml", "taints: [", None),
    ],
)
def test_the_format_of_a_file(name, text, format):
    assert pool_format(text.encode(), name) == format
