"""Ctrl-C never gives a traceback, and what the command then says is true."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import program
from tests.support.repositories import commit_files, git
from tests.support.stepping_git import SteppingGit
from tests.support.waiting import PATIENCE_S, until

# Runs the command as its installed script does, and sends it a real SIGINT at a chosen import after
# that of the entry point. Without a choice it prints how many imports there were.
AT_IMPORT = """
import os, signal, sys
moment, way, seen = int(sys.argv.pop(1)), sys.argv.pop(1), []
class Finalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def hook(event, args):
    if event == "import" and "nucleic.cli.main" in sys.modules:
        seen.append(args[0])
        if len(seen) == moment and way == "finalizer":
            Finalizer()
        elif len(seen) == moment:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if way == "plain":
                    raise
            else:
                return  # It is being held back.
            raise ImportError("as from an extension module")
sys.addaudithook(hook)
from nucleic.cli.main import main
try:
    main()
finally:
    if not moment:
        print(len(seen))
"""


def at_import(nucleic, moment, way, *args):
    argv = [sys.executable, "-P", "-c", AT_IMPORT, str(moment), way, *args]
    options = {"env": nucleic.env, "cwd": nucleic.repo, "timeout": PATIENCE_S}
    return subprocess.run(argv, capture_output=True, text=True, **options)


def interrupted(nucleic, is_time, *args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(nucleic.argv(*args), env=nucleic.env, cwd=nucleic.repo, **pipes) as child:
        try:
            until(is_time, "the moment for Ctrl-C")
            child.send_signal(signal.SIGINT)
            _, told = child.communicate(timeout=PATIENCE_S)
        finally:
            child.kill()
    assert child.returncode == 130 and "Traceback" not in told, told
    return told


def finished(nucleic, name):
    session = nucleic.settle(nucleic.run("SAY: done", name=name))
    Path(session.worktree, name).write_text("new")
    return session


@pytest.mark.parametrize(
    "way",
    ["plain", *(pytest.param(way, marks=pytest.mark.long) for way in ("masked", "finalizer"))],
)
def test_during_any_import_of_run(nucleic, way):
    nucleic.configure(f'[repos."{nucleic.repo}"]\nsetup = "sleep 1000"')  # So that it never ends.
    imports = int(at_import(nucleic, 0, way, "run", "-d", "SAY: hi").stdout.split()[-1])
    for moment in [1, 2, *range(10, imports, imports // 6)]:
        done = at_import(nucleic, moment, way, "run", "SAY: hi", "--name", f"at-{moment}")
        assert done.returncode == 130 and "Traceback" not in done.stderr, done.stderr
        if any(session.name == f"at-{moment}" for session in nucleic.client.sessions()):
            assert f"nucleic attach at-{moment}" in done.stderr
        else:
            assert "nothing was changed" in done.stderr or "No session was made" in done.stderr


@pytest.mark.parametrize("moment", [1, 60])
def test_with_json_it_is_one_error(unstarted, moment):
    done = at_import(unstarted, moment, "plain", "run", "hi", "--json")
    assert (done.returncode, json.loads(done.stderr)["error"]["code"]) == (130, "interrupted")


def test_run_names_the_session_whose_worktree_is_still_being_made(nucleic):
    began, gate = nucleic.gate(), nucleic.gate()
    hook = f"touch {began}; until test -e {gate}; do sleep 0.05; done"
    program(nucleic.repo / ".git/hooks/post-checkout", hook)
    told = interrupted(nucleic, began.exists, "run", "SAY: hi", "--name", "task")
    assert "Session task was made" in told and "nucleic attach task" in told
    gate.touch()
    nucleic.settle(nucleic.client.session("task"))


def test_merge_says_which_sessions_have_landed(nucleic):
    began = nucleic.gate()
    check = f"test ! -e two || {{ touch {began}; sleep 1000; }}"
    nucleic.configure(f'[repos."{nucleic.repo}"]\ncheck = "{check}"')
    finished(nucleic, "one"), finished(nucleic, "two")
    told = interrupted(nucleic, began.exists, "merge", "one", "two")
    tip = git(nucleic.repo, "rev-parse", "HEAD")
    assert f"one has landed on trunk as {tip[:10]}. two has not landed." in told
    nucleic.configure("")
    assert "two landed" in nucleic.cli("merge", "one", "two").stdout


@pytest.mark.long
@pytest.mark.parametrize(
    ("when", "verb", "said"),
    [
        ("before", "merge-tree", "has not landed"),
        ("after", "commit", "has not landed"),
        ("before", "merge", "is landing"),
        ("after", "merge", "is landing"),
    ],
)
def test_merge_at_each_step_of_git(unstarted, when, verb, said):
    stepping, session = SteppingGit(unstarted), finished(unstarted, "one")
    stepping.stop(when, 1, [verb])
    told = interrupted(unstarted, lambda: stepping.held, "merge", "one")
    stepping.release()
    assert f"one {said}" in told
    if said == "is landing":
        unstarted.until(session, lambda now: now.landed)
    assert (unstarted.repo / "one").exists() == (said == "is landing")
    unstarted.cli("merge", "one")
    assert (unstarted.repo / "one").exists()


def test_rm_says_how_to_finish(nucleic):
    began = nucleic.gate()
    teardown = f"test -e {began} || {{ touch {began}; sleep 1000; }}"
    nucleic.configure(f'[repos."{nucleic.repo}"]\nteardown = "{teardown}"')
    nucleic.settle(nucleic.run("SAY: done", name="one"))
    assert "run it again to finish" in interrupted(nucleic, began.exists, "rm", "one")
    assert nucleic.cli("rm", "one").stdout == "Removed one.\n"


def test_conflicts_does_not_wait_for_a_git_that_is_stuck(nucleic):
    began, session = nucleic.gate(), finished(nucleic, "one")
    nucleic.until_marked(session)
    Path(session.worktree, ".gitattributes").write_text("* filter=stuck\n")
    Path(session.worktree, "README.md").write_text("changed")
    commit_files(nucleic.repo, {"README.md": "also changed"})
    git(nucleic.repo, "config", "filter.stuck.clean", f"touch {began}; sleep 1000")
    interrupted(nucleic, began.exists, "conflicts")
