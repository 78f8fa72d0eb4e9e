"""`workflow`, `best-of`, `compare` and the flags of `run` that judge work."""

import io
import json
import signal
from pathlib import Path

import pytest

from nucleic.api import Session
from nucleic.cli.main import run
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import sessions
from nucleic.core.workflows import prompts, reviews
from tests.support.background import in_background
from tests.support.repositories import git
from tests.support.waiting import PATIENCE_S, until
from tests.support.workflows import APPROVE, toml_of, with_scripts


def logs_of_workflows(nucleic):
    return list((nucleic.home / "workflows").glob("*.ndjson"))


@pytest.mark.long
def test_a_workflow_is_followed_reported_resumed_and_removed(nucleic, terminal, command):
    file = nucleic.root / "day.toml"
    tasks = {
        "api": {"prompt": "WRITE: tests/test_b.py b", "after": ["schema"]},
        "schema": {"prompt": "WRITE: a.txt a\nREPLY: Made the table.", "approve": "ask"},
        "bad": {"prompt": "WRITE: c.txt c", "check": "false", "rounds": 1},
        "docs": {"prompt": "WRITE: d.txt d", "after": ["bad"]},
    }
    file.write_text(toml_of(tasks))
    screen = terminal("workflow", "start", "../" + file.name, columns=120)
    screen.see("? schema", "schema asks:", "answer with: nucleic approve", "✗ bad")
    screen.type("\x03")
    assert screen.exit_code() == 130 and "Detached; nothing was stopped" in screen.text
    assert "TASK" not in screen.text
    code, report, _ = command("workflow", "wait", "day")
    (request,) = nucleic.client.approvals()
    assert code == 3 and f"nucleic approve {request.id}" in report
    assert command("workflow", "rm", "day")[0] == 5

    nucleic.client.approve(request.id)
    code, report, _ = command("workflow", "wait", "day", "--until", "done")
    assert code == 4 and "2 of 4 landed, 1 failed, 1 skipped" in report
    assert report.index("✓ schema") < report.index("✓ api")
    for text in (
        "Made the table.",
        "nucleic logs day-bad",
        "docs: It needs bad, which failed.",
        "api: tests/test_b.py (added)",
        "schema, which has no reviewer either",
        "git merge workflow/day",
        git(nucleic.repo, "rev-parse", "workflow/day")[:10],
    ):
        assert text in report
    assert "task bad" in command("show", "day-bad")[1]
    diff = json.loads(command("workflow", "diff", "day", "--json")[1])
    assert [each["path"] for each in diff["files"]] == ["a.txt", "tests/test_b.py"]
    assert "nucleic workflow rm" in command("rm", "day-schema", "--purge")[2]
    assert "+a\n" in command("workflow", "diff", "day", "a.txt")[1]

    tasks["bad"]["check"] = "true"
    file.write_text(toml_of(tasks))
    assert command("workflow", "resume", "day")[0] == 0
    assert command("workflow", "wait", "day")[0] == 0
    assert "4 of 4 landed" in command("workflow", "ls")[1]
    assert "workflow/day is kept" in command("workflow", "rm", "day")[1]
    assert git(nucleic.repo, "show", "workflow/day:d.txt") == "d"
    assert not logs_of_workflows(nucleic)


@pytest.mark.long
def test_best_of_ranks_and_its_sessions_outlive_it(nucleic, command):
    with_scripts(nucleic, {reviews.OPENING: APPROVE})
    flags = ("--name", "try", "--check", "test -e a.txt", "--review", "codex", "--approve", "auto")
    script = "RUN: case $PWD in *claude) seq 3;; *) seq 1;; esac > a.txt"
    (nucleic.repo / "draft").touch()
    done = nucleic.cli("best-of", script, "--agent", "claude", "--agent", "codex", *flags)
    (nucleic.repo / "draft").unlink()
    shown, told = done.stdout, done.stderr
    assert "2 of 2 passed" in shown and told.count("uncommitted changes are left out") == 1
    assert "2. try-claude: It changes 3 lines, and try-codex only 1." in shown
    assert "nucleic merge try-codex" in told and "nucleic rm try-claude" in told

    best, other = nucleic.client.compare(group="try")
    assert (best.verdict, best.review, other.lines_added) == ("passed", "approved", 3)
    codex, claude = (nucleic.client.session(each.session) for each in (best, other))
    Path(codex.worktree, "a.txt").write_text("by hand\n")
    nucleic.client.remove(claude.id, force=True)
    rows = json.loads(command("compare", "try-codex", claude.id, "--json")[1])
    found = [(row["name"], row["verdict"], row["lines_added"]) for row in rows]
    assert found == [("try-claude", "passed", 3), ("try-codex", None, 1)]
    assert command("compare")[0] == 2
    assert "No session is in" in command("compare", "--group", "x")[2]

    assert "nucleic rm try-codex" in command("workflow", "rm", "try")[2]
    nucleic.client.send(codex.id, "WRITE: a.txt more")
    done = nucleic.settle(codex)  # It is no longer checked, and waits for no verdict.
    assert (done.turns, done.verdict, done.workflow_name) == (2, None, None)


