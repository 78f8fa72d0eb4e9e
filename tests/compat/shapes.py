"""Python types as JSON Schema. Written here, so that no upgrade of pydantic changes the result."""

import collections.abc
import dataclasses
import types
import typing
from typing import Annotated, Any, Literal

from pydantic import BaseModel
from pydantic.fields import FieldInfo

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_UNSET = object()


def document(title, **body):
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title, **body}


def shape(hint, constraints=()):
    origin, members = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Annotated:
        return shape(members[0], (*constraints, *members[1:]))
    bare = _bare(origin, members)
    return bare | _limits(constraints, "Items" if bare.get("type") == "array" else "Length")


def _bare(origin, members):
    if origin is Any:
        return {}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if origin is Literal:
        return {"type": _SCALARS[type(members[0])], "enum": list(members)}
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [shape(member) for member in members]}
    if origin in (list, tuple):
        return {"type": "array", "items": shape(members[0])}
    if origin is collections.Counter:
        return {"type": "object", "additionalProperties": shape(int)}
    if origin is dict:
        return {"type": "object", "additionalProperties": shape(members[1])}
    return _record(origin)


def _limits(constraints, unit):
    names = _BOUNDS | {"min_length": f"min{unit}", "max_length": f"max{unit}", "pattern": "pattern"}
    flat = [c for each in constraints for c in (each.metadata if _is_field(each) else [each])]
    return {
        keyword: value
        for constraint in flat
        for name, keyword in names.items()
        if (value := getattr(constraint, name, None)) is not None
    }


def _is_field(constraint):
    return isinstance(constraint, FieldInfo)


def _record(cls):
    properties, required = {}, []
    for name, hint, constraints, default in fields_of(cls):
        properties[name] = shape(hint, constraints)
        if default is _UNSET:
            required.append(name)
        elif name != "format" and isinstance(default, str | int | float | None):
            properties[name]["default"] = default  # A migration may raise `format`.
    is_closed = getattr(cls, "model_config", {}).get("extra") == "forbid"
    return (
        {"type": "object", "properties": properties}
        | ({"required": required} if required else {})
        | ({"additionalProperties": False} if is_closed else {})
    )


def fields_of(cls):
    """Each as its name, type, constraints and default."""
    if issubclass(cls, BaseModel):
        for name, field in cls.model_fields.items():
            default = _UNSET if field.is_required() else field.default
            yield field.alias or name, field.annotation, field.metadata, default
        return
    hints = typing.get_type_hints(cls, include_extras=True)
    for field in dataclasses.fields(cls):
        is_required = field.default is field.default_factory is dataclasses.MISSING
        yield field.name, hints[field.name], (), _UNSET if is_required else field.default


def as_printed(schema):
    """For what Nucleic prints: every key is always there, so defaults mean nothing."""
    if "anyOf" in schema:
        return {"anyOf": list(map(as_printed, schema["anyOf"]))}
    printed = {key: value for key, value in schema.items() if key != "default"}
    if "items" in schema:
        printed["items"] = as_printed(schema["items"])
    if properties := schema.get("properties"):
        printed["properties"] = {name: as_printed(each) for name, each in properties.items()}
        printed["required"] = list(properties)
    return printed
