import json

import pytest

from tests.support.pool_files import read_files

TAINT = {"key": "db", "value": "", "effect": "NO_SCHEDULE"}


def resource(type, values, mode="managed"):
    return {"address": f"{type}.x", "type": type, "name": "x", "mode": mode, "values": values}


def read(tmp_path, content):
    return read_files(tmp_path, {"out.json": json.dumps({"format_version": "1.2"} | content)})


@pytest.mark.parametrize(
    ("pending", "taints"), [([{}], ["db:NoSchedule"]), ([{"value": True}], None), (True, None)]
)
def test_a_plan_says_what_it_leaves_open(tmp_path, pending, taints):
    group = resource("aws_eks_node_group", {"node_group_name_prefix": "db-", "taint": [TAINT]})
    unknown = {"taint": pending, "capacity_type": True, "node_group_name": True}
    found = read(
        tmp_path,
        {
            "planned_values": {"root_module": {"child_modules": [{"resources": [group]}]}},
            "resource_changes": [
                {"address": group["address"], "change": {"after_unknown": unknown}}
            ],
        },
    )
    assert (found.taints, found.pools["db"].capacity) == ({"db": taints}, None)


def test_a_state_file(tmp_path):
    instance = {"index_key": "db", "attributes": {"node_taints": ["db:NoSchedule"]}}
    entry = {"type": "azurerm_kubernetes_cluster_node_pool", "name": "x", "instances": [instance]}
    state = json.dumps({"terraform_version": "1.9.0", "resources": [entry]})
    assert read_files(tmp_path, {"a.tfstate": state}, ["a.tfstate"]).taints == {
        "db": ["db:NoSchedule"]
    }


def test_a_state_has_each_pool_once_and_no_data_source(tmp_path):
    pool = {"name": "db", "node_config": [{"taint": [], "effective_taints": [TAINT]}]}
    resources = [
        resource("google_container_cluster", {"node_pool": [{"name": "db"}]}),
        resource("google_container_node_pool", pool),
        resource("aws_eks_node_group", {"node_group_name": "theirs"}, mode="data"),
    ]
    found = read(tmp_path, {"values": {"root_module": {"resources": resources}}})
    assert (found.taints, found.findings) == ({"db": ["db:NoSchedule"]}, [])
