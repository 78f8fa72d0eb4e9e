"""Stored sessions on real worktrees, with no service and no agent."""

from pathlib import Path

from nucleic.api import Client
from nucleic.core.transcript import events as e
from nucleic.store.home import Home
from nucleic.store.transcript.loading import load
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import conflicts as review_conflicts
from nucleic.worktrees.sandboxed import inner_repository
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.snapshots import checkpoints
from nucleic.worktrees.snapshots.capture import snapshot
from tests.support.files import numbered, write
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.support.sample_events import stored_session


class OfflineSessions:
    """A session's name is its id."""

    is_sandboxed = (
        False  # If true, `git` in a worktree works on its own folder, as an agent's does.
    )

    def __init__(self, root):
        self.root = root
        self.home = Home.at(root / "home")
        self.repo = make_repository(root / "my é repo", commit=False)
        commit_files(self.repo, {"a.txt": numbered(), "dir/b.txt": "b\n", ".gitignore": "*.log\n"})
        self.notices = []
        self.client = Client(self.home.root, env=GIT_ENV, on_notice=self.notices.append)

    def session(self, name, files=None, *, group=None, target="trunk", events=()):
        """Returns its worktree, which holds `files` uncommitted."""
        worktree = self.root / name
        git(self.repo, "worktree", "add", "--quiet", "-b", f"nucleic/{name}", worktree)
        place = e.Place(
            repo=str(self.repo),
            git_dir=str(self.repo / ".git"),
            worktree=str(worktree),
            branch=f"nucleic/{name}",
            base="trunk",
            base_commit=git(self.repo, "rev-parse", "HEAD"),
            target=target,
        )
        ready = e.WorktreeReady(admin_dir=str(self.repo / ".git/worktrees" / name))
        fields = {"name": name, "place": place, "group": group, "sandbox": self.is_sandboxed}
        stored_session(self.home.root, ready, *events, session_id=name, **fields)
        if self.is_sandboxed:
            inner_repository.attach(place, Owner(self.home, name), ready.admin_dir, GIT_ENV)
            git(worktree, "reset", "--quiet")
        write(worktree, files or {})
        return worktree

    def git(self, name):
        return Git.at_root(str(self.root / name), GIT_ENV)

    def checkpoint(self, name, turn=0):
        """As its worker would."""
        work = snapshot(self.git(name), for_checkpoint=True)
        checkpoints.keep(self.git(name), Refs(name), work, turn)
        state = load(self.home.session(name)).state
        review_conflicts.refresh_own(self.git(name), self.home, state, work)

    def squash(self, name):
        worktree = Path(self.root, name)
        git(worktree, "add", "--all")
        git(worktree, "commit", "--quiet", "--message", "Work")
        git(self.repo, "merge", "--quiet", "--squash", f"nucleic/{name}")
        git(self.repo, "commit", "--quiet", "--message", f"Land {name}")
        landing = Refs(name).landing(git(self.repo, "rev-parse", "HEAD"))
        git(self.repo, "update-ref", landing, f"nucleic/{name}")

    def changed(self, name, *other, **options):
        found = self.client.diff(name, *other, patch=False, **options)
        return {file.path: (file.lines_added, file.lines_removed) for file in found.files}

    def conflicts(self):
        return {tuple(found.sessions): found.files for found in self.client.conflicts()}

    def marks(self):
        return {s.name: s.conflicts for s in self.client.sessions(archived=True) if s.conflicts}
