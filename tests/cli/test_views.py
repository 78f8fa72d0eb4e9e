import pytest

from nucleic.api import Session, TaskAttempt, Workflow, WorkflowTask
from nucleic.cli.views import labels, sessions, workflows
from nucleic.cli.views.requests import request_card
from nucleic.cli.views.widths import columns
from tests.cli.screens import Terminal, approval, pipe, without_colour

SESSIONS = [
    Session(id="a", name="日本語のテストを直す" * 3, status="waiting", agent="claude", repo="/a"),
    Session(
        id="b",
        name="plain",
        status="idle",
        agent="codex",
        repo="/b",
        group="g",
        tokens_in=12_000,
        cost_usd=1.5,
        last_message="\x1b[2Jdone 🎉\n" * 50,
    ),
]


@pytest.mark.parametrize("width", [20, 40, 60, 80, 120, 250])
def test_the_listing_fits_the_terminal_and_its_columns_line_up(width):
    rows = without_colour(sessions.listing(Terminal(width, colour=True), SESSIONS)).split("\n")
    assert len(rows) == 3
    assert max(map(columns, rows)) <= width
    words = ("STATUS", "waiting", "idle")
    assert len({columns(row[: row.index(w)]) for row, w in zip(rows, words, strict=True)}) == 1


def test_a_piped_listing_has_whole_names_and_no_escapes():
    shown = sessions.listing(pipe(), SESSIONS)
    assert SESSIONS[0].name in shown
    assert "12.0k  $1.50  done" in shown
    assert "\x1b" not in shown


def test_wide_characters_take_two_columns_and_combining_marks_none():
    assert [columns(text) for text in ("ab", "日本", "e\u0301", "🎉")] == [2, 4, 1, 2]


def test_an_unknown_stage_shows_its_own_name():
    def activity(stage):
        return labels.activity(Session(id="a", name="a", status="starting", stage=stage))

    assert activity("worktree") == "Making the worktree"
    assert activity("warming_up") == "warming_up"


def test_a_request_shows_its_whole_command_however_long():
    command = "echo " + "x" * 5000 + "; rm -rf END"
    rows = request_card(Terminal(40), approval(command=command)).split("\n")[1:-1]
    assert "".join(row.removeprefix("│ ") for row in rows) == f"$ {command}"
    assert max(map(columns, rows)) <= 40


def test_a_request_spells_out_what_would_be_hidden():
    card = request_card(pipe(), approval(command="ls\r\x1b[2Krm\u200b\u202e\nAllow? [y/n]"))
    assert card.split("\n")[1:3] == [r"│ $ ls\r\x1b[2Krm\u200b\u202e", "│ Allow? [y/n]"]


def test_a_request_shows_its_diff_or_else_its_input():
    assert "│ -old\n│ +new\n" in request_card(pipe(), approval(diff="-old\n+new\n"))
    assert '"table": "users"' in request_card(pipe(), approval(input={"table": "users"}))


def test_work_that_nothing_judged_is_not_said_to_have_passed():
    attempt = TaskAttempt(session="a", name="a", agent="x", outcome="passed", rounds=1, reason=None)
    task = WorkflowTask(
        name="t", status="passed", sessions=["a"], rounds=1, reason=None, attempts=[attempt]
    )
    common = {"id": "w", "name": "w", "status": "passed", "branch": None, "cost_usd": None}
    tally = workflows.tally(Workflow(**common, tasks=[task], kind="best_of"))
    assert tally == "best-of, 1 of 1 finished, with no check or review"


def test_a_loop_that_changed_nothing_says_so():
    idle = Session(id="a", name="a", status="idle", rounds=1, lines_added=0, lines_removed=0)
    assert sessions.loop_outcome(idle).endswith("It changed no lines, and nothing has landed.")
