"""Writing a capture, and scrubbing it."""

import json
from pathlib import Path

import pytest

from nucleic.adapters.base import Endpoint, Launch
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.core.limits import CAPTURES_KEPT_MAX
from nucleic.core.transcript.events import Notice
from nucleic.diagnostics.captures import files as capture_files
from nucleic.operations.diagnostics.captures import export_rows
from nucleic.workers.logic.capture_recorder import CaptureRecorder
from tests.recording import fixture
from tests.support.capture_checks import PLANTED, check_golden, text_under


def tapped(root, **fields):
    launch = Launch(("claude",), f"/{PLANTED}/work", "new", **fields)
    return CaptureRecorder(ClaudeAdapter(launch), capture_files.CaptureWriter(root))


def notices(output):
    return [report.code for report in output.reports if isinstance(report, Notice)]


def rows_of(agent, scenario):
    [folder] = (each for each in fixture.folders(agent) if each.name == scenario)
    return fixture.read_rows(folder)


def planted(value):
    """With the marker in every string and as a further key of every object."""
    if isinstance(value, dict):
        more = {f"{PLANTED}_key": 86753091}
        return {key: planted(member) for key, member in value.items()} | more
    if isinstance(value, list):
        return list(map(planted, value))
    return f"{value}{PLANTED}" if isinstance(value, str) else value


@pytest.mark.parametrize("folder", fixture.folders(), ids=fixture.name_of)
def test_scrubbing_keeps_what_a_recording_means(folder, tmp_path):
    exported = export_rows(fixture.agent_of(folder), fixture.read_rows(folder), tmp_path, "x")
    assert (exported.faithful, exported.warnings) == (True, ())
    check_golden(Path(exported.path))


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_no_string_key_or_number_survives_wherever_it_is_planted(agent, tmp_path):
    rows = rows_of(agent, "allow")
    rows[0]["launch"] |= {"args": [f"--{PLANTED}={PLANTED}"], "program": [PLANTED]}
    for row in [row for row in rows if "out" in row]:
        tags = {key: row["out"][key] for key in ("type", "method") if key in row["out"]}
        inner = json.dumps(planted(row["out"])).replace(PLANTED, f"{PLANTED}7")
        rows.append({"out": json.loads(inner) | tags})
    export_rows(agent, [*rows, {"out": f"not JSON {PLANTED}"}], tmp_path, "x")
    text = text_under(tmp_path)
    assert text and PLANTED not in text and "86753091" not in text


def test_an_unknown_message_keeps_its_type_and_tool_input_keeps_nothing(tmp_path):
    given = {"type": "brand_new", "timeout": 86753091, "pattern": "workspace-write"}
    block = {"type": "tool_use", "id": "t", "name": "Bash", "input": given}
    more = [{"type": "assistant", "message": {"content": [block]}}, {"type": "brand_new"}]
    more.append({"type": f"{PLANTED} is no token"})
    rows = rows_of("claude", "text") + [{"out": message} for message in more]
    exported = export_rows("claude", rows, tmp_path, "x")
    call, unknown, unsafe = (row["out"] for row in fixture.read_rows(Path(exported.path))[-3:])
    assert not set(call["message"]["content"][0]["input"].values()) & set(given.values())
    assert unknown == {"type": "brand_new"} and PLANTED not in unsafe["type"]
    assert "2 lines" in exported.warnings[0]


def test_an_export_says_so_when_scrubbing_changes_the_reports(tmp_path):
    ignored = {"type": "control_response", "response": {"subtype": "no", "request_id": "probe:x"}}
    exported = export_rows("claude", [*rows_of("claude", "text"), {"out": ignored}], tmp_path, "x")
    assert not exported.faithful and "Scrubbing changed" in exported.warnings[0]


def test_the_mcp_token_is_never_captured_and_its_calls_are(tmp_path):
    tap = tapped(tmp_path, endpoint=Endpoint("http://127.0.0.1:9/mcp", "the-token"))
    assert b"the-token" in tap.start().to_agent
    tap.feed(b'{"type":"echo","headers":"Bearer the-token"}\n')
    tap.called(1, b'{"id":1,"method":"ping"}')
    tap.close(exit_code=-9)
    assert "the-token" not in text_under(tmp_path)
    rows = capture_files.read_rows(tmp_path / "1")
    assert rows[-2:] == [
        {"answer": 1, "body": {"jsonrpc": "2.0", "id": 1, "result": {}}},
        {"exit": 137},
    ]
    exported = export_rows("claude", rows, tmp_path / "out", "x")
    assert exported.faithful and "MCP" in exported.warnings[-1]


def test_a_failed_write_gives_one_notice_and_the_connection_goes_on(tmp_path):
    (tmp_path / "file").touch()
    tap = tapped(tmp_path / "file" / "capture")
    first, second = tap.start(), tap.prompt("hello", "nonce")
    assert (notices(first), notices(second)) == (["capture_ended"], [])
    assert first.to_agent and b"hello" in second.to_agent


def test_a_capture_ends_whole_at_its_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(capture_files, "CAPTURE_BYTES_MAX", 2000)
    tap = tapped(tmp_path)
    assert notices(tap.start()) == []
    assert notices(tap.prompt("x" * 2000, "nonce")) == ["capture_ended"]
    assert "in" in capture_files.read_rows(tmp_path / "1")[-1]
    assert json.loads((tmp_path / "1" / "normalized.json").read_bytes()) == []


def test_only_the_newest_captures_are_kept(tmp_path):
    for _ in range(CAPTURES_KEPT_MAX + 3):
        tap = tapped(tmp_path)
        tap.start()
        tap.close()
    kept = [int(path.name) for path in capture_files.captures_in(tmp_path)]
    assert kept == list(range(4, CAPTURES_KEPT_MAX + 4))
