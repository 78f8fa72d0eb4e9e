"""Captures of all three protocols, through real workers."""

import json

import pytest

from nucleic.api import Session
from tests.recording import fixture
from tests.support.capture_checks import SCRIPT, check_a_captured_turn, text_under
from tests.support.stand_in_agents import stand_in

ACP = f'[agents.mine]\nprotocol = "acp"\ncommand = ["{stand_in("acp")}"]\n'


@pytest.mark.long
def test_each_way_to_turn_capture_on_gives_a_fixture_with_no_content(nucleic):
    nucleic.configure(ACP)
    flagged = Session.from_dict(nucleic.json("run", SCRIPT, "--agent=claude", "--capture", "-d"))
    later = nucleic.run("hello", agent="codex")
    exported = check_a_captured_turn(nucleic, flagged)
    assert [each["rows"] for each in nucleic.json("capture", flagged.id, "export")] == [
        exported.rows
    ]

    before, captures = nucleic.settle(later), nucleic.folder(later) / "capture"
    assert not captures.exists()
    nucleic.cli("capture", later.id, "on")
    nucleic.client.send(later.id, SCRIPT)
    check_a_captured_turn(nucleic, later)
    now = nucleic.show(later)
    assert now.agent_pid != before.agent_pid
    assert (now.native_id, now.restarts) == (before.native_id, 0)

    assert [path for path in (captures, *captures.rglob("*")) if path.stat().st_mode & 0o077] == []
    reports = fixture.play("codex", fixture.read_rows(captures / "1")).reports
    stored = json.loads((captures / "1" / "normalized.json").read_bytes())
    assert stored == list(map(fixture.described, reports))

    nucleic.configure(f"capture = true\n{ACP}")
    nucleic.client.set_capture(later.id, False)
    nucleic.ask(later, "SAY: off the record")
    assert "off the record" not in text_under(captures)
    check_a_captured_turn(nucleic, nucleic.run(SCRIPT, agent="mine"))
