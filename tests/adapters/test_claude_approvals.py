import json

import pytest

from nucleic.adapters.base import Withdrawn
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.transcript.calls import Action, Decision
from nucleic.core.transcript.events import Notice, Raw
from tests.adapters.claude_wire import ask, control, hear, in_turn

ALLOW = Decision(allow=True)
STOP = Decision(allow=False, stop=True)
BRANCHES = ("./a/*", "./../*", "././*")


def reply(answer: bytes) -> bytes:
    envelope = b'{"type":"control_response","response":{"subtype":"success","request_id":"r",'
    return envelope + b'"response":' + answer + b"}}\n"


def request_for(tool, given, **members):
    return hear(in_turn(), ask("r", tool, given, **members)).reports[0].request


def test_a_request_gets_one_reply_however_often_it_is_asked_or_answered():
    claude = in_turn()
    assert len(hear(claude, ask(), ask(given={"command": "rm x"})).reports) == 1
    assert claude.decide("r", ALLOW).to_agent
    assert not claude.decide("r", STOP).to_agent


def test_a_withdrawn_request_gets_no_reply():
    claude = in_turn()
    cancel = {"type": "control_cancel_request", "request_id": "r"}
    assert hear(claude, ask(), cancel, cancel).reports[1:] == [Withdrawn("r")]
    assert not claude.decide("r", ALLOW).to_agent


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(control("r", subtype="from_the_future")),
        json.dumps(control("r", subtype="can_use_tool")),
        json.dumps(ask(given="ls")),
        json.dumps(ask(tool=["Bash"])),
        json.dumps(ask("r", "AskUserQuestion", {"questions": [7]})),
        json.dumps(ask())[:-9],
    ],
)
def test_a_request_that_cannot_be_read_is_declined_at_once(line):
    claude = in_turn()
    output = claude.feed(line.encode() + b"\n")
    response = json.loads(output.to_agent)["response"]
    assert (response["subtype"], response["request_id"]) == ("error", "r")
    assert [type(report) for report in output.reports] == [Notice, Raw]
    assert not claude.decide("r", ALLOW).to_agent


def test_an_mcp_servers_form_is_declined():
    output = hear(in_turn(), control("r", subtype="elicitation"))
    assert output.to_agent == reply(b'{"action":"decline"}')


def test_requests_past_the_bound_are_declined():
    claude = in_turn()
    assert not hear(claude, *(ask(str(n)) for n in range(PENDING_APPROVALS_MAX))).to_agent
    assert json.loads(hear(claude, ask()).to_agent)["response"]["subtype"] == "error"


@pytest.mark.parametrize(
    ("tool", "given", "action"),
    [
        ("Bash", {"command": " a\n b "}, Action(verb="shell", command=" a\n b ", cwd="/w")),
        ("Bash", {"command": ["ls"]}, Action()),
        ("Read", {"file_path": "/w/a"}, Action(verb="read", paths=("/w/a",))),
        ("Grep", {"pattern": "/x", "path": "src"}, Action(verb="read", paths=("src",))),
        ("Glob", {"pattern": "/etc/*"}, Action(verb="read", paths=(".", "/etc/*"))),
        ("Glob", {"pattern": "{a,.{.,}}/*"}, Action(verb="read", paths=(".", *BRANCHES))),
        ("Glob", {"pattern": "~/*"}, Action(verb="read", paths=(".", "~/*"))),
        ("Glob", {"pattern": "**/../*"}, Action(verb="read", paths=(".", "./**/../*", "./../*"))),
        ("Glob", {"pattern": "{a,b}" * 30}, Action()),
        ("Grep", {"glob": "a /b"}, Action(verb="read", paths=(".", "./a", "/b"))),
        ("Skill", {"skill": "tidy"}, Action(verb="internal")),
        ("SendMessage", {"to": "another session"}, Action()),
        ("WebFetch", {"url": "https://a.test"}, Action(verb="fetch", url="https://a.test")),
        ("Write", {"file_path": "/w/a"}, Action()),
        ("Agent", {"prompt": "x"}, Action(verb="internal")),
        ("Agent", {"prompt": "x", "isolation": "worktree"}, Action()),
        ("CronCreate", {}, Action()),
        ("mcp__files__Read", {"file_path": "/w/a", "command": "ls"}, Action()),
    ],
)
def test_an_action_says_what_the_call_would_do_or_else_other(tool, given, action):
    assert request_for(tool, given).action == action


def test_an_edit_shows_a_diff_and_says_when_it_applies_everywhere():
    given = {"file_path": "/w/a", "old_string": "x\ny", "new_string": "x\nz", "replace_all": True}
    request = request_for("Edit", given)
    assert (request.summary, request.action.paths) == ("a", ("/w/a",))
    assert request.action.diff == (
        "--- /w/a\n+++ /w/a\n@@ -1,2 +1,2 @@ every occurrence\n x\n-y\n+z\n"
    )


def test_a_write_shows_every_line_and_its_path_cannot_forge_one():
    given = {"file_path": "/w/a\n+b", "content": "x\ry\n" * 2000}
    diff = request_for("Write", given).action.diff
    assert diff.split("\n")[3:] == ["+x\ry"] * 2000 + [""]


def test_leaving_the_sandbox_is_stated_in_the_reason():
    request = request_for("Bash", {"command": "ls", "dangerouslyDisableSandbox": True})
    assert request.reason == "Runs outside Claude's sandbox."
