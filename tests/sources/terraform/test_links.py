"""Root modules often share code through links, which count for the folder that they stand in."""

import pytest

from tests.support.builders import template

SHARED = """
variable "team" { default = "nobody" }
resource "aws_eks_node_group" "a" {
  node_group_name = "batch"
  taint {
    key    = var.team
    effect = "NO_SCHEDULE"
  }
}
resource "helm_release" "a" {
  name   = "app"
  chart  = "../../charts/app"
  values = [yamlencode({ tolerations = [] })]
}
"""


@pytest.mark.parametrize(
    ("values", "listed"),
    [
        ("envs/prod/terraform.tfvars", ["envs/prod/"]),
        ("envs/prod/terraform.tfvars", ["envs/prod/main.tf"]),
        ("envs/prod/terraform.tfvars", ["envs/", "shared/"]),
        ("shared/prod/a.tfvars", ["envs/prod/", "shared/prod/a.tfvars"]),
    ],
)
def test_a_link_takes_the_values_and_paths_of_its_own_folder(fleet, values, listed):
    fleet.chart(template()).write("shared/main.tf", SHARED).write(values, 'team = "ml"')
    link = fleet.root / "envs/prod/main.tf"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to("../../shared/main.tf")
    plan = fleet.configure(pools=listed, manifests=listed).plan()

    assert [[t.key for t in pool.taints] for pool in plan.clusters[0].pools] == [["ml"]]
    assert [(f.code, f.place.file) for f in plan.findings] == [("gap", "shared/main.tf")]
    assert fleet.run("sync").code == 0
    assert link.is_symlink()
    assert '"ml"' in fleet.read("shared/main.tf")