@pytest.mark.long
def test_run_follows_the_loop_and_a_purge_leaves_nothing_of_it(nucleic, terminal, command):
    with_scripts(nucleic, {reviews.OPENING: APPROVE, prompts.FEEDBACK_OPENING: "WRITE: a.txt good"})
    gate, auto = nucleic.gate(), ("--approve", "auto")
    loop = ("--check", "grep -q good a.txt", "--review", "claude", "--land", *auto)
    screen = terminal("run", f"HOLD: {gate}\nWRITE: a.txt swordfish", "--name", "one", *loop)
    nucleic.until_holding(gate)
    after = ("--after", "one", "--check", "test ! -e a.txt", "--rounds", "1", *auto)
    words = ("run", "WRITE: b.txt b\nREPLY: All is well.", "--name", "two", *after)
    with in_background(nucleic, *words) as piped:
        until(lambda: "Waits for one to land" in command("ls")[1], "two to be queued")
        gate.touch()
        reply, told = piped.communicate(timeout=PATIENCE_S)
    assert (piped.returncode, reply) == (4, "All is well.\n") and "two is failed" in told
    assert screen.exit_code() == 0
    for text in ("✗ The check failed", "Round 2: Landing", "claude, approved it", "2 rounds"):
        assert text in screen.text

    (row,) = nucleic.client.compare("one")
    assert row.lines_added == 1 and row.cost_usd > nucleic.client.session("one").cost_usd
    until(lambda: not any((nucleic.home / "workflows" / "awake").iterdir()), "the engine to rest")
    assert command("rm", "one", "--purge")[0] == 0
    kept = [*logs_of_workflows(nucleic), *(nucleic.home / "sessions").rglob("*.ndjson")]
    assert len(logs_of_workflows(nucleic)) == 1  # That of the other session.
    assert not [path for path in kept if b"swordfish" in path.read_bytes()]


@pytest.mark.long
def test_a_draft_is_corrected_names_its_rights_and_leaves_no_agent(nucleic):
    text, reply = toml_of({"a": "Do it."}, into="trunk", check="make test"), nucleic.root / "reply"
    reply.write_text(f"Here it is.\n```toml\n{text}```\n")
    first = "WRITE: a.txt x\nREPLY: [[task]]"
    with_scripts(nucleic, {"Draft a workflow": first, "Correct your": f"REPLY_OF: cat {reply}"})
    told = nucleic.cli("workflow", "draft", "a goal", "--output", "day.toml").stderr
    assert (nucleic.repo / "day.toml").read_text() == text
    for warning in ("sandbox = false for a", "straight on 'trunk'", "as a check: make test"):
        assert warning in told
    (drafter,) = nucleic.client.sessions(archived=True)
    assert (drafter.status, drafter.turns, drafter.refused_calls) == ("archived", 2, 1)
    nucleic.cli("workflow", "draft", "a goal", "--output", "day.toml", code=5)

    reply.write_text(toml_of({"a": "Do it."}, review="nobody"))
    told = nucleic.cli("workflow", "draft", "a goal", code=1).stderr
    assert "no usable file in 3 tries" in told and "'nobody'" in told

    with_scripts(nucleic, {"Draft a workflow": f"HOLD: {(gate := nucleic.gate())}"})
    with in_background(nucleic, "workflow", "draft", "a goal") as draft:
        nucleic.until_holding(gate)
        draft.send_signal(signal.SIGINT)
        assert "no agent is at work" in draft.communicate(timeout=PATIENCE_S)[1]
    assert nucleic.client.sessions() == [] and nucleic.client.workflows() == []


def test_an_untidy_file_is_read_as_a_clean_one_or_refused_with_the_cause(
    unstarted, monkeypatch, capsys
):
    for name, value in unstarted.env.items():
        monkeypatch.setenv(name, value)
    file, text = unstarted.root / "night.toml", toml_of({"a": "Do it."}, name=None)

    def check(argument=str(file)):
        run(["workflow", "check", argument, "--repo", str(unstarted.repo)])
        return "".join(capsys.readouterr())

    assert "there is no such file" in check()
    for data, said in (
        (text.replace("\n", "\r\n").encode("utf-16"), "night can start"),
        (text.encode("utf-8-sig"), "night can start"),
        (b" \n", "it is empty"),
        (text.replace('"a"', "“a”").encode(), "curly quotes"),
        (f"# Café\n{text}".encode("cp1252"), "not valid UTF-8"),
    ):
        file.write_bytes(data)
        assert said in check()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"nmae = 1")))
    said = check("-")
    assert "the workflow from stdin: 'nmae' is not a known key" in said and "EDITOR" not in said


def test_children_are_listed_under_their_parents_and_forks_are_not():
    def session(name, parent=None, is_child=True):
        return Session(id=name, name=name, status="idle", parent=parent, is_child=is_child)

    found = [session("c", "b"), session("fork", "a", False), session("a"), session("b", "a")]
    rows = sessions.listing(Screen(io.StringIO()), [*found, session("orphan", "gone")])
    names = [row.removesuffix("idle").strip() for row in rows.splitlines()[1:]]
    assert names == ["a", "╰ b", "╰─ c", "fork", "orphan"]
