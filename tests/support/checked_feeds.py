"""Keeps the list of sessions that a watcher's batches describe."""

from nucleic.operations.sessions.changes import apply_changes
from tests.support.waiting import until


class Mirror:
    """It also checks that no batch repeats what is known, or removes what is not."""

    def __init__(self, watcher):
        self.watcher = watcher
        self.first = until(lambda: watcher.poll(0.1), "the first batch")
        self.sessions = apply_changes({}, self.first)
        self.batches = []

    def poll(self):
        if (changes := self.watcher.poll(0.05)) is not None:
            assert changes.sessions or changes.gone
            assert all(self.sessions.get(each.id) != each for each in changes.sessions)
            assert set(changes.gone) <= self.sessions.keys()
            self.batches.append(changes)
            self.sessions = apply_changes(self.sessions, changes)

    def until(self, condition):
        until(lambda: self.poll() or condition(), lambda: f"a change in {self.sessions}")

    def until_has(self, session, **facts):
        def has_facts():
            now = self.sessions.get(session.id)
            return now and all(getattr(now, name) == value for name, value in facts.items())

        self.until(has_facts)
        return self.sessions[session.id]

    def until_equal_to(self, client):
        self.until(lambda: self.sessions == {each.id: each for each in client.sessions()})
