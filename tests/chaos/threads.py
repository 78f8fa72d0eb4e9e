"""Threads whose failures are kept, so that the run can raise them."""

import threading
import traceback


class Threads:
    def __init__(self):
        self.errors = []
        self._started = []

    def spawn(self, work):
        def guarded():
            try:
                work()
            except Exception:
                self.errors.append(traceback.format_exc())

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self._started.append(thread)
        return thread

    def join(self):
        """Also waits for the threads that those start meanwhile."""
        while self._started:
            self._started.pop(0).join()
