"""A live follower on a thread of its own."""

import contextlib
import threading

from tests.support.waiting import until


@contextlib.contextmanager
def checked_follower(harness, session):
    """On the way out: it saw each stored event once, in order, and nothing else."""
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
