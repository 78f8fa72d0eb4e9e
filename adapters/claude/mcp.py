"""The MCP `approve` tool. Its calls are reworded as the requests that come over stdio."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nucleic.adapters import fields, jsonrpc
from nucleic.adapters.base import Endpoint, Launch
from nucleic.core.limits import MCP_CONNECTIONS_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines

SERVER = "nucleic"
PROMPT_TOOL = f"mcp__{SERVER}__approve"

# Claude would give up after a minute. This is 23 days, near the most that its timers can hold.
_TIMEOUT_MS = 2_000_000_000
_ARGUMENTS = {"tool_name": "string", "input": "object", "tool_use_id": "string"}
_RESULTS: dict[str, Json] = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": SERVER, "version": "1"},
    },
    "ping": {},
    "tools/list": {
        "tools": [
            {
                "name": "approve",
                "description": "Asks Nucleic whether a tool call may run.",
                "inputSchema": {
                    "type": "object",
                    "properties": {name: {"type": kind} for name, kind in _ARGUMENTS.items()},
                    "required": ["tool_name", "input"],
                },
            }
        ]
    },
}


def server_entry(endpoint: Endpoint) -> Json:
    return {
        "type": "http",
        "url": endpoint.url,
        "headers": endpoint.headers,
        "timeout": _TIMEOUT_MS,
    }


def servers(launch: Launch) -> Json:
    # Without `alwaysLoad`, the model would have to search for the tools before it could see them.
    given = launch.tool_servers.items()
    tools = {name: server_entry(endpoint) | {"alwaysLoad": True} for name, endpoint in given}
    return tools | ({SERVER: server_entry(launch.endpoint)} if launch.endpoint else {})


@dataclass(frozen=True)
class _Call:
    number: int
    rpc_id: jsonrpc.RequestId


class ApproveTool:
    """Each HTTP call gets one `respond`, unless its caller hangs up first."""

    def __init__(
        self,
        respond: Callable[[int, bytes], None],
        on_request: Callable[[str, Json], None],
        on_cancel: Callable[[str], None],
    ) -> None:
        self._respond = respond
        self._on_request = on_request
        self._on_cancel = on_cancel
        self._waiting: dict[str, _Call] = {}
        # A cancellation has its own connection, so it can overtake its call.
        self._cancelled: deque[object] = deque(maxlen=MCP_CONNECTIONS_MAX)

    def called(self, number: int, body: bytes) -> None:
        try:
            message: Any = jsonlines.parse(body)
        except ValueError:
            message = None
        if not isinstance(message, dict):
            self._fail(number, None, jsonrpc.PARSE_ERROR, "not a JSON object")
            return
        method, rpc_id = fields.text(message.get("method")), message.get("id")
        params = fields.mapping(message.get("params"))
        if method is None or not isinstance(rpc_id, str | int):
            if method == "notifications/cancelled":
                self._cancelled_by_id(params.get("requestId"))
            self._respond(number, b"")
        elif method in _RESULTS:
            if method == "initialize":  # The client numbers its calls from the start again.
                self._cancelled.clear()
            self._send(number, jsonrpc.response(rpc_id, _RESULTS[method]))
        elif method != "tools/call":
            self._fail(number, rpc_id, jsonrpc.METHOD_NOT_FOUND, "no such method")
        elif params.get("name") != "approve":
            self._fail(number, rpc_id, jsonrpc.INVALID_PARAMS, "no such tool")
        elif rpc_id in self._cancelled:
            self._cancelled.remove(rpc_id)
            self._respond(number, b"")
        else:
            key = f"mcp-{number}"
            self._waiting[key] = _Call(number, rpc_id)
            self._on_request(key, fields.mapping(params.get("arguments")))

    def hung_up(self, number: int) -> None:
        self._cancel(lambda call: call.number == number)

    def answer(self, response: Json) -> bool:
        """Takes the body of a `control_response`. False if its request came over stdio."""
        if (call := self._waiting.pop(response["request_id"], None)) is None:
            return False
        decision = response.get("response") or {"behavior": "deny", "message": response["error"]}
        text = json.dumps(decision, separators=(",", ":"))
        result = {"content": [{"type": "text", "text": text}]}
        self._send(call.number, jsonrpc.response(call.rpc_id, result))
        return True

    def _cancelled_by_id(self, rpc_id: object) -> None:
        if any(call.rpc_id == rpc_id for call in self._waiting.values()):
            self._cancel(lambda call: call.rpc_id == rpc_id)
        elif isinstance(rpc_id, int):
            self._cancelled.append(rpc_id)

    def _cancel(self, matches: Callable[[_Call], bool]) -> None:
        for key in [key for key, call in self._waiting.items() if matches(call)]:
            self._respond(self._waiting.pop(key).number, b"")
            self._on_cancel(key)

    def _fail(self, number: int, rpc_id: jsonrpc.RequestId | None, code: int, why: str) -> None:
        self._send(number, jsonrpc.error_response(rpc_id, code, why))

    def _send(self, number: int, message: Json) -> None:
        self._respond(number, jsonlines.encode(jsonrpc.with_version(message)))


class Askers:
    """An MCP call does not say which subagent makes it. Stdout does, but may be read later."""

    _REMEMBERED_MAX = 1_000

    def __init__(self, probe: Callable[[str], None], ask: Callable[[str, Json], object]) -> None:
        self._probe = probe
        self._ask = ask
        self._authors: dict[str, str | None] = {}
        self._held: dict[str, Json] = {}

    def tool_started(self, tool_id: str, subagent: str | None) -> None:
        self._authors[tool_id] = subagent
        if len(self._authors) > self._REMEMBERED_MAX:
            del self._authors[next(iter(self._authors))]

    def requested(self, key: str, arguments: Json) -> None:
        self._held[key] = arguments
        if fields.text(arguments.get("tool_use_id")) in self._authors:
            self.release(key)
        else:
            self._probe(key)  # Its answer comes on stdout, behind all that was written before.

    def release(self, key: str) -> None:
        if (arguments := self._held.pop(key, None)) is not None:
            author = self._authors.get(fields.text(arguments.get("tool_use_id")) or "")
            self._ask(key, arguments | {"agent_id": author})

    def drop(self, key: str) -> None:
        self._held.pop(key, None)
