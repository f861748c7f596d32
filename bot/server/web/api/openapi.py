"""The OpenAPI description, made from the same classes that read the parameters and write the replies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bot.server.web.api import schema

PREFIX = "/api/v1"
_SCHEMAS = "#/components/schemas/{model}"
_ERRORS = {
    "400": "A parameter is wrong.",
    "401": "GitHub does not accept the token.",
    "404": "It doesn't exist, or the token can't read its repository. The two look the same.",
    "503": "The server is busy, or can't reach GitHub or its storage. `Retry-After` says when to try again.",
}


@dataclass(frozen=True)
class Operation:
    name: str
    path: str
    summary: str
    query: type[BaseModel] | None
    reply: type[BaseModel]


def description(operations: Sequence[Operation], root: str) -> dict[str, Any]:
    replies: list[type[BaseModel]] = [schema.Error, *(each.reply for each in operations)]
    references, found = models_json_schema([(each, "serialization") for each in replies], ref_template=_SCHEMAS)

    def response(text: str, reply: type[BaseModel]) -> dict[str, Any]:
        return {"description": text, "content": {"application/json": {"schema": references[reply, "serialization"]}}}

    errors = {status: response(text, schema.Error) for status, text in _ERRORS.items()}
    paths = {
        PREFIX + each.path: {
            "get": {
                "operationId": each.name,
                "summary": each.summary,
                "parameters": _parameters(each),
                "responses": {"200": response(each.summary, each.reply), **errors},
            }
        }
        for each in operations
    }
    token = "A GitHub token. It sees the repositories that it can read there. Public ones may need none."
    return {
        "openapi": "3.1.0",
        "info": {"title": "Benchwarden", "version": "1", "description": "Later versions may add fields."},
        "servers": [{"url": root or "/"}],
        "security": [{}, {"github": []}],
        "paths": paths,
        "components": {
            "schemas": found["$defs"],
            "securitySchemes": {"github": {"type": "http", "scheme": "bearer", "description": token}},
        },
    }


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    found = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer" if name == "number" else "string"}}
        for name in re.findall(r"{(\w+)}", operation.path)
    ]
    query = operation.query.model_json_schema() if operation.query else {}
    for name, field in query.get("properties", {}).items():
        # A query has no null: a parameter is left out instead.
        kind = field["anyOf"][0] if "anyOf" in field else {k: v for k, v in field.items() if k != "description"}
        text = {"description": field["description"]} if "description" in field else {}
        found.append(
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": kind} | text
        )
    return found
