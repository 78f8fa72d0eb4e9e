"""Claude Code's side of the MCP `approve` tool: real HTTP calls, whose replies are checked."""

import http.client
import itertools
import json
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from nucleic.fake_clis import stdio
from nucleic.fake_clis.records import journal
from nucleic.fake_clis.wire import Json

_DAY_MS = 86_400_000


class ApproveTool:
    def __init__(self, name: str, servers: Json) -> None:
        _, server, self._tool = name.split("__")
        self._server = servers[server]
        self._url = urlsplit(self._server["url"])
        if self._server["type"] != "http" or self._url.hostname != "127.0.0.1":
            raise ValueError("the server is not on loopback")
        if self._server["timeout"] < _DAY_MS:
            raise ValueError("the time-out is not lifted")
        self._ids = itertools.count()
        self._calls: dict[str, int] = {}  # The JSON-RPC id of each request that waits.
        self._request("initialize", {"protocolVersion": "2025-11-25"})
        self._notify("notifications/initialized", {})
        if self._tool not in [each["name"] for each in self._request("tools/list", {})["tools"]]:
            raise ValueError("the server lacks the tool")
        journal("mcp", url=self._server["url"], headers=self._server["headers"])

    def ask(self, key: str, arguments: Json, decided: Callable[[Json], None]) -> None:
        rpc_id = self._calls[key] = next(self._ids)
        params = {"name": self._tool, "arguments": arguments}
        # Sent before this returns, so that a cancellation cannot set out ahead of it.
        connection = self._post({"id": rpc_id, "method": "tools/call", "params": params})

        def await_decision() -> None:
            try:
                response = connection.getresponse()
                if self._calls.pop(key, None) is not None:
                    [block] = _result(response, rpc_id)["content"]
                    decided(json.loads(block["text"]))
            except OSError:
                decided({"behavior": "deny", "message": "The server has gone."})
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                stdio.die(f"wrong reply from the approve tool ({error!r})")
            finally:
                connection.close()

        threading.Thread(target=await_decision, daemon=True).start()

    def cancel(self, key: str) -> None:
        if (rpc_id := self._calls.pop(key, None)) is not None:
            self._notify("notifications/cancelled", {"requestId": rpc_id})

    def _request(self, method: str, params: Json) -> Json:
        rpc_id = next(self._ids)
        connection = self._post({"id": rpc_id, "method": method, "params": params})
        return _result(connection.getresponse(), rpc_id)

    def _notify(self, method: str, params: Json) -> None:
        try:
            with self._post({"method": method, "params": params}).getresponse() as response:
                if response.status != 202:
                    stdio.die(f"wrong reply to {method}: {response.status}")
        except OSError:
            pass  # The worker has gone.

    def _post(self, message: Json) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self._url.netloc)
        headers = self._server["headers"] | {"Content-Type": "application/json"}
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        connection.request("POST", self._url.path, body, headers)
        return connection


def _result(response: http.client.HTTPResponse, rpc_id: int) -> Json:
    with response:
        if (response.status, response.getheader("Content-Type")) != (200, "application/json"):
            raise ValueError(f"status {response.status}")
        reply = json.load(response)
    if (reply["jsonrpc"], reply["id"]) != ("2.0", rpc_id):
        raise ValueError("an answer to another request")
    return dict(reply["result"])
