"""Keeps a live session's ledger rows current, on a thread that nothing ever waits for."""

import threading
from collections.abc import Sequence

from nucleic.approvals.ledger import recovery as ledger_recovery
from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import ApprovalResolved
from nucleic.core.transcript.records import Record
from nucleic.processes.actors import start_thread
from nucleic.store.home import Home, SessionFolder
from nucleic.telemetry.log import log, log_failure

_FIRST_RETRY_S = 0.5
_LAST_RETRY_S = 60.0


class LedgerWriter:
    """Updates the ledger after each decision.

    The transcript serves as the queue, so a hung ledger costs one flag of memory.
    """

    def __init__(self, home: Home, folder: SessionFolder) -> None:
        self._home = home
        self._folder = folder
        self._due = threading.Event()

    def start(self, *, was_asked: bool) -> None:
        """Starts the thread.

        With `was_asked`, it first writes any rows that others left unwritten.
        """
        if was_asked:
            self._due.set()
        start_thread("ledger", self._run)

    def on_stored(self, records: Sequence[Record]) -> None:
        if any(isinstance(record.event, ApprovalResolved) for record in records):
            self._due.set()

    def _run(self) -> None:
        retry_s: float | None = None
        while True:
            self._due.wait(retry_s)
            self._due.clear()
            if self._write(is_retry=retry_s is not None):
                retry_s = None
            else:
                retry_s = min(2 * retry_s, _LAST_RETRY_S) if retry_s else _FIRST_RETRY_S

    def _write(self, *, is_retry: bool) -> bool:
        try:
            ledger_recovery.catch_up(self._home, self._folder)
        except Exception as error:  # Not even a bug here may end the session.
            if is_retry:
                return False
            if isinstance(error, NucleicError):
                log("ledger_behind", "store", session=self._folder.id, code=error.code)
            else:
                log_failure(error)
            return False
        return True
