"""Stored sessions that can be merged with no service."""

from types import SimpleNamespace

from nucleic.operations.merge import outcomes
from nucleic.operations.merge import queue as merge_queue
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import program
from tests.support.repositories import git


class OfflineMerges(OfflineSessions):
    """What a merge would tell the service is kept in `noted` and `prompts`."""

    def __init__(self, root, monkeypatch):
        super().__init__(root)
        self.noted, self.prompts = [], []
        steering = SimpleNamespace(
            send=lambda _caller, _folder, text, *_: self.prompts.append(text)
        )
        monkeypatch.setattr(merge_queue, "steering", steering)
        monkeypatch.setattr(outcomes, "note", lambda _c, _f, event, _id: self.noted.append(event))
        for module in (merge_queue, outcomes):
            monkeypatch.setattr(module, "refresh_conflict_marks", lambda *_: None)

    def merge(self, name, outcome="landed", **options):
        [result] = self.client.merge(name, **options)
        assert outcome in (result.outcome, result.code), result
        return result

    def refused(self, name, code, **options):
        """Also checks that nothing has changed."""
        before = self.everything(name)
        result = self.merge(name, code, **options)
        assert result.exit_code == 5
        assert self.everything(name) == before
        return result

    def everything(self, name):
        status = ("status", "--porcelain=v2", "--branch", "--ignored")
        seen = [git(f, *q) for f in (self.repo, self.root / name) for q in (status, ("diff",))]
        return [*seen, git(self.repo, "for-each-ref"), git(self.repo, "worktree", "list")]

    def configure(self, **commands):
        keys = "".join(f"{key} = '{value}'\n" for key, value in commands.items())
        self.home.config_file.write_text(f"[repos.'{self.repo}']\n{keys}")

    def hook(self, name, script):
        return program(self.repo / ".git/hooks" / name, script)
