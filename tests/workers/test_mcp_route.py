"""`approvals = "mcp"`, through a worker and the stand-in's real HTTP calls."""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.files import files_holding
from tests.support.mcp_approval_scenario import BY_MCP, check_every_decision


@pytest.mark.long
def test_every_decision_goes_by_mcp_behind_a_token_that_is_kept_nowhere(nucleic):
    default = nucleic.settle(nucleic.run("hello"))
    assert psutil.Process(default.worker_pid).net_connections() == []

    nucleic.configure(f"capture = true\n{BY_MCP}")  # Not even a capture has the token.
    session = check_every_decision(nucleic)
    assert "Not that." in [act["message"] for act in nucleic.acts("decision", session)]

    assert [each.faithful for each in nucleic.client.export_capture(session.id)] == [True, True]

    old, new = nucleic.acts("mcp", session)
    for given, status in ((old, 401), (new, 200)):
        with closing(http.client.HTTPConnection(urlsplit(new["url"]).netloc)) as connection:
            connection.request("POST", "/mcp", '{"id":1,"method":"ping"}', given["headers"])
            assert connection.getresponse().status == status

    token = new["headers"]["Authorization"].removeprefix("Bearer ")
    agent = psutil.Process(nucleic.show(session).agent_pid)
    assert token not in f"{agent.cmdline()} {agent.environ()}"
    assert files_holding(token, nucleic.home, nucleic.runtime_base) == []


def test_only_claude_has_the_route(unstarted):
    unstarted.configure('[agents.codex]\napprovals = "mcp"')
    refusal = unstarted.cli("run", "hello", "--agent", "codex", code=None)
    assert refusal.returncode != 0 and "only claude" in refusal.stderr
