"""What is done so that calls reach Nucleic, and what is said when they do not."""

import pytest

from nucleic.adapters.base import Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Notice
from tests.adapters.claude_wire import HANDSHAKE, adapter, ask, hear, in_turn, system
from tests.adapters.codex_talk import COMMAND, Talk


def ungated(reports):
    return [each.text for each in reports if isinstance(each, Notice) and each.code == "ungated"]


def use(tool_id, tool="Bash"):
    block = {"type": "tool_use", "id": tool_id, "name": tool, "input": {"command": "touch a"}}
    return {"type": "assistant", "message": {"id": "m", "content": [block]}}


def outcome(tool_id, text="", is_error=False, **members):
    block = {"type": "tool_result", "tool_use_id": tool_id, "content": text, "is_error": is_error}
    return {"type": "user", "message": {"content": [block]}, **members}


def verb(claude, tool, path):
    [asked] = hear(claude, ask("r", tool, {"file_path": path, "content": ""})).reports
    claude.decide("r", Decision(allow=False))
    return asked.request.action.verb


def test_a_claude_that_refuses_the_ask_rule_is_given_no_prompt():
    claude = adapter()
    claude.start()
    refusal = {"subtype": "error", "request_id": "apply_flag_settings-1", "error": "no"}
    reports = hear(claude, HANDSHAKE, {"type": "control_response", "response": refusal}).reports
    assert [type(report) for report in reports] == [Unusable]


def test_only_the_first_command_that_claude_runs_unasked_gets_a_notice():
    claude = in_turn()
    asked = (use("a"), ask(tool_use_id="a"), outcome("a"))
    never_ran = (use("b"), outcome("b", "Bad input", is_error=True))
    no_command = (use("c", "ToolSearch"), outcome("c"))
    assert ungated(hear(claude, *asked, *never_ran, *no_command).reports) == []
    [text] = ungated(hear(claude, use("d"), outcome("d"), use("e"), outcome("e")).reports)
    assert "touch a" in text


def test_a_command_that_a_hook_let_run_ahead_of_the_denial_is_not_shown_as_denied():
    claude = in_turn()
    hear(claude, use("a"), ask(tool_use_id="a"))
    claude.decide("r", Decision(allow=False))
    finished, notice = hear(claude, outcome("a")).reports
    assert (finished.status, notice.code) == ("ok", "ungated")


def test_a_command_that_codex_runs_unasked_gets_a_notice():
    talk = Talk.in_turn()
    talk.do("decide", talk.ask_command().key, Decision(allow=True))
    for item_id, notices in (("c0", 0), ("other", 1)):
        talk.item("completed", type="commandExecution", id=item_id, status="completed", **COMMAND)
        assert len(ungated(talk.reports)) == notices


@pytest.mark.parametrize(
    ("args", "notices"),
    [((), 0), (("-s", "read-only"), 0), (("--yolo",), 1), (("--approve-for-me",), 1)],
)
def test_flags_that_keep_codex_from_asking_get_a_notice(args, notices):
    assert len(ungated(Talk(args=args).reports)) == notices


@pytest.mark.parametrize(
    ("args", "codes"),
    [
        (("--permission-mode", "plan"), []),
        (("--permission-mode", "dontAsk"), ["ungated"]),
        (("--permission-prompts=none",), ["ungated"]),
        (("--managed-settings", '{"allowManagedPermissionRulesOnly": true}'), ["ungated"]),
        (("--permission-mode=acceptEdits",), ["flag_overruled"]),
        (("--dangerously-skip-permissions",), ["flag_overruled"]),
    ],
)
def test_claudes_permission_flags_get_a_notice(args, codes):
    assert [notice.code for notice in adapter(args=args).start().reports] == codes


def test_only_the_first_plan_file_written_while_planning_is_claudes_own():
    claude, plan = in_turn(), "/h/.claude/plans/a-b.md"
    claude.environment({"HOME": "/h"})
    assert verb(claude, "Write", plan) == "edit"
    hear(claude, system("status", permissionMode="plan"))
    for other in ("/h/.claude/plans/../CLAUDE.md", "/w/.claude/plans/a.md", "/h/.claude/a.md"):
        assert verb(claude, "Write", other) == "edit"
    assert (verb(claude, "Write", plan), verb(claude, "Read", plan)) == ("internal", "internal")
    assert verb(claude, "Write", "/h/.claude/plans/another.md") == "edit"


def test_saved_output_is_claudes_own_to_read_but_not_on_a_commands_word():
    claude = in_turn()
    details = {"stdout": "Full output saved to: /h/key", "persistedOutputPath": "/h/out.txt"}
    hear(claude, outcome("a", details["stdout"], tool_use_result=details))
    calls = (("Read", "/h/out.txt"), ("Write", "/h/out.txt"), ("Read", "/h/key"))
    assert [verb(claude, *call) for call in calls] == ["internal", "edit", "read"]


def test_once_a_subagent_has_its_own_worktree_no_subagents_folder_is_vouched_for():
    claude = in_turn()
    hear(claude, ask("a", "Agent", {"isolation": "worktree"}))
    claude.decide("a", Decision(allow=True))
    reports = hear(claude, ask("main"), ask("sub", agent_id="s")).reports
    assert [asked.request.action.verb for asked in reports] == ["shell", "other"]
