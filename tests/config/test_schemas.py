import json

import jsonschema
import pytest
import yaml

from tests.conftest import ROOT
from tests.support.builders import config, pool


def published(kind):
    return json.loads((ROOT / "docs" / "schemas" / f"{kind}.json").read_text())


@pytest.mark.parametrize("kind", ["config", "pool"])
def test_the_published_schema_is_current(fleet, kind):
    assert fleet.run("schema", kind).json == published(kind), "run `make schemas`"
    jsonschema.Draft202012Validator.check_schema(published(kind))


@pytest.mark.parametrize(
    ("kind", "document", "valid"),
    [
        ("config", yaml.safe_load((ROOT / "poolsync.yaml").read_text()), True),
        ("config", config(rules=[{"match": {}, "runOn": {"labels": {"spot": True}}}]), True),
        ("config", config(rules=[{"match": {}, "runOn": "everywhere"}]), False),
        ("config", config(relases=[]), False),
        ("pool", yaml.safe_load((ROOT / "pools" / "gpu-spot.yaml").read_text()), True),
        ("pool", pool(taints=[{"key": "spot", "value": True, "effect": "NoSchedule"}]), True),
        ("pool", pool(taints=[{"key": "spot", "effect": "NoShedule"}]), False),
        ("pool", pool(capacity="cheap"), False),
    ],
)
def test_an_editor_accepts_what_is_right_and_marks_what_is_wrong(kind, document, valid):
    assert jsonschema.Draft202012Validator(published(kind)).is_valid(document) is valid
