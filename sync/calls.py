"""How an operation's arguments and result travel between a device and a host.

The types come from the operation's declaration, so nothing here names a particular operation.
"""

import dataclasses
import os
import typing
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, TypeAdapter, ValidationError

from nucleic import api
from nucleic.api.declaring import OPERATIONS
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.core.risk import Mode, OnAsk, Risk
from nucleic.operations.declarations import Operation
from nucleic.operations.merge.results import Strategy

# The declarations import these only for type checkers, to keep commands quick to start.
_TYPES = {name: getattr(api, name) for name in api.__all__}
_TYPES |= {"date": date, "Mode": Mode, "OnAsk": OnAsk, "Risk": Risk, "Strategy": Strategy}
_PATHS = ("repo", "cwd")

FORWARDED = {name: each for name, each in OPERATIONS.items() if each.remote == "forwarded"}


def checked_arguments(name: str, given: Json) -> Json:
    """Validates what a device sent against the operation's own signature."""
    if name not in FORWARDED or not given.keys() <= _parameters(name).keys():
        raise unsupported()
    try:
        checked = {key: _parameters(name)[key].validate_python(given[key]) for key in given}
    except ValidationError:
        message = f"Nothing was done, because an argument of {name} is not of the right kind."
        raise NucleicError("bad_argument", message, "check the call", Exit.USAGE) from None
    _check_folders(FORWARDED[name], checked)
    return checked


def _check_folders(operation: Operation, arguments: Json) -> None:
    if arguments.get("local_repo") is not None:
        raise unsupported()  # The device itself sends that code.
    paths = [path for key in _PATHS if (path := arguments.get(key)) is not None]
    is_absolute = all(isinstance(path, str) and path.startswith(("/", "~/")) for path in paths)
    needed = operation.host_needs_one_of
    if is_absolute and (not needed or any(map(arguments.get, needed))):
        return
    fix = "give the path that it has there, as in: --repo '~/code/app'"
    if is_absolute and len(needed) > 1:
        fix = f"add one of {', '.join(f'--{name}' for name in needed)}"
    message = "Nothing was done, because a folder here says nothing about the host's."
    raise NucleicError("needs_repo", message, fix, Exit.USAGE)


def invoke(client: api.Client, operation: Operation, arguments: Json) -> object:
    """Does the work of a call that has been checked and authorised."""
    bound = operation.signature.bind_partial(client)
    bound.arguments.update(arguments)
    try:
        operation.signature.bind(*bound.args, **bound.kwargs)
    except TypeError:
        raise unsupported() from None
    result = client._carry_out(operation, bound.args[1:], bound.kwargs)
    return list(result) if isinstance(result, Iterator) else result


def plain(value: object) -> object:
    """For `json.dumps`."""
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be sent to a host")


@cache
def result_type(name: str) -> TypeAdapter[Any]:
    hint = _hints(name)["return"]
    if typing.get_origin(hint) is Iterator:
        hint = Annotated[list[typing.get_args(hint)[0]], AfterValidator(iter)]  # type: ignore[misc]
    return _adapter(hint)


def unsupported() -> NucleicError:
    message = "The host and this device do not understand each other: their versions differ."
    return NucleicError("unsupported_command", message, "upgrade Nucleic on both")


def _adapter(hint: Any) -> TypeAdapter[Any]:
    adapter: TypeAdapter[Any] = TypeAdapter(hint)
    adapter.rebuild()  # That of a model is deferred, and must be built before threads share it.
    return adapter


def _hints(name: str) -> dict[str, Any]:
    return typing.get_type_hints(FORWARDED[name].function, localns=_TYPES)


@cache
def _parameters(name: str) -> dict[str, TypeAdapter[Any]]:
    operation, hints, adapters = FORWARDED[name], _hints(name), dict[str, TypeAdapter[Any]]()
    for key, parameter in operation.signature.parameters.items():
        if key not in ("self", operation.progress and operation.progress.argument):
            is_many = parameter.kind is parameter.VAR_POSITIONAL
            hint = tuple[hints[key], ...] if is_many else hints[key]  # type: ignore[valid-type]
            adapters[key] = _adapter(hint)
    return adapters
