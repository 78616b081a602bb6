"""JSON Schemas of the two file formats, for editors."""

import json
from typing import Any, Final

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from gitops.config.config_format import ConfigFile
from gitops.config.pool_format import PoolFile

FORMATS: Final[dict[str, type[BaseModel]]] = {"config": ConfigFile, "pool": PoolFile}


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])


def json_schema(kind: str) -> str:
    schema = FORMATS[kind].model_json_schema(schema_generator=_ForEditors)
    head = {"$schema": _ForEditors.schema_dialect, "title": f"poolsync {kind}"}
    return json.dumps({**head, **schema, **head}, indent=2) + "\n"
