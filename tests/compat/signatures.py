"""The public Python API, by the names and types that a caller sees."""

import ast
import dataclasses
import inspect
import textwrap
import types
import typing
from datetime import date
from typing import Literal

from pydantic import BaseModel

from nucleic import api, sync
from nucleic.core.risk import Mode, OnAsk, Risk
from nucleic.operations.merge.results import Strategy
from tests.compat.shapes import fields_of

MODULES = (api, api.events, sync)
CONSTRUCTED = (api.Client, api.NucleicError, sync.Remotes)  # The rest are only ever returned.

_PROTOCOLS = ("__enter__", "__exit__", "__iter__")
_IMPORTED_LATE = {name: getattr(api, name) for name in api.__all__}
_IMPORTED_LATE |= {"date": date, "Mode": Mode, "OnAsk": OnAsk, "Risk": Risk, "Strategy": Strategy}


def exports(module):
    found = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in found.items() if not inspect.ismodule(value)}


def python_api():
    return {
        module.__name__: {
            name: _class(value) if inspect.isclass(value) else signature(value)
            for name, value in exports(module).items()
        }
        for module in MODULES
    }


def signature(function):
    hints, parameters = typing.get_type_hints(function, localns=_IMPORTED_LATE), {}
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(given):
        is_many = parameter.kind is parameter.VAR_POSITIONAL
        described = {"type": alternatives(hints[parameter.name])}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            described["position"] = f"{position}..." if is_many else position
        if parameter.default is not parameter.empty:
            described["default"] = repr(parameter.default)
        elif not is_many:
            described["needed"] = True
        parameters[parameter.name] = described
    return {"parameters": parameters, "returns": {"type": alternatives(hints["return"])}}


def alternatives(hint):
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return [each for member in members for each in alternatives(member)]
    if origin is Literal:
        return list(map(repr, members))
    if origin is not None:
        return [f"{origin.__name__}[{', '.join(map(_spelled, members))}]"]
    return ["None" if hint in (None, type(None)) else _name_of(hint)]


def _spelled(member):
    if isinstance(member, list):
        return f"[{', '.join(map(_spelled, member))}]"
    return "..." if member is ... else " | ".join(alternatives(member))


def _name_of(hint):
    is_exported = any(hint in exports(module).values() for module in MODULES)
    if hint.__module__.startswith("nucleic.") and not is_exported:
        raise TypeError(f"The public API uses {hint!r}, which it does not export.")
    return hint.__name__


def _class(cls):
    is_model = issubclass(cls, BaseModel)
    has_fields = is_model or dataclasses.is_dataclass(cls)
    attributes = {
        name: {"type": alternatives(hint)}
        for name, hint, *_ in (fields_of(cls) if has_fields else ())
    }
    attributes |= {} if has_fields else {name: {} for name in _set_by_constructor(cls)}
    public = [value for module in MODULES for value in exports(module).values()]
    bases = [base for base in cls.__mro__[1:] if base in (*public, Exception)]
    methods = {"__init__": signature(cls.__init__)} if cls in CONSTRUCTED else {}
    for name in () if is_model else dir(cls):
        member = getattr(cls, name)
        if name in attributes or any(hasattr(base, name) for base in bases):
            continue
        if name in _PROTOCOLS:
            methods[name] = {}
        elif isinstance(member, property) and not name.startswith("_"):
            attributes[name] = signature(member.fget)["returns"]
        elif inspect.isfunction(member) and not name.startswith("_"):
            methods[name] = signature(member)
    parts = {"bases": [b.__name__ for b in bases], "attributes": attributes, "methods": methods}
    return {key: value for key, value in parts.items() if value}


def _set_by_constructor(cls):
    tree = ast.parse(textwrap.dedent(inspect.getsource(cls.__init__)))
    stored = (n for n in ast.walk(tree) if isinstance(n, ast.Attribute))
    return sorted({n.attr for n in stored if isinstance(n.ctx, ast.Store) and n.attr[0] != "_"})
