"""Validates a document, and says what is wrong in the words of the file and not of the library."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gitops.model.edits import KeyPath, dotted
from gitops.model.errors import InputError, InputErrors, Place, suggest

Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "bool": "true or false",
    "decimal": "a plain number, such as 27.20",
    "dict": "a mapping",
    "finite": "a plain number, such as 27.20",
    "int": "a whole number",
    "model": "a mapping",
    "string": "text",
    "tuple": "a list",
}


def validated(model: type[Model], value: Any, locate: Callable[[KeyPath], Place]) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        problems = failure.errors(include_url=False)
    # A misspelt key is also a missing one, and a list of bad entries is also too short.
    unknown = {p["loc"][:-1] for p in problems if p["type"] == "extra_forbidden"}
    errors = []
    for problem in problems:
        if problem["type"] != "missing" or problem["loc"][:-1] not in unknown:
            path = tuple(step for step in problem["loc"] if step != "[key]")
            errors.append(InputError(_describe(model, problem, path), locate(path)))
    raise InputErrors(errors)


def _describe(model: type[BaseModel], problem: ErrorDetails, path: KeyPath) -> str:
    kind, context, typed = problem["type"], problem.get("ctx", {}), problem["input"]
    name = dotted(path) or "the document"
    if kind == "value_error":
        return str(context["error"])
    if kind == "extra_forbidden":
        where = f" in {dotted(path[:-1])}" if path[:-1] else ""
        return f'key "{path[-1]}" is not known{where}. {_way_out(model, path)}'
    if kind == "missing":
        return f"{name} is missing. Add it."
    if kind in ("literal_error", "enum"):
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f'{name} "{typed}" is not valid. {suggest(str(typed), choices)}'
    if kind == "string_pattern_mismatch":
        example = "a code such as USD" if path[-1] == "currency" else "no spaces or commas"
        return f'{name} "{typed}" is not valid. Use {example}.'
    if kind in ("string_too_short", "too_short"):
        return f"{name} is empty. Fill it in."
    if kind.endswith(("_type", "_parsing", "_number")) and kind.split("_")[0] in _EXPECTED:
        found = f', not "{typed}"' if isinstance(typed, str) and len(typed) < 60 else ""
        return f"{name} must be {_EXPECTED[kind.split('_')[0]]}{found}."
    return f"{name} {problem['msg'].removeprefix('Input ').removeprefix('String ')}."


def _way_out(model: type[BaseModel], path: KeyPath) -> str:
    key = str(path[-1])
    if path[:-1] != ("spec",) and key in _keys_at(model, ("spec",)):
        return "It belongs under spec."
    return suggest(key, _keys_at(model, path[:-1]))


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()


def _keys_at(model: type[BaseModel], path: KeyPath) -> list[str]:
    schema = _schema(model)

    def forms(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield node
        for choice in node.get("anyOf", ()):
            yield from forms(choice)

    nodes = [schema]
    for step in path:
        below = (
            node.get("items") if isinstance(step, int) else node.get("properties", {}).get(step)
            for node in nodes
        )
        nodes = [form for node in below if node for form in forms(node)]
    return [key for node in nodes for key in node.get("properties", ())]
