"""Plans are made and amended only in `planner` and `live`, so every output tells the same story.

All of a Plan is frozen. Whoever changes anything in one must therefore call its class, or
`dataclasses.replace` with its fields, and those calls are what is looked for.
"""

import ast
import dataclasses
import inspect

import pytest

from gitops.model.plan import Plan
from tests.conftest import ROOT

MAKERS = {"planner", "live"}
FIELDS = {field.name for field in dataclasses.fields(Plan)}
CLASS_METHODS = [name for name, _ in inspect.getmembers(Plan, inspect.ismethod)]
CONSTRUCTORS = {"Plan", *(f"Plan.{name}" for name in CLASS_METHODS)}


def plans_made_in(source):
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        called, keywords = f".{ast.unparse(call.func)}", {word.arg for word in call.keywords}
        amends = called.endswith(".replace") and keywords and keywords <= FIELDS
        if amends or any(called.endswith(f".{name}") for name in CONSTRUCTORS):
            yield ast.unparse(call)


def test_no_other_package_makes_or_amends_a_plan():
    package = ROOT / "gitops"
    sources = {file.relative_to(package): file.read_text() for file in package.rglob("*.py")}
    users = {file.parts[0] for file, source in sources.items() if Plan.__module__ in source}
    found = {
        f"{file}: {call}"
        for file, source in sources.items()
        if file.parts[0] in users - MAKERS
        for call in plans_made_in(source)
    }
    assert users >= {"cli", "controller", "report"}
    assert found == set()


@pytest.mark.parametrize(
    ("code", "makes"),
    [
        ("Plan()", True),
        ("plan.Plan(findings=found)", True),
        ("Plan.refused(found)", True),
        ("replace(anything, findings=found, live=None)", True),
        ("dataclasses.replace(self.last, edits=())", True),
        ("ClusterPlan(name)", False),
        ("replace(state, failure=None)", False),
        ("text.replace('a', 'b')", False),
    ],
)
def test_each_way_to_make_one_is_seen(code, makes):
    assert list(plans_made_in(code)) == [code] * makes
