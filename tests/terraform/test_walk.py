import re

from gitops.files.tree import Disk, Tree
from gitops.model.errors import InputError
from gitops.terraform.files import ModuleFiles
from gitops.terraform.roots import root_modules
from gitops.terraform.walk import resource_instances

FILES = {
    "live/main.tf": """
variable "agents" {}
module "agent" {
  source   = "../agent"
  for_each = toset(var.agents)
  name     = each.key
}
module "remote" { source = "acme/addons/aws" }
resource "aws_vpc" "main" {}
""",
    "live/other.tf": 'resource "helm_release" "other" { name = "other" }',
    "live/prod.tfvars": 'agents = ["logs", "metrics"]',
    "agent/main.tf": 'resource "helm_release" "this" { name = var.name }',
    "stray.tfvars": "unheard_of = 1",
}


def roots_of(folder, files, paths):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return root_modules(ModuleFiles(Tree(Disk(folder)), {}), paths, (), re.compile(""))


def releases(module, block):
    return block.type == "module" or block.labels[0] == "helm_release"


def test_a_module_that_another_calls_is_no_root(tmp_path):
    roots, errors, unused = roots_of(tmp_path, FILES, list(FILES))
    assert ([root.folder for root in roots], errors, unused) == (["live"], [], ["stray.tfvars"])


def test_the_wanted_instances_of_the_listed_files_come_with_their_values_and_calls(tmp_path):
    (root,), _, _ = roots_of(tmp_path, FILES, ["live/main.tf"])
    assert [
        (one.block.labels[0], one.values, [call.key for call in one.module.calls])
        for group in resource_instances(root, releases)
        for one in group
    ] == [
        ("helm_release", {"name": "logs"}, ["logs"]),
        ("helm_release", {"name": "metrics"}, ["metrics"]),
        ("remote", {"source": "acme/addons/aws"}, []),
    ]


def test_a_shared_type_counts_in_a_file_that_is_not_listed(tmp_path):
    (root,), _, _ = roots_of(tmp_path, FILES, ["live/main.tf"])
    *_, (own,) = resource_instances(root, releases, ["helm_release"])
    assert own.values == {"name": "other"}


def test_a_broken_module_hides_no_other_block(tmp_path):
    files = FILES | {"agent/main.tf": "= ="}
    (root,), _, _ = roots_of(tmp_path, files, ["live/main.tf", "live/other.tf"])
    error, *groups = resource_instances(root, releases)
    assert isinstance(error, InputError)
    assert str(error.place) == "agent/main.tf:1"
    assert [one.block.labels[-1] for group in groups for one in group] == ["remote", "other"]
