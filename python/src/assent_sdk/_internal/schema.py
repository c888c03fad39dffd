"""Python types as JSON Schema."""

from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, ReadOnly, Required, get_args, get_origin, get_type_hints

_JSON_TYPES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    NoneType: "null",
}


def schema_of(described: Mapping[str, Any] | type) -> dict[str, Any]:
    """The schema of a tool's arguments, from any of the forms that `tool` takes."""
    if not isinstance(described, Mapping):
        if hasattr(described, "model_json_schema"):
            return dict(described.model_json_schema())
        return _schema_of_type(described)
    if isinstance(described.get("type"), str) or isinstance(described.get("properties"), Mapping):
        return {"type": "object", **described}
    return _object_of(described, list(described))


def _object_of(fields: Mapping[str, Any], required: list[str]) -> dict[str, Any]:
    properties = {name: _schema_of_type(kind) for name, kind in fields.items()}
    return {"type": "object", "properties": properties, "required": required}


def _schema_of_type(kind: Any) -> dict[str, Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, Mapping):
        return dict(kind)
    if kind is Any:
        return {}
    if origin is Annotated:
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return _schema_of_type(arguments[0]) | ({"description": notes[0]} if notes else {})
    if origin in (Required, NotRequired, ReadOnly):
        return _schema_of_type(arguments[0])
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is UnionType:
        return {"anyOf": [_schema_of_type(argument) for argument in arguments]}
    if origin is list and arguments:
        return {"type": "array", "items": _schema_of_type(arguments[0])}
    if (origin or kind) in _JSON_TYPES:
        return {"type": _JSON_TYPES[origin or kind]}
    if hasattr(kind, "__required_keys__"):
        return _object_of(get_type_hints(kind, include_extras=True), sorted(kind.__required_keys__))
    raise TypeError(f"{kind!r} has no JSON Schema here. Give the tool a JSON Schema or a Pydantic model instead.")
