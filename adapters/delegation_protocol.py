"""The server's side of the Model Context Protocol for the delegation tools, with no I/O.

The official SDK would add a web framework and fifteen other packages to every installation, and its
import to every delegating worker, for the four methods below. The tests use its client.
"""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from nucleic.adapters import fields, jsonrpc
from nucleic.adapters.delegation_tools import TOOLS, Arguments
from nucleic.core.delegation import TOOL_RISKS
from nucleic.core.errors import NucleicError
from nucleic.core.limits import DELEGATION_CALLS_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.text.display import cut, one_line
from nucleic.core.version import VERSION

_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # The newest is first.
_ERROR_CHARS_MAX = 2_000

TOO_MANY_CALLS = NucleicError(
    "too_many_calls",
    f"Nothing was done, because {DELEGATION_CALLS_MAX} calls are under way already.",
    "call again once one of them has returned",
)


@dataclass(frozen=True)
class Answer:
    line: bytes  # It is empty for a message that takes no answer.
    client: str | None = None  # The name that the client gave itself, if it has just done so.


@dataclass(frozen=True)
class Call:
    id: jsonrpc.RequestId
    arguments: Arguments


@dataclass(frozen=True)
class Cancel:
    id: object


def read(line: bytes) -> Answer | Call | Cancel:
    """Reads one message from the client, and answers it unless that takes work."""
    try:
        message: Any = jsonlines.parse(line)
    except ValueError:
        message = None
    if not isinstance(message, dict):
        return Answer(protocol_error(None, jsonrpc.PARSE_ERROR, "not a JSON object"))
    method, call_id = fields.text(message.get("method")), message.get("id")
    params = fields.mapping(message.get("params"))
    if method is None or not isinstance(call_id, str | int):
        is_cancel = method == "notifications/cancelled"
        return Cancel(params.get("requestId")) if is_cancel else Answer(b"")
    match method:
        case "initialize":
            client = fields.text(fields.mapping(params.get("clientInfo")).get("name"))
            return Answer(_response(call_id, _greeting(params.get("protocolVersion"))), client)
        case "ping":
            return Answer(_response(call_id, {}))
        case "tools/list":
            return Answer(_response(call_id, {"tools": list(map(_described, TOOLS))}))
        case "tools/call":
            return _call(call_id, params)
    return Answer(protocol_error(call_id, jsonrpc.METHOD_NOT_FOUND, "no such method"))


def result(call_id: jsonrpc.RequestId, value: Json, *, is_error: bool = False) -> bytes:
    text = jsonlines.well_formed(json.dumps(value, ensure_ascii=False))
    return _response(call_id, {"content": [{"type": "text", "text": text}], "isError": is_error})


def refusal(call_id: jsonrpc.RequestId, error: NucleicError) -> bytes:
    message, fix = (cut(str(text), _ERROR_CHARS_MAX) for text in (error.message, error.fix))
    body = {"error": {"code": error.code, "message": message, "fix": fix}}
    return result(call_id, body, is_error=True)


def protocol_error(call_id: jsonrpc.RequestId | None, code: int, why: str) -> bytes:
    return jsonlines.encode(jsonrpc.with_version(jsonrpc.error_response(call_id, code, why)))


def _response(call_id: jsonrpc.RequestId, body: Json) -> bytes:
    return jsonlines.encode(jsonrpc.with_version(jsonrpc.response(call_id, body)))


def _greeting(wanted: object) -> Json:
    return {
        "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "nucleic", "version": VERSION},
    }


def _described(name: str) -> Json:
    schema = TOOLS[name].model_json_schema()
    return {
        "name": name,
        "description": " ".join(schema.pop("description").split()),
        "inputSchema": schema,
        "annotations": {"readOnlyHint": TOOL_RISKS[name] == "read_only"},
    }


def _call(call_id: jsonrpc.RequestId, params: Json) -> Call | Answer:
    name = fields.text(params.get("name"))
    if name not in TOOLS:
        why = f"no such tool; the tools are {', '.join(TOOLS)}"
        return Answer(protocol_error(call_id, jsonrpc.INVALID_PARAMS, why))
    try:
        return Call(call_id, TOOLS[name].model_validate(params.get("arguments") or {}))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        message = f"Nothing was done, because of its arguments. {one_line('; '.join(faults), 500)}."
        fix = f"give only these: {', '.join(TOOLS[name].model_fields) or 'none'}"
        return Answer(refusal(call_id, NucleicError("bad_argument", message, fix)))
