import json

import pytest

from gitops.model.pools import Gpu
from tests.support.pool_files import native, node_pool, read_files

BATCH = """
resource "azurerm_kubernetes_cluster_node_pool" "batch" {
  name        = "batch"
  vm_size     = "Standard_D4s_v5"
  node_taints = var.taints
}
"""
OPEN = {"main.tf": BATCH, "variables.tf": 'variable "taints" {}'}
GKE = """
variable "pools" {
  type = map(object({ gpus = optional(number, 0), taints = optional(map(string), {}) }))
}
resource "google_container_node_pool" "this" {
  for_each = var.pools
  name     = "np-${each.key}"
  node_config {
    dynamic "guest_accelerator" {
      for_each = each.value.gpus > 0 ? [1] : []
      content {
        type  = "nvidia-l4"
        count = each.value.gpus
      }
    }
    dynamic "taint" {
      for_each = merge({ shared = true }, each.value.taints)
      iterator = it
      content {
        key    = it.key
        value  = it.value
        effect = "NO_SCHEDULE"
      }
    }
  }
}
"""


def test_a_variable_without_a_value_is_not_none(tmp_path):
    read = read_files(tmp_path, OPEN)
    assert read.taints == {"batch": None}
    assert read.finding.startswith(
        "unreadable main.tf:4: the taints of pool batch are not known: var.taints has no value."
    )


@pytest.mark.parametrize(
    ("taints", "beside", "offered"),
    [
        ("var.taints", {}, True),
        ('["${var.taints}:NoSchedule"]', {}, True),
        ("[jsonencode(var.taints)]", {}, True),
        ("concat([], var.taints)", {}, True),
        ("[each.key]\nfor_each = var.taints", {}, True),
        ('["a=${count.index}:NoSchedule"]\ncount = var.taints', {}, True),
        ("var.taints", {"a.tfvars": "taints = []", "b.tfvars": 'taints = ["a"]'}, True),
        ("var.taints", {"a.tfvars": b"\0GITCRYPT\0\xff"}, False),
        ("data.external.taints.result", {}, False),
    ],
)
def test_a_variable_file_is_offered_only_where_it_would_help(tmp_path, taints, beside, offered):
    files = OPEN | {"main.tf": BATCH.replace("var.taints", taints)} | beside
    way_out = "Name its .tfvars file under pools" if offered else "List them all in a Pool"
    assert way_out in read_files(tmp_path, files).finding


@pytest.mark.parametrize(
    "way_out",
    [
        {"terraform.tfvars": 'taints = ["a:NoSchedule"]'},
        {"terraform.tfvars": "taints = []", "a.auto.tfvars": 'taints = ["a:NoSchedule"]'},
        {"env/prod.tfvars.json": '{"taints": ["a:NoSchedule"]}'},
        {"main_override.tf": BATCH.replace("var.taints", '["a:NoSchedule"]')},
        {"pool.yaml": native("batch", "{taints: ['a:NoSchedule']}")},
    ],
)
def test_the_ways_to_a_value(tmp_path, way_out):
    read = read_files(tmp_path, OPEN | way_out)
    assert (read.taints, read.findings) == ({"batch": ["a:NoSchedule"]}, [])


def test_of_rival_variable_files_one_must_be_named(tmp_path):
    files = OPEN | {"dev.tfvars": "taints = []", "prod.tfvars": 'taints = ["a:NoSchedule"]'}
    assert "differs between dev.tfvars and prod.tfvars" in read_files(tmp_path, files).finding
    assert read_files(tmp_path, {}, [".", "prod.tfvars"]).taints == {"batch": ["a:NoSchedule"]}


@pytest.mark.parametrize("content", [b"\0GITCRYPT\0\xff", b'{"data": "ENC[AES256_GCM,data:x]"}'])
def test_an_encrypted_variable_file_may_set_anything(tmp_path, content):
    files = {"main.tf": BATCH + 'variable "taints" { default = [] }', "terraform.tfvars": content}
    assert (
        "may be set in terraform.tfvars, which is encrypted" in read_files(tmp_path, files).finding
    )
    assert read_files(tmp_path, {"p.yaml": native("batch", "{taints: []}")}).pool.taints == ()


def test_two_resources_may_use_one_name(tmp_path):
    tainted = BATCH.replace("var.taints", '["a:NoSchedule"]')
    other = BATCH.replace("var.taints", "[]").replace('"batch" {', '"other" {')
    assert list(read_files(tmp_path, {"a.tf": tainted + other}).pools) == [
        "batch/batch",
        "other/batch",
    ]


def test_variables_that_the_module_does_not_take_are_not_passed_over(tmp_path):
    files = {"main.tf": BATCH.replace("var.taints", "[]"), "a.tfvars": "pools = { taints = [1] }"}
    assert read_files(tmp_path, files).finding.startswith("unreadable a.tfvars:1")


def test_the_variables_of_a_folder_without_pools_are_passed_over(tmp_path):
    files = {"db/main.tf": 'variable "instance_type" {}', "db/a.tfvars": 'instance_type = "x"'}
    assert read_files(tmp_path, files | {"p.yaml": node_pool()}).findings == []


def test_a_file_gets_values_from_its_folder(tmp_path):
    files = {"main.tf": BATCH, "variables.tf": 'variable "taints" { default = ["a:NoExecute"] }'}
    assert read_files(tmp_path, files, ["main.tf"]).taints == {"batch": ["a:NoExecute"]}


