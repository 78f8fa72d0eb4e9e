"""Long output and long lists are cut short, and the command that is named shows the rest."""

import contextlib
import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.files import write
from tests.support.remote import Laptop, listening
from tests.support.repositories import commit_files
from tests.support.terminal import Terminal

LINES = 500_000
EVERY_LINE = "".join(f"{number}\n" for number in range(1, LINES + 1))


def configure(nucleic, **commands):
    keys = "".join(f"{key} = '{value}'\n" for key, value in commands.items())
    nucleic.configure(f'[repos."{nucleic.repo}"]\n{keys}')


def named_command(text):
    return shlex.split(re.search(r"with: nucleic (.*(--output [\w-]+|--all-files))", text)[1])


def changed(nucleic, files):
    session = nucleic.settle(nucleic.run("SAY: done", name="task"))
    write(Path(session.worktree), files)
    return session


def on_terminal(nucleic, *args):
    return contextlib.closing(Terminal(nucleic.argv(*args), nucleic.env, nucleic.repo))


@pytest.mark.long
def test_a_long_set_up_is_cut_in_run_and_logs(nucleic):
    gate = nucleic.gate()
    configure(
        nucleic, setup=f"seq 1000; until test -e {gate}; do sleep 0.05; done; seq 1001 {LINES}"
    )
    with on_terminal(nucleic, "run", "SAY: ready", "--name", "task") as terminal:
        terminal.see("  1000", "nucleic logs task --output setup")
        gate.touch()
        assert terminal.exit_code() == 0
        assert f"  {LINES}\n" in terminal.text and "  1\n" in terminal.text
    for command in ("logs", "replay"):
        shown = nucleic.cli(command, "task").stdout
        assert len(shown.splitlines()) < 50 and f"  {LINES}\n" in shown
        assert nucleic.cli(*named_command(shown)).stdout == EVERY_LINE
    rows = map(json.loads, nucleic.cli("logs", "task", "--json").stdout.splitlines())
    stored = "".join(row["text"] for row in rows if row["kind"] == "script_output")
    assert stored.startswith(EVERY_LINE[:1_000_000])

    file = nucleic.folder(nucleic.client.session("task")) / "output-setup.log"
    assert file.stat().st_mode & 0o077 == 0
    file.unlink()  # As with a session from an earlier release.
    assert nucleic.cli("logs", "task", "--output", "setup").stdout == stored


@pytest.mark.long
def test_a_long_check_is_cut_for_the_user_and_the_agent(nucleic):
    configure(nucleic, check=f"seq {LINES}; exit 1")
    session = changed(nucleic, {"new": "1"})
    assert len(nucleic.json("merge", "task", code=5)[0]["output"]) > 16_000
    told = nucleic.cli("merge", "task", "--fix", code=5).stderr
    nucleic.settle(session)
    for text in (told, nucleic.prompts_received(session)[-1]):
        assert len(text.splitlines()) < 100 and f" {LINES}\n" in text
        assert nucleic.cli(*named_command(text)).stdout == EVERY_LINE


@pytest.mark.long
def test_long_lists_of_conflicts_are_cut(nucleic):
    names = [f"f{number:03}" for number in range(150)]
    session = changed(nucleic, dict.fromkeys(names, "mine"))
    commit_files(nucleic.repo, dict.fromkeys(names, "theirs"))
    for shown in (nucleic.cli("conflicts").stdout, nucleic.cli("merge", "task", code=5).stderr):
        assert names[0] in shown and names[-1] not in shown and "130 more" in shown
        whole = nucleic.cli(*named_command(shown), code=None)
        assert re.findall(r"^  (f\d+)$", whole.stdout + whole.stderr, re.M) == names
    assert nucleic.json("conflicts")[0]["files"] == names
    nucleic.cli("merge", "task", "--fix", code=5)
    nucleic.settle(session)
    assert "So do 50 more" in nucleic.prompts_received(session)[-1]


def test_a_merge_with_no_check_says_so_and_a_dry_run_shows_the_message(nucleic):
    changed(nucleic, {"new": "1"})
    rehearsed, landed = (nucleic.cli("merge", "task", *flag) for flag in (["--dry-run"], []))
    for done in (rehearsed, landed):
        assert "no check is set, so nothing was run" in done.stdout
        assert 'check = "make test"' in done.stderr
    assert "│ SAY: done" in rehearsed.stdout


def test_a_terminal_shows_notices_and_progress_while_the_work_goes_on(nucleic):
    gate = nucleic.gate()
    waits = f"until test -e {gate}; do sleep 0.05; done"
    configure(nucleic, check=waits)
    changed(nucleic, {"new": "1"})
    with on_terminal(nucleic, "merge", "task") as terminal:
        terminal.see("running check on the merged result", "Merging (")
        gate.touch()
        assert terminal.exit_code() == 0
        assert terminal.text.split("\n")[-1].startswith("✓ task landed")
        assert "check passed" in terminal.text and "Merging (" not in terminal.text

    gate.unlink()
    configure(nucleic, teardown=waits)
    nucleic.settle(nucleic.run("SAY: done", name="other"))
    with on_terminal(nucleic, "rm", "other") as terminal:
        terminal.see("Removing (")
        gate.touch()
        said = "Removed other.\nTo undo a removal: nucleic restore other"
        assert (terminal.exit_code(), terminal.text) == (0, said)


@pytest.mark.long
def test_text_output_and_proposals_pass_through_a_host(unstarted, closing):
    listening(unstarted, f"[repos.\"{unstarted.repo}\"]\nsetup = 'seq {LINES}'")
    laptop = Laptop(unstarted, closing)
    remote, work = laptop.pair(), ("--host", "work")
    laptop.cli(*work, "run", "- fix the tests", "--repo", unstarted.repo)
    assert unstarted.prompts_received(remote.session("fix-tests")) == ["- fix the tests"]
    assert remote.propose_merge("fix-tests").message == "fix the tests"
    assert (
        laptop.cli(*named_command(laptop.cli(*work, "logs", "fix-tests").stdout)).stdout
        == EVERY_LINE
    )
