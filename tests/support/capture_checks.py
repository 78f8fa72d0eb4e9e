"""What every exported capture must be good for."""

from pathlib import Path

from nucleic.fake_clis.replay import PLACEHOLDER_ROOT
from tests.adapters import test_fixtures as golden
from tests.recording import fixture
from tests.recording.driver import Stage
from tests.support.stand_in_agents import stand_in

PLANTED = "zqplanted"
SCRIPT = f"Mind {PLANTED}.\nRUN: echo {PLANTED}out | tee {PLANTED}.txt\nSTREAM: 3 1"


def text_under(folder):
    return "".join(f"{path.name}{path.read_text()}" for path in Path(folder).rglob("*.*json"))


def check_golden(folder):
    golden.test_a_recording_gives_its_normalized_reports(folder)
    golden.test_a_recording_gets_its_recorded_replies(folder)
    golden.test_nothing_in_a_recording_is_unknown(folder)
    golden.test_an_agent_is_ready_once_and_each_turn_ends_once(folder)
    golden.test_a_recording_holds_no_real_path_or_id(folder)


def check_export(exported, nucleic):
    """It holds no content, passes the golden tests, and a stand-in replays it to the end."""
    folder, agent = Path(exported.path), exported.agent
    assert (exported.faithful, exported.warnings) == (True, ())
    text = text_under(folder)
    assert PLACEHOLDER_ROOT in text and PLANTED not in text and nucleic.root.name not in text
    check_golden(folder)
    golden.test_a_recording_gives_the_same_output_byte_by_byte(folder)

    rows = fixture.read_rows(folder)
    env = nucleic.env | {"NUCLEIC_FAKE_FIXTURE": str(folder)}
    program, root = (str(stand_in(agent)),), nucleic.root / folder.name
    with Stage(fixture.adapter_class(agent), program, env, root) as stage:
        launch = rows[0]["launch"]
        driver = stage.launch(resume_id=launch["resume_id"], usage_cursor=launch["usage_cursor"])
        driver.follow(rows)
        assert driver.finish() == 0, driver.stderr()
    assert list(map(type, driver.reports)) == list(map(type, fixture.play(agent, rows).reports))
    return [fixture.described(report) for report in driver.reports]


def check_a_captured_turn(nucleic, session):
    """For a session that was given SCRIPT."""
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    assert f"{PLANTED}out" in text_under(nucleic.folder(session) / "capture")
    [exported] = nucleic.client.export_capture(session.id, nucleic.root / "exported")
    kinds = {each.get("kind") or each["report"] for each in check_export(exported, nucleic)}
    assert {"Asked", "tool_finished", "text_delta", "turn_finished"} <= kinds
    return exported
