"""SIGKILL during a merge leaves the target untouched or landed, and everyone's files whole."""

import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from nucleic.store.home import Home
from nucleic.store.merge_queue import MergeQueue
from tests.support.harness import is_alive
from tests.support.repositories import commit_files, git
from tests.support.waiting import PATIENCE_S, until

EVERY_STEP = os.environ.get("CHAOS_MERGE") == "all"

# Kills the merge at the step with that number or those first words. The call itself goes on.
# Each call that changes something is a step, and so is the call after it.
GIT = """#!/bin/sh
read step changed < "$STEPS/calls"
case "$1 $2" in "worktree list") changes=0;;
    "read-tree "*|"commit "*|"worktree "*|"rebase "*|"update-ref "*|"merge "*|"write-tree "*)
        changes=1;;
    *) changes=0;;
esac
step=$((step + (changes | changed))); echo $step $changes > "$STEPS/calls"
case "$step $*" in "$KILL_AT "*|"$step $KILL_AT "*) kill -9 $MERGER;; esac
case "$*" in "$HOLD_AT "*) touch "$STEPS/holding"
    until test -e "$STEPS/go"; do sleep 0.02; done;; esac
exec {git} "$@"
"""
CHECK = "test -z $KILL_IN_CHECK || { echo $$ > $STEPS/check; kill -9 $MERGER; exec sleep 600; }"


class Stage:
    """One session that lands again and again, beside a user with work of every kind."""

    def __init__(self, nucleic, strategy="squash"):
        self.nucleic, self.repo, self.strategy = nucleic, nucleic.repo, strategy
        commit_files(self.repo, {".gitignore": ".env\n", "staged": "0", "unstaged": "0"})
        nucleic.configure(f"[repos.'{self.repo}']\ncheck = '{CHECK}'")
        self.session = nucleic.settle(nucleic.run("hello"))
        self.worktree = Path(self.session.worktree)
        (self.repo / "staged").write_text("staged")
        git(self.repo, "add", "staged")
        for name in ("staged", "unstaged", ".env", "untracked"):
            (self.repo / name).write_text(f"my {name}")
        self.users = self._users_work()
        self.steps = nucleic.root / "steps"
        self.steps.mkdir()
        (self.steps / "git").write_text(GIT.format(git=shutil.which("git")))
        (self.steps / "git").chmod(0o755)
        self.queue = MergeQueue(Home.at(nucleic.home), str(self.repo / ".git"))
        self.round = 0

    def start_merge(self, **env):
        self.round += 1
        self.before = git(self.repo, "rev-parse", "trunk")
        commit_files(self.worktree, {"committed": str(self.round)})
        (self.worktree / "loose").write_text(str(self.round))
        (self.steps / "calls").write_text("0 0\n")
        for name in ("holding", "go"):
            (self.steps / name).unlink(missing_ok=True)
        path = f"{self.steps}:{self.nucleic.env['PATH']}"
        ours = {"PATH": path, "STEPS": str(self.steps), "KILL_AT": "-", "HOLD_AT": "-"}
        argv = self.nucleic.argv("merge", self.session.id, "--strategy", self.strategy)
        return subprocess.Popen(
            ["/bin/sh", "-c", 'MERGER=$$ exec "$@"', "sh", *argv], env=self.nucleic.env | ours | env
        )

    def judge(self):
        """Returns whether the merge had landed."""
        with self.queue.turn(lambda: None):  # A landing holds it until git has ended.
            has_landed = git(self.repo, "rev-parse", "trunk") != self.before
        assert self._users_work() == self.users
        self._assert_has_work(self.worktree)
        if has_landed:
            self._assert_has_work(self.repo)
        self.nucleic.client.sessions()
        assert len(self.nucleic.events(self.session, "landed")) == self.round - 1 + has_landed

        [next_merge] = self.nucleic.client.merge(self.session.id, strategy=self.strategy)
        assert next_merge.outcome == ("up_to_date" if has_landed else "landed"), next_merge
        self._assert_has_work(self.repo)
        assert self._users_work() == self.users
        assert len(self.nucleic.events(self.session, "landed")) == self.round
        assert len(git(self.repo, "worktree", "list").splitlines()) == 2
        return has_landed

    def _assert_has_work(self, folder):
        assert {(folder / name).read_text() for name in ("committed", "loose")} == {str(self.round)}

    def _users_work(self):
        names = ("staged", "unstaged", ".env", "untracked")
        assert not (self.repo / ".git/index.lock").exists()
        return (
            [(self.repo / name).read_bytes() for name in names],
            git(self.repo, "--no-optional-locks", "status", "--porcelain", "--ignored"),
            git(self.repo, "ls-files", "--stage", "staged", "unstaged"),
        )


@pytest.mark.long
def test_a_merge_killed_while_it_checks_or_lands_is_put_right_by_the_next_command(nucleic):
    stage = Stage(nucleic)
    assert stage.start_merge(KILL_IN_CHECK="yes").wait(PATIENCE_S) == -signal.SIGKILL
    check = int((stage.steps / "check").read_text())
    assert is_alive(check)
    assert not stage.judge()
    assert not is_alive(check)

    merge = stage.start_merge(KILL_AT="merge --ff-only", HOLD_AT="merge --ff-only")
    assert merge.wait(PATIENCE_S) == -signal.SIGKILL
    with stage.queue.turn_if_free() as is_free:
        assert not is_free
    assert nucleic.client.sessions()
    intent = stage.queue.intent_file.read_bytes()
    (stage.steps / "go").touch()
    assert stage.judge()

    # As if it had been killed between telling the session and removing its record.
    stage.queue.intent_file.write_bytes(intent)
    assert nucleic.show(stage.session).landed and not stage.queue.intent_file.exists()
    assert len(nucleic.events(stage.session, "landed")) == stage.round


@pytest.mark.parametrize("strategy", ["squash", "merge", "rebase"])
@pytest.mark.skipif(not EVERY_STEP, reason="takes minutes: make chaos")
@pytest.mark.timeout(3600)
def test_a_merge_can_be_killed_at_every_step(nucleic, strategy):
    stage, outcomes = Stage(nucleic, strategy), []
    for step in itertools.count(1):
        code = stage.start_merge(KILL_AT=str(step)).wait(PATIENCE_S)
        outcomes.append(stage.judge())
        if code == 0:
            break
        assert code == -signal.SIGKILL
    assert set(outcomes[:-1]) == {False, True}
    print(f"{strategy}: {len(outcomes) - 1} kills, {sum(outcomes[:-1])} of them left it landed")


@pytest.mark.long
def test_a_landing_is_recorded_once_though_the_whole_service_is_killed_under_it(nucleic):
    stage = Stage(nucleic)
    everyone = ("supervisor", "broker", "worker")
    for victims in [*zip(everyone), everyone] if EVERY_STEP else [everyone]:
        nucleic.ask(stage.session, "hello")
        merge = stage.start_merge(HOLD_AT="merge --ff-only")
        until((stage.steps / "holding").exists)
        pids = nucleic.client.service_status().to_dict() | nucleic.show(stage.session).to_dict()
        for victim in victims:
            nucleic.signal(pids[f"{victim}_pid"])
        (stage.steps / "go").touch()
        assert merge.wait(PATIENCE_S) == 0
        assert stage.judge()
