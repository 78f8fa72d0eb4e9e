"""Measures pauses in faults, so a run has the same mix on a slow machine as on a fast one."""

import time


class Pace:
    def __init__(self):
        self.faults = []

    def wait(self, count, is_quiet, wait_s_max=float("inf")):
        """Waits for `count` more faults. Returns False if `is_quiet` is set first."""
        due, deadline = len(self.faults) + count, time.monotonic() + wait_s_max
        while len(self.faults) < due and time.monotonic() < deadline and not is_quiet.wait(0.1):
            pass
        return not is_quiet.is_set()
