"""Stored sessions whose commands are admitted and recorded for real, with no service."""

from nucleic.core.session.admission import admit
from nucleic.core.transcript import events as e
from nucleic.operations import session_lock
from nucleic.operations.sessions import steering
from nucleic.operations.submission import new_command_id
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.writer import TranscriptWriter
from nucleic.worktrees.snapshots.capture import snapshot
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import files_of, write
from tests.support.repositories import git


class OfflineReviews(OfflineSessions):
    def __init__(self, root, monkeypatch):
        super().__init__(root)
        for module in (session_lock, steering):
            monkeypatch.setattr(module, "submit", self.submit)
        monkeypatch.setattr(steering, "refresh_environment", lambda *_: None)

    def submit(self, _caller, name, command, command_id=None):
        if event := admit(self.state(name), command_id or new_command_id(), command):
            self.record(name, event)

    def state(self, name):
        return load(self.home.session(name)).state

    def record(self, name, *events):
        with TranscriptWriter(self.home.session(name)) as writer:
            writer.record(events)

    def events(self, name, kind):
        return [each.event for each in self.client.events(name) if each.kind == kind]

    def started(self, name):
        worktree = self.session(name)
        self.checkpoint(name)
        return worktree

    def turn(self, name, files=None):
        """Takes the next prompt, if there is one, and writes the files as an agent would."""
        state = self.state(name)
        self.record(name, e.TurnStarted(prompt=state.queue[0].seq if state.queue else None))
        write(self.root / name, files or {})
        self.checkpoint(name, state.turns + 1)
        taken = e.Checkpoint(turn=state.turns + 1, tree=snapshot(self.git(name)).tree)
        self.record(name, e.TurnFinished(outcome="completed"), taken)

    def listed(self, name):
        return next(session for session in self.client.sessions() if session.id == name)

    def configure(self, **commands):
        keys = "".join(f"{key} = '{value}'\n" for key, value in commands.items())
        self.home.config_file.write_text(f"[repos.'{self.repo}']\n{keys}")

    def merge(self, name, **options):
        [result] = self.client.merge(name, **options)
        assert result.outcome == "landed", result
        return result

    def update(self, name, outcome="updated", **options):
        [result] = self.client.update(name, **options)
        assert outcome in (result.outcome, result.code), result
        return result

    def everything(self, name):
        """The session's files, index, HEAD and branch."""
        worktree = self.root / name
        return files_of(worktree), git(worktree, "status", "--porcelain=v2", "--branch")
