"""Calls the delegation tools through the official MCP SDK's client."""

import contextlib
import json

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.waiting import PATIENCE_S, until


class Tools:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def names(self):
        return [tool.name for tool in self.portal.call(self.client.list_tools).tools]

    def begin(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        value = value_of(self.begin(tool, **arguments))
        assert "error" not in value, value
        return value

    def refusal(self, tool, /, **arguments):
        return value_of(self.begin(tool, **arguments))["error"]["code"]


def value_of(future):
    result = future.result(PATIENCE_S)
    value = json.loads(result.content[0].text)
    assert result.is_error == ("error" in value)
    return value


@contextlib.contextmanager
def _connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as c:
        yield Tools(portal, c)


def over_stdio(harness, *flags, env=None):
    command, *args = harness.argv("mcp", *flags)
    env = harness.env | (env or {})
    return _connected(StdioServerParameters(command=command, args=args, env=env, cwd=harness.repo))


def server_of(harness, session):
    """The server that the session's stand-in Claude Code was last given."""
    rows = until(lambda: harness.acts("tool_servers", harness.show(session)), "the tools")
    [server] = rows[-1]["servers"].values()
    return server


def as_agent_of(harness, session):
    server = server_of(harness, session)

    @contextlib.asynccontextmanager
    async def transport():
        options = {"headers": server["headers"], "timeout": PATIENCE_S, "trust_env": False}
        async with (
            httpx2.AsyncClient(**options) as http,
            streamable_http_client(server["url"], http_client=http) as streams,
        ):
            yield streams

    return _connected(transport())
