"""What a device may ask of a host's `Client`, and how the arguments and results travel.

The methods' own signatures are the schema, so an operation is one line here and is written once.
"""

import dataclasses
import inspect
import os
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, TypeAdapter, ValidationError

from nucleic import api
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.core.risk import Mode, OnAsk, Risk
from nucleic.operations.merge.results import Strategy
from nucleic.sync.results import Scope

SCOPES: tuple[Scope, ...] = typing.get_args(Scope)


@dataclass(frozen=True)
class Operation:
    scope: Scope
    # What makes it safe to ask again: it changes nothing; its session knows a command's id when
    # it sees it again; or the gateway keeps a receipt.
    retry: Literal["reads", "by_id", "by_receipt"]


def _each(names: str, operation: Operation) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), operation)


OPERATIONS = {
    **_each(
        "sessions session resolve reply wait wait_for_reply usage approvals proposed_rules rules "
        "audit_export audit_summary diff conflicts landed_sessions orphans session_at trace "
        "metrics processes service_status propose_merge script_output",
        Operation("view", "reads"),
    ),
    **_each("approve deny answer", Operation("approve", "by_id")),
    **_each("check_command repo_settings doctor", Operation("control", "reads")),
    **_each("run send interrupt kill resume configure set_capture", Operation("control", "by_id")),
    **_each(
        "approve_always add_rule remove_rules import_claude_rules trust rewind undo_rewind merge "
        "pull_request remove prune repair",
        Operation("control", "by_receipt"),
    ),
}

_TYPES = {name: getattr(api, name) for name in api.__all__}
_TYPES |= {"date": date, "Mode": Mode, "OnAsk": OnAsk, "Risk": Risk, "Strategy": Strategy}
_PATHS = ("repo", "cwd")
_NEEDS_REPO = ("run", "check_command", "repo_settings", "repair")


def check_scope(
    granted: Scope, name: str, arguments: Mapping[str, object], *, is_ssh: bool
) -> None:
    needed = OPERATIONS[name].scope
    if name == "approve" and arguments.get("input") is not None:
        needed, name = "control", "approve with a changed input"
    if SCOPES.index(granted) < SCOPES.index(needed):
        raise NucleicError(
            "out_of_scope",
            f"Nothing was done: this device has the scope {granted}, and {name} needs {needed}.",
            f"give its key --scope {needed}, in authorized_keys on the host"
            if is_ssh
            else f"pair it again, by running on the host: nucleic pair --scope {needed}",
            Exit.REFUSED,
        )


def named_arguments(name: str, args: tuple[Any, ...], keywords: Mapping[str, Any]) -> Json:
    """Without those that are at their default, which an older host may not know."""
    signature = _signature(name)
    given = signature.bind(None, *args, **keywords).arguments
    defaults = {key: parameter.default for key, parameter in signature.parameters.items()}
    return {key: value for key, value in given.items() if key != "self" and value != defaults[key]}


def checked_arguments(name: str, given: Json) -> Json:
    if name not in OPERATIONS or not given.keys() <= _parameters(name).keys():
        raise unsupported()
    try:
        checked = {key: _parameters(name)[key].validate_python(given[key]) for key in given}
    except ValidationError:
        message = f"Nothing was done, because an argument of {name} is not of the right kind."
        raise NucleicError("bad_argument", message, "check the call", Exit.USAGE) from None
    _check_places(name, checked)
    if name == "rules" and checked.get("repo") is None:
        checked["everything"] = True  # A device is in no repository, and would be shown too few.
    return checked


def _check_places(name: str, arguments: Json) -> None:
    paths = [path for key in _PATHS if (path := arguments.get(key)) is not None]
    is_absolute = all(isinstance(path, str) and path.startswith(("/", "~/")) for path in paths)
    if not is_absolute or (name in _NEEDS_REPO and not paths):
        fix = "give the path that it has there, as in: --repo '~/code/app'"
    elif name == "add_rule" and not any(map(arguments.get, ("repo", "session", "everywhere"))):
        fix = "add --repo PATH, --session or --everywhere"
    else:
        return
    message = "Nothing was done, because a folder here says nothing about the host's."
    raise NucleicError("needs_repo", message, fix, Exit.USAGE)


def invoke(client: api.Client, name: str, arguments: Json) -> object:
    signature = _signature(name)
    bound = signature.bind_partial(client)
    bound.arguments.update(arguments)
    try:
        signature.bind(*bound.args, **bound.kwargs)
    except TypeError:
        raise unsupported() from None
    result = getattr(api.Client, name)(*bound.args, **bound.kwargs)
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
    return TypeAdapter(hint)


def unsupported() -> NucleicError:
    message = "The host and this device do not understand each other: their versions differ."
    return NucleicError("unsupported_command", message, "upgrade Nucleic on both")


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(getattr(api.Client, name))


def _hints(name: str) -> dict[str, Any]:
    return typing.get_type_hints(getattr(api.Client, name), localns=_TYPES)


@cache
def _parameters(name: str) -> dict[str, TypeAdapter[Any]]:
    hints, adapters = _hints(name), dict[str, TypeAdapter[Any]]()
    for key, parameter in _signature(name).parameters.items():
        if key not in ("self", "on_result"):
            is_many = parameter.kind is parameter.VAR_POSITIONAL
            hint = tuple[hints[key], ...] if is_many else hints[key]  # type: ignore[valid-type]
            adapters[key] = TypeAdapter(hint)
    return adapters
