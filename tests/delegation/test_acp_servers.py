"""An ACP agent is given the delegation tools through `mcpServers`."""

import json

import pytest
from acp.schema import NewSessionRequest

from nucleic.adapters.acp.adapter import AcpAdapter
from nucleic.adapters.base import Endpoint, Launch


@pytest.mark.parametrize("takes_http", [True, False])
def test_it_gets_the_server_if_it_takes_http_and_otherwise_the_user_is_told(takes_http):
    servers = {"ours": Endpoint("http://127.0.0.1:1/mcp", "word")}
    adapter = AcpAdapter(Launch(("agent",), "/w", "id", tool_servers=servers))
    asked = json.loads(adapter.start().to_agent)
    offered = {"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": takes_http}}}
    output = adapter.feed(json.dumps({"id": asked["id"], "result": offered}).encode() + b"\n")
    given = NewSessionRequest.model_validate(json.loads(output.to_agent)["params"]).mcp_servers
    expected = [("ours", "http://127.0.0.1:1/mcp", "Bearer word")] if takes_http else []
    assert [(each.name, each.url, each.headers[0].value) for each in given] == expected
    assert [report.code for report in output.reports] == ([] if takes_http else ["mcp_failed"])