@pytest.mark.parametrize("pools", [["."], ["live"]])
def test_a_local_module_is_followed(tmp_path, pools):
    call = 'module "m" {\n  source = "../gke"\n'
    call += "  pools = { a = {}, b = { gpus = 2, taints = { t = 1 } } }\n}"
    read = read_files(tmp_path, {"gke/main.tf": GKE, "live/main.tf": call}, pools)
    assert read.taints == {
        "np-a": ["shared=true:NoSchedule"],
        "np-b": ["shared=true:NoSchedule", "t=1:NoSchedule", "nvidia.com/gpu=present:NoSchedule"],
    }
    assert (read.pools["np-b"].gpu, read.findings) == (Gpu("nvidia", "nvidia-l4", 2), [])


def test_one_pool_stands_for_an_unknown_set(tmp_path):
    read = read_files(tmp_path, {"main.tf": GKE})
    assert read.taints == {"np-${each.key}": None}
    settled = read_files(tmp_path, {"p.yaml": native("np-${each.key}", "{taints: []}")}).pool
    assert settled.label("cloud.google.com/gke-nodepool").values is None


@pytest.mark.parametrize(("count", "pools"), [("0", []), ("var.wanted ? 1 : 0", ["batch"])])
def test_a_pool_that_may_exist_counts(tmp_path, count, pools):
    text = BATCH.replace("node_taints = var.taints", f"count = {count}")
    assert list(read_files(tmp_path, {"main.tf": text}).pools) == pools


@pytest.mark.parametrize(
    ("type", "body", "taints"),
    [
        ("google_container_cluster", "", {"default-pool": []}),
        ("google_container_cluster", "remove_default_node_pool = true", {}),
        ("google_container_cluster", "enable_autopilot = true", {}),
        ("google_container_cluster", 'node_pool { name = "a" }', {"a": []}),
        (
            "azurerm_kubernetes_cluster",
            'default_node_pool {\nname = "a"\nonly_critical_addons_enabled = true\n}',
            {"a": ["CriticalAddonsOnly=true:NoSchedule"]},
        ),
        ("azurerm_kubernetes_cluster_node_pool", "priority = var.priority", {"x": None}),
        (
            "aws_eks_node_group",
            'taint {\nkey = "a"\neffect = "NO_EXECUTE"\n}',
            {"x": ["a:NoExecute"]},
        ),
        (
            "aws_eks_cluster",
            'compute_config { node_pools = ["system"] }',
            {"system": ["CriticalAddonsOnly:NoSchedule"]},
        ),
        ("digitalocean_kubernetes_node_pool", "", {"x": None}),
        ("helm_release", 'values = ["taints: [a]"]', {"x": None}),
        ("google_cloudbuild_worker_pool", "", {}),
        ("aws_autoscaling_group", "", {}),
    ],
)
def test_resources(tmp_path, type, body, taints):
    assert read_files(tmp_path, {"a.tf": f'resource "{type}" "x" {{\n{body}\n}}'}).taints == taints


@pytest.mark.parametrize(
    "user",
    [
        'resource "aws_eks_node_group" "x" {',
        'resource "aws_autoscaling_group" "x" {\ntag { key = "kubernetes.io/cluster/${var.c}" }',
    ],
)
def test_a_launch_template_gives_the_type_and_the_kubelets_flags(tmp_path, user):
    text = f"""{user}
      launch_template {{ id = aws_launch_template.t.id }}
    }}
    resource "aws_launch_template" "t" {{
      instance_type = "g6.xlarge"
      user_data = base64encode("join ${{var.c}} '--register-with-taints=a=b:NoSchedule'")
    }}"""
    read = read_files(tmp_path, {"a.tf": text})
    assert (read.taints, read.pool.gpu) == ({"x": ["a=b:NoSchedule"]}, Gpu("nvidia", "L4", 1))


def test_manifests_that_terraform_applies_are_read_once(tmp_path):
    text = """
    resource "kubectl_manifest" "all" {
      for_each  = fileset("${path.module}/k", "*.yaml")
      yaml_body = templatefile("${path.module}/k/${each.value}", { team = "ml" })
    }
    """
    template = node_pool(spec="{taints: [{key: team, value: ${team}, effect: NoSchedule}]}")
    read = read_files(tmp_path, {"a.tf": text, "k/pool.yaml": template})
    assert (read.taints, read.pool.place.file) == ({"main": ["team=ml:NoSchedule"]}, "k/pool.yaml")


def test_a_heredoc_whose_shape_is_unknown_is_unreadable(tmp_path):
    pool = node_pool(
        spec="\n%{ if var.x ~}\n      taints: [{key: a, effect: NoSchedule}]\n%{ endif ~}"
    )
    read = read_files(
        tmp_path, {"a.tf": f'resource "kubectl_manifest" "x" {{\nyaml_body = <<E\n{pool}E\n}}'}
    )
    assert read.finding.startswith("unreadable a.tf:")


def test_pools_kept_in_a_data_file(tmp_path):
    text = BATCH.replace("var.taints", 'yamldecode(file("data.yaml")).taints')
    read = read_files(tmp_path, {"a.tf": text, "data.yaml": "taints: ['a:NoSchedule']"})
    assert (read.taints, read.findings) == ({"batch": ["a:NoSchedule"]}, [])


def test_the_json_syntax(tmp_path):
    pool = {"name": "a", "node_taints": ["${local.key}:NoSchedule"]}
    content = {
        "locals": {"key": "db"},
        "resource": {"azurerm_kubernetes_cluster_node_pool": {"x": pool}},
    }
    assert read_files(tmp_path, {"a.tf.json": json.dumps(content)}).taints == {
        "a": ["db:NoSchedule"]
    }


def test_bad_syntax_names_its_line(tmp_path):
    read = read_files(tmp_path, {"a.tf": BATCH.replace('= "batch"', "= = 1")})
    assert read.finding.startswith("unreadable a.tf:2: this is not valid HCL.")
