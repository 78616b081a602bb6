"""Root modules often share code through links, which count for the folder that they stand in."""

import pytest

from tests.support.builders import pool, template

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


def two_roots(fleet, target):
    fleet.chart(template()).write(target, SHARED.replace('"batch"', "var.team"))
    for env in ("dev", "prod"):
        fleet.write(f"envs/{env}/terraform.tfvars", f'team = "{env}"')
        if not (link := fleet.root / f"envs/{env}/main.tf").exists():
            link.symlink_to(f"../../{target}")
    return fleet


@pytest.mark.parametrize("broken", ["main.tf", "common.tfvars"])
def test_a_root_whose_linked_file_does_not_parse_is_unreadable(fleet, broken):
    two_roots(fleet, "shared/main.tf").write("shared/common.tfvars", "")
    (fleet.root / "envs/dev/a.auto.tfvars").symlink_to("../../shared/common.tfvars")
    fleet.pools(pool()).write(f"shared/{broken}", SHARED + "a {{")
    plan = fleet.configure(manifests=["envs/dev/"]).plan()

    assert ("unreadable", f"shared/{broken}") in [(f.code, f.place.file) for f in plan.findings]


def test_a_root_is_judged_though_another_links_to_its_code(fleet):
    two_roots(fleet, "envs/prod/main.tf").pools(pool()).configure(manifests=["envs/"])
    assert "2 workloads" in fleet.run("check").said


@pytest.mark.parametrize(
    ("target", "listed", "pools"),
    [
        ("shared/main.tf", ["envs/", "!envs/dev/"], ["prod"]),
        ("shared/main.tf", ["envs/", "!shared/main.tf"], []),
        ("envs/prod/main.tf", ["envs/", "!envs/prod/"], ["dev"]),
        ("envs/prod/main.tf", ["envs/*/*.tf"], ["dev", "prod"]),
    ],
)
def test_roots_that_share_code_are_listed_and_left_out_one_by_one(fleet, target, listed, pools):
    plan = two_roots(fleet, target).configure(pools=listed).plan()
    assert [one.name for cluster in plan.clusters for one in cluster.pools] == pools
