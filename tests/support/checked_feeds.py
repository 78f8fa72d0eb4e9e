"""Readers of `Client.follow` and `Client.watch` that check what each feed promises."""

import contextlib
import threading

from nucleic.operations.sessions.changes import apply_changes
from tests.support.waiting import until


@contextlib.contextmanager
def checked_follower(harness, session):
    """Follows on a thread, and checks at the end that it saw each stored event once, in order."""
    seen, done = [], threading.Event()

    def follow():
        with harness.client.follow(session.id) as follower:
            while not done.is_set():
                seen.extend(record.line for record in follower.poll(0.05))

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield seen
        stored = [record.line for record in harness.client.events(session.id)]
        until(lambda: len(seen) >= len(stored), "the follower to catch up")
        assert seen[: len(stored)] == stored
    finally:
        done.set()
        thread.join()


class CheckedWatcher:
    """Keeps the list of sessions that a watcher's batches describe.

    It also checks that no batch repeats what is known, or removes what is not.
    """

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
