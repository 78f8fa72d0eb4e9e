"""Reading Claude Code's files, with the shapes that a long conversation leaves in them."""

import json

import pytest

from nucleic.adapters.base import Launch
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.adapters.history import Listed, Unreadable, usable
from nucleic.operations.sessions.inquiry import Inquiry


def row(uuid, parent, kind, content, **more):
    message = {"content": content, "id": more.pop("reply", None)}
    return {
        "type": kind,
        "uuid": uuid,
        "parentUuid": parent,
        "message": message,
        "cwd": "/é r",
    } | more


def said(uuid, parent, text):
    return row(uuid, parent, "assistant", [{"type": "text", "text": text}])


def call(uuid, parent, reply):
    block = {"type": "tool_use", "id": uuid, "name": "Bash", "input": {"command": uuid}}
    return row(uuid, parent, "assistant", [block], reply=reply)


def result(uuid, of):
    return row(uuid, of, "user", [{"type": "tool_result", "tool_use_id": of, "content": uuid}])


ROWS = [
    row("meta", None, "user", "Caveat", isMeta=True),
    row("u1", "meta", "user", "first"),
    *(call("ls", "u1", "m"), call("pwd", "ls", "m"), result("r2", "pwd"), result("r1", "ls")),
    said("a1", "r1", "one"),
    row("gone", "a1", "user", "taken back"),
    said("gone-too", "gone", "never mind"),
    {"type": "system", "subtype": "compact_boundary", "uuid": "c", "logicalParentUuid": "a1"},
    row("s", "c", "user", "The summary", isCompactSummary=True),
    row("u2", "s", "user", "<command-name>/review</command-name>\n<command-args>it</command-args>"),
    said("a2", "u2", "two"),
    row("side", None, "user", "a subagent's task", isSidechain=True),
    {"type": "custom-title", "customTitle": "My title"},
]


def history_of(tmp_path, lines):
    folder = tmp_path / ".claude/projects/---r"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "id.jsonl").write_text("".join(f"{line}\n" for line in lines))
    adapter = ClaudeAdapter(Launch(("claude",), "/", "new"))
    return adapter.history(Inquiry(adapter, {"HOME": str(tmp_path)}))


def test_the_conversation_is_the_last_branch_across_a_compaction(tmp_path):
    history = history_of(tmp_path, map(json.dumps, ROWS))
    assert [(each.title, each.folder) for each in history.listed(["/é r"])] == [
        ("My title", "/é r")
    ]
    assert history.listed(["/other"]) == []
    first, second = history.turns("id", "/é r")
    assert (first.prompt, second.prompt) == ("first", "/review it")
    shown = [
        getattr(e, "summary", None) or getattr(e, "output", None) or e.text for e in first.events
    ]
    assert shown == ["ls", "r1", "pwd", "r2", "one"]
    assert (first.end, second.end) == (None, "a2")  # Claude cannot fork before a compaction.


def test_a_bad_line_is_an_error_only_where_something_is_missing(tmp_path):
    lines = list(map(json.dumps, ROWS))
    assert len(history_of(tmp_path, ["{oops", *lines]).turns("id", "/")) == 2
    for damaged in ([*lines[:6], "{oops", *lines[7:]], [*lines, '{"type": "us']):
        with pytest.raises(Unreadable, match=r"line \d+ of .*id\.jsonl is damaged"):
            history_of(tmp_path, damaged).turns("id", "/")


def test_an_impossible_folder_or_time_does_not_spoil_the_list():
    places = [("/a\0b", 1.0), ("relative", 1.0), ("/late", 2.0**52), ("/good", 1.0)]
    kept = usable(Listed("id", "title", folder, time) for folder, time in places)
    assert [(each.folder, each.updated_at) for each in kept] == [("/late", None), ("/good", 1.0)]
