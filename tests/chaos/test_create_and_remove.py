"""SIGKILL of the client, the supervisor or the worker at each step of `run` and of `rm`.

`make test-long` runs a sample. `make chaos` sets CHAOS_SWEEP, and then every step is tried.
"""

import itertools
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.repositories import commit_files, git
from tests.support.stepping_git import SteppingGit
from tests.support.waiting import PATIENCE_S, until

VICTIMS = ("client", "supervisor", "worker")
CREATE_VERBS = ("worktree", "reset", "hook", "check-ignore", "update-ref")
REMOVE_VERBS = ("write-tree", "update-ref", "worktree", "branch")
sweep = pytest.mark.skipif(not os.environ.get("CHAOS_SWEEP"), reason="make chaos runs it")


class Scene:
    """A user in the middle of their own work, and a git that stops where it is told."""

    def __init__(self, nucleic):
        self.nucleic, self.repo = nucleic, nucleic.repo
        self.git = SteppingGit(nucleic)
        self.names = (f"task-{number}" for number in itertools.count())
        commit_files(self.repo, {".gitignore": ".env\n*.db\n", ".worktreeinclude": ".env\n"})
        for name, text in {"staged": "staged", ".env": "secret", "README.md": "edited"}.items():
            (self.repo / name).write_text(text)
        git(self.repo, "add", "staged")
        (self.repo / "staged").write_text("and edited again")
        self.before = self.users_things()

    def users_things(self):
        files = [path for path in self.repo.iterdir() if path.is_file()]
        contents = {path: path.read_bytes() for path in [*files, self.repo / ".git" / "index"]}
        return contents, git(self.repo, "rev-parse", "trunk", "HEAD")

    def kill_during(self, args, name, victim, step, verbs):
        """Whether the victim was killed at that step."""
        nucleic = self.nucleic
        self.git.stop(*step, verbs)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        client = subprocess.Popen(nucleic.argv(*args), env=nucleic.env, cwd=self.repo, **streams)
        until(lambda: self.git.held or client.poll() is not None, f"git call {step}")
        call, pid = self.git.held, None
        if call and victim == "client":
            client.kill()
            client.wait()
        elif call and victim == "supervisor":
            pid = nucleic.client.service_status().supervisor_pid
        elif call:
            pid = nucleic.client.session(name).worker_pid
        if pid:
            nucleic.signal(pid)
        print(f"{args[0]}: {victim} {pid or ''} {step}: {call}")
        # A call that comes only now, such as the checkpoint's, has a live caller and must run.
        is_orphaned = call is not None and victim == ("client" if args[0] == "rm" else "worker")
        self.git.release(skip=is_orphaned)
        code = client.wait(PATIENCE_S)
        if victim == "client" and args[0] == "run" and code == 0:
            return False  # It does not wait for the worker's later calls, and had already left.
        assert code == (-signal.SIGKILL if call and victim == "client" else 0)
        return call is not None and (victim != "worker" or pid is not None)

    def create(self, victim, step):
        name = next(self.names)
        args = ("run", "-d", "--name", name, "--approve", "auto", "WRITE: work mine")
        reached = self.kill_during(args, name, victim, step, CREATE_VERBS)
        self.nucleic.client.start_service()
        session = self.nucleic.settle(self.nucleic.client.session(name))
        assert git(session.worktree, "status", "--porcelain") == "?? work"
        assert Path(session.worktree, ".env").read_text() == "secret"
        assert git(self.repo, "show", f"refs/nucleic/{session.id}/turn/1:work") == "mine"
        self.check_only(session)
        self.nucleic.client.remove(name, force=True)
        self.check_only()
        return reached

    def remove(self, victim, step):
        session = self.nucleic.settle(self.nucleic.run("hello", name=next(self.names)))
        worktree, rescue = Path(session.worktree), f"refs/nucleic/{session.id}/rescue"
        head = commit_files(worktree, {"committed": "one"})
        (worktree / "loose").write_text("two")
        (worktree / "data.db").write_text("three")
        rescued = self.nucleic.home / "rescued" / session.id / "files" / "data.db"
        args = ("rm", "--force", session.name)
        reached = self.kill_during(args, session.name, victim, step, REMOVE_VERBS)
        assert self.users_things() == self.before
        is_archived = self.nucleic.show(session).status == "archived"
        if not is_archived:
            assert git(worktree, "rev-parse", "HEAD") == head
            assert (worktree / "loose").read_text() + (
                worktree / "data.db"
            ).read_text() == "twothree"
        removal = self.nucleic.client.remove(session.name, force=not is_archived)
        assert (removal.unlanded, removal.rescue_ref) == (True, rescue)
        assert git(self.repo, "rev-parse", f"{rescue}^") == head
        assert git(self.repo, "show", f"{rescue}:loose") + rescued.read_text() == "twothree"
        assert git(self.repo, "for-each-ref", "--format=%(refname)", rescue[:-7]) == rescue
        self.check_only()
        return reached

    def check_only(self, *sessions):
        assert self.users_things() == self.before
        branches = git(self.repo, "branch", "--format=%(refname:short)").split()
        assert branches == [*(session.branch for session in sessions), "trunk"]
        folders = [str(path) for path in self.nucleic.home.glob("worktrees/*/*")]
        assert folders == [session.worktree for session in sessions]
        assert len(list(self.repo.glob(".git/worktrees/*"))) == len(sessions)
        assert not list(self.repo.glob(".git/**/*.lock"))
        assert self.nucleic.client.orphans() == []


@pytest.mark.long
def test_a_kill_in_the_middle_of_create_or_rm_loses_nothing_and_leaves_nothing(nucleic):
    scene = Scene(nucleic)
    assert scene.create("worker", ("after", 1))
    assert scene.remove("client", ("after", 6))


@sweep
@pytest.mark.timeout(900)
@pytest.mark.parametrize("victim", VICTIMS)
@pytest.mark.parametrize("operation", ["create", "remove"])
def test_a_kill_at_any_step_loses_nothing_and_leaves_nothing(nucleic, operation, victim):
    attempt = getattr(Scene(nucleic), operation)
    steps = ((when, number) for number in itertools.count(1) for when in ("before", "after"))
    reached = list(itertools.takewhile(lambda step: attempt(victim, step), steps))
    print(f"{operation}: the {victim} was killed at {len(reached)} steps")
    assert len(reached) >= 4
