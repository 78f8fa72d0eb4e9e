"""Waits for a condition, under a deadline so generous that only a fault reaches it."""

import time

PATIENCE_S = 45


def until(condition, what="the condition", patience_s=PATIENCE_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value
