import re
from pathlib import Path

import pytest

CTRL_C, CTRL_D, CTRL_U = "\x03", "\x04", "\x15"
ASKS = "Allow? [y/n]"


def decisions(nucleic, session):
    return [row["decision"] for row in nucleic.events(session, "approval_resolved")]


def test_run_follows_the_turn_and_asks_in_place(nucleic, terminal):
    script = "SAY: a **bold** plan\nRUN: touch yes\nRUN: touch no\nASK: Which? | red | blue"
    screen = terminal("run", script, "--name", "job")
    screen.see("from trunk", "\na bold plan", "│ $ touch yes", ASKS)
    screen.type("y\r")
    screen.see("│ $ touch no", ASKS)
    screen.type("n not that\r")
    screen.see_last("Answer:")
    screen.type("2\r")

    assert screen.exit_code() == 0
    screen.see("You chose: blue", "job is idle · tokens ")
    worktree = Path(nucleic.client.session("job").worktree)
    assert ((worktree / "yes").exists(), (worktree / "no").exists()) == (True, False)
    assert nucleic.acts("decision")[1]["message"] == "not that"


def test_a_run_that_changed_files_says_how_to_review_and_land_them(terminal):
    screen = terminal("run", "WRITE: a.txt one", "--name", "job", "--approve", "edits")
    assert screen.exit_code() == 0
    screen.see("nucleic diff job", "nucleic merge job")


def test_a_reply_shows_as_it_streams_and_ctrl_c_only_detaches(nucleic, terminal):
    screen = terminal("run", "STREAM: 5000 50", "--name", "job")
    screen.see("w0 w1 w2", "Working")
    screen.type(CTRL_C)

    assert screen.exit_code() == 130
    screen.see("nucleic attach job")
    assert screen.is_line_buffered
    assert nucleic.client.session("job").status == "running"


@pytest.mark.long
def test_keys_typed_before_a_request_is_shown_never_answer_it(nucleic, terminal):
    session = nucleic.run("RUN: touch one\nALSO: RUN: touch two")
    nucleic.until(session, lambda now: now.pending_approvals == 2)
    screen = terminal("attach", session.id, typed_ahead="y\r")
    screen.see("│ $ touch one", ASKS)
    screen.type("n\ry\r")  # The second line is typed before the second request shows.
    screen.see("│ $ touch two", ASKS)
    screen.type("n\r")

    nucleic.settle(nucleic.until(session, lambda now: not now.pending_approvals))
    assert decisions(nucleic, session) == ["deny", "deny"]
    assert len(nucleic.events(session, "prompt_queued")) == 1


@pytest.mark.long
def test_a_request_answered_elsewhere_is_withdrawn_with_what_was_typed_for_it(nucleic, terminal):
    session = nucleic.run("RUN: touch one\nRUN: touch two")
    screen = terminal("attach", session.id)
    screen.see("│ $ touch one", ASKS)
    screen.type("y")
    screen.see_last(f"{ASKS} y")
    nucleic.client.deny(nucleic.approval(session).id)
    screen.see("denied by", "│ $ touch two")
    screen.see_last(ASKS)
    screen.type("\rn\r")

    screen.see_last("›")
    nucleic.until_event(session, "turn_finished")
    assert decisions(nucleic, session) == ["deny", "deny"]
    assert ASKS not in screen.text


@pytest.mark.long
def test_a_half_written_follow_up_keeps_the_keyboard(nucleic, terminal):
    gate = nucleic.gate()
    session = nucleic.run(f"HOLD: {gate}\nRUN: touch one")
    screen = terminal("attach", session.id)
    screen.see_last("›")
    screen.type("SAY: read")
    screen.see_last("› SAY: read")
    gate.touch()
    screen.see("A request is waiting")
    screen.type("y\r")
    screen.see("│ $ touch one", ASKS)

    assert nucleic.until_event(session, "prompt_queued", 2)["text"] == "SAY: ready"
    assert decisions(nucleic, session) == []


@pytest.mark.long
def test_attach_shows_history_takes_follow_ups_and_gives_back_a_refused_one(nucleic, terminal):
    session = nucleic.settle(nucleic.run("SAY: earlier", name="long-name"))
    screen = terminal("attach", "long", env={"NO_COLOR": "1"})
    screen.see("\nearlier\n", "Idle")
    screen.type("/help\r")
    screen.see("/history")
    screen.type("SAY: 日本語\r")
    screen.see("\n日本語\n")
    nucleic.client.kill(session.id)
    screen.type("one more\r")
    screen.see("is stopped", "fix: nucleic resume long-name")
    screen.see_last("› one more")
    screen.type(CTRL_U + CTRL_D)

    assert screen.exit_code() == 0
    assert set(re.findall(rb"\x1b\[([0-9;]*)m", screen.raw)) <= {b"0"}


@pytest.mark.long
def test_slash_commands_attach_withdraw_rewind_and_hand_over(nucleic, terminal):
    (picture := nucleic.root / "my shot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(2040))
    release = nucleic.root / "release"
    session = nucleic.run(f"WRITE: made.txt yes\nHOLD: {release}", approve="edits")
    screen = terminal("attach", session.id)
    screen.see("Turn 1")
    screen.type("SAY: never\r/unsend\r")
    screen.see("Withdrew 1 queued prompt.")
    release.touch()
    nucleic.settle(session)

    screen.type("/attach missing.png\r")
    screen.see("missing.png cannot be attached")
    screen.see_last("› /attach missing.png")
    dragged = str(picture).replace(" ", "\\ ")
    screen.type(f"{CTRL_U}/attach {dragged} \r")
    screen.see("+ my shot.png (2 KiB)", "1 attached")
    screen.type("SAY: with it\rSAY: without\r")
    screen.see("Turn 3", "\nwithout\n")
    nucleic.settle(session)
    sent = nucleic.events(session, "prompt_queued")[-2:]
    assert [[file["name"] for file in each["attachments"]] for each in sent] == [
        ["my shot.png"],
        [],
    ]

    screen.type("/diff 1\r/rewind 0\r/fork 1\r/handoff codex\r/rewind soon\r")
    screen.see("made.txt  +1 -0", "put back to turn 0", "codex takes over from", "/rewind TURN, or")
    [fork] = [each for each in nucleic.client.sessions() if each.parent == session.id]
    assert (fork.turns, nucleic.show(session).lines_added) == (1, 0)


def test_what_is_typed_in_an_ascii_locale_arrives_whole(nucleic, terminal):
    session = nucleic.run("SAY: hi")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    screen = terminal("attach", session.id, env=env)
    screen.see_last(">")
    screen.type("é\r")
    assert nucleic.until_event(session, "prompt_queued", 2)["text"] == "é"


def test_logs_follow_shows_a_reply_while_it_streams_and_only_once(nucleic, terminal):
    session = nucleic.run("STREAM: 5000 50")
    screen = terminal("logs", "-f", session.id, columns=30)
    screen.see("w0 w1", "w12")
    nucleic.client.interrupt(session.id)
    screen.see("interrupted")
    assert screen.text.count("w0 w1") == 1
