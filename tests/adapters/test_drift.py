"""The drift report, on the fixtures and on a stand-in agent as a real process."""

import copy
import json
import os
import re
import sys
from functools import partial
from pathlib import Path

import pytest

from nucleic.adapters.claude.adapter import ClaudeAdapter
from tests.live import scenarios as live
from tests.recording import drift, fixture, shapes
from tests.recording.driver import Stage
from tests.support.real_agents import PACKAGES

PROGRAM = (sys.executable, "-m", "nucleic.fake_clis.claude")
ALLOW = fixture.folders("claude")[-1].with_name("allow")


def fake_stage(_agent, root, **env):
    return Stage(ClaudeAdapter, PROGRAM, {"PATH": os.defpath, "HOME": str(root)} | env, root)


def messages(rows, kind):
    return [row["out"] for row in rows if row.get("out", {}).get("type") == kind]


@pytest.fixture
def reported(tmp_path, capsys):
    """The verdict and the report for a stand-in that speaks these rows."""

    def run(rows):
        (tmp_path / "native.ndjson").write_bytes(b"".join(map(fixture.line_of, rows)))
        stage_of = partial(fake_stage, NUCLEIC_FAKE_FIXTURE=str(tmp_path))
        return drift.report("claude", "9.9", ["allow"], tmp_path, stage_of), capsys.readouterr().out

    return run


@pytest.mark.parametrize("agent", PACKAGES)
def test_other_ids_times_and_paths_are_no_drift(agent):
    for folder in fixture.folders(agent):
        before = (folder / "native.ndjson").read_text(encoding="utf-8")
        text = before.replace("00000000-0000-4000-8000-0", "abcdef12-3456-4789-8abc-d")
        text = re.sub(r"\b(id|msg_|toolu_|call_)(\d+)", r"\g<1>7\2", text)
        text = re.sub(r'(_ms|Ms|At|_at)":0\b', r'\1":1234.5', text)
        text = text.replace("2000-01-01T00", "2031-05-06T07").replace("/fixture", "/else/where")
        assert text != before
        rows = [json.loads(line) for line in text.split("\n") if line]
        assert drift.compare(agent, folder.name, rows) == [], fixture.name_of(folder)


def test_text_counts_and_order_are_no_drift():
    rows = fixture.read_rows(ALLOW)
    for message in messages(rows, "result"):
        message["result"] = "Something else."
    first, second = [at for at, row in enumerate(rows) if messages([row], "command_lifecycle")][:2]
    rows[first], rows[second] = rows[second], rows[first]
    rows.insert(first, copy.deepcopy(rows[first]))
    assert drift.compare("claude", "allow", rows) == []


def test_an_unchanged_cli_gives_a_quiet_report(reported):
    drifted, report = reported(fixture.read_rows(ALLOW))
    assert not drifted, report
    assert "0 of 1 scenarios differ" in report


def test_a_changed_wire_shape_trips_the_report(reported, tmp_path):
    rows = fixture.read_rows(ALLOW)
    (result,) = messages(rows, "result")
    result["turns"] = {"count": result.pop("num_turns")}
    result["duration_ms"] = "soon"
    for message in messages(rows, "command_lifecycle"):
        message["type"] = "command_phase"
    drifted, report = reported(rows)
    assert drifted
    assert {line.strip() for line in report.splitlines()} >= {
        "unknown to the adapter: command_phase",
        "new: message <command_phase>",
        "gone: message <command_lifecycle>",
        "new: message <result/success>.turns",
        "gone: message <result/success>.num_turns",
        "changed: message <result/success>.duration_ms was number, is string",
    }
    assert ".turns.count" not in report
    assert messages(fixture.read_rows(tmp_path / "claude/9.9/allow"), "command_phase")


def test_a_scenario_that_no_longer_finishes_trips_the_report(reported, tmp_path):
    rows = fixture.read_rows(ALLOW)
    drifted, report = reported([*rows[: len(rows) // 2], {"exit": 1}])
    assert drifted
    assert "does not finish: AssertionError: The agent left" in report
    assert "The last rows" in (tmp_path / "claude/9.9/allow/failure.txt").read_text()


def test_a_changed_reply_is_named_by_its_request():
    rows = fixture.read_rows(fixture.folders("codex")[0])
    old = shapes.of("codex", rows)
    next(row["out"] for row in rows if "out" in row)["result"]["motto"] = "hi"
    changes = shapes.differences(old, shapes.of("codex", rows))
    assert changes == ["new: message <reply to initialize>.result.motto"]


def test_only_a_message_known_to_be_racy_may_come_and_go():
    rows = fixture.read_rows(fixture.folders("codex")[0].with_name("allow"))
    racy = {"method": "item/commandExecution/outputDelta", "params": {"delta": "x"}}
    assert drift.compare("codex", "allow", [*rows, {"out": racy}]) == []
    other = racy | {"method": "item/novel"}
    assert "new: message <item/novel>" in drift.compare("codex", "allow", [*rows, {"out": other}])


def test_a_mistyped_scenario_is_an_error_and_not_a_quiet_report(capsys):
    with pytest.raises(SystemExit, match="2"):
        drift.main(["--agent", "gemini", "--scenario", "alow"])
    assert "no scenario alow; choose from" in capsys.readouterr().err


def test_the_live_checks_allow_one_file_find_the_unknown_and_keep_to_the_cap(tmp_path):
    budget = live.Budget(1000)
    with fake_stage("claude", tmp_path) as stage:
        agent = stage.ready()
        live.turn(agent, budget, "WRITE: a one\nWRITE: b two\nRUN: touch c", may_write="a")
        assert [path.name for path in Path(stage.worktree).glob("?")] == ["a"]
        assert live.findings("claude", stage)[0] == []
        live.turn(agent, budget, 'EMIT: {"type": "novel"}')
        assert live.findings("claude", stage)[0] == ["unknown to the adapter: novel"]
        for prompt in ("SAY: more\n" * 10, "SAY: never sent"):
            with pytest.raises(live.OverBudgetError, match="NUCLEIC_LIVE_TOKENS"):
                live.turn(agent, budget, prompt)
        assert "never sent" not in json.dumps(agent.rows)
