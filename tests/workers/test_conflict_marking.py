"""Conflict marks are updated in the background, and still end up right."""

import shutil
from pathlib import Path

import pytest

from tests.support.waiting import until


class MergeGate:
    """Makes each trial merge wait for as long as the file `closed` exists."""

    def __init__(self, nucleic):
        self.closed, self.reached = nucleic.gate(), nucleic.gate()
        git = Path(nucleic.env["PATH"], "git")
        real_git = git.resolve()
        git.unlink()
        git.write_text(
            "#!/bin/sh\n"
            f'case "$*" in *merge-tree*) while test -e {self.closed}; do\n'
            f"  : > {self.reached}; {shutil.which('sleep')} 0.02\n"
            "done;; esac\n"
            f'exec {real_git} "$@"\n'
        )
        git.chmod(0o755)


@pytest.fixture
def gate(nucleic):
    gate = MergeGate(nucleic)
    yield gate
    gate.closed.unlink(missing_ok=True)


def conflicting_session(nucleic, gate):
    """A session whose turn has ended, and whose trial merges are held at the gate."""
    one = nucleic.settle(nucleic.run("WRITE: shared one", name="one", approve="edits"))
    nucleic.until_marked(one)
    gate.closed.touch()
    two = nucleic.settle(nucleic.run("WRITE: shared two", name="two", approve="edits"))
    until(gate.reached.exists, "a trial merge")
    assert two.conflicts == []
    return two


def marks(nucleic):
    return {session.name: session.conflicts for session in nucleic.client.sessions()}


def test_later_turns_do_not_wait_for_trial_merges_and_the_newest_work_is_marked(nucleic, gate):
    two = conflicting_session(nucleic, gate)
    nucleic.ask(two, "WRITE: shared one")
    gate.closed.unlink()
    nucleic.until_marked(two)
    assert marks(nucleic) == {"one": [], "two": []}
    nucleic.ask(two, "WRITE: shared two")
    nucleic.until_marked(two)
    assert marks(nucleic) == {"one": ["two"], "two": ["one"]}


def test_a_worker_finishes_the_marks_before_it_sleeps(nucleic, gate):
    nucleic.configure("sleep_after_s = 0")
    two = conflicting_session(nucleic, gate)
    nucleic.until_event(two, "agent_exited")
    gate.closed.unlink()
    nucleic.until_event(two, "worker_left")
    assert marks(nucleic) == {"one": ["two"], "two": ["one"]}


def test_the_successor_of_a_dead_worker_finishes_the_marks(nucleic, gate):
    two = conflicting_session(nucleic, gate)
    nucleic.signal(two.worker_pid)
    gate.closed.unlink()
    nucleic.until_marked(two)
    assert marks(nucleic) == {"one": ["two"], "two": ["one"]}
    assert len(nucleic.events(two, "checkpoint")) == 2
