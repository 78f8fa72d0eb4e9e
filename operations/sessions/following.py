"""Follows a session live. Each event comes once and in order, even if the bus fails."""

import itertools
import time
from collections.abc import Iterator
from typing import Self

from nucleic.broker.events import Subscriber
from nucleic.broker.messages import Batch, rows_topic, unpack
from nucleic.core.transcript.coalescing import coalesce
from nucleic.core.transcript.records import Record, decode
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import Runtime
from nucleic.store.transcript.reader import Reader, whole

_CHECK_FILE_S = 0.25  # The bus may have dropped the last event, or be down.
_RECORDS_MAX = 1000


class Follower:
    """A stream of one session's events.

    Iterate over it or `poll` it from one thread, and close it afterwards.
    """

    def __init__(
        self, runtime: Runtime, folder: SessionFolder, after: int, coalesced: bool
    ) -> None:
        self._folder = folder
        self._is_coalesced = coalesced
        self._subscriber = Subscriber(runtime, [rows_topic(folder.id)])
        self._reader = Reader(folder, after)
        self._is_behind = True

    def poll(self, timeout_s: float) -> list[Record]:
        """Waits for the next events and returns them. The list is empty if the time runs out."""
        deadline = time.monotonic() + timeout_s
        while True:
            records = self._from_file() if self._is_behind else self._from_bus(deadline)
            if records or time.monotonic() >= deadline:
                return coalesce(records) if self._is_coalesced else records

    def close(self) -> None:
        self._subscriber.close()

    def __iter__(self) -> Iterator[Record]:
        while True:
            yield from self.poll(_CHECK_FILE_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _from_bus(self, deadline: float) -> list[Record]:
        received = self._subscriber.receive(min(_CHECK_FILE_S, deadline - time.monotonic()))
        batch = None if received is None else unpack(Batch, received.payload)
        if batch is None or not batch.rows or batch.first > self._reader.seq + 1:
            return self._from_file()
        lines = batch.rows.split(b"\n")[self._reader.seq + 1 - batch.first :]
        records = [decode(line) for line in lines]
        if records:
            self._reader.skip_to(records[-1].seq)
        return [whole(self._folder, record) for record in records]

    def _from_file(self) -> list[Record]:
        records: list[Record] = []
        self._is_behind = False
        for record in itertools.islice(self._reader.read(), _RECORDS_MAX):
            records.append(whole(self._folder, record))
            self._is_behind = len(records) == _RECORDS_MAX or record.blob is not None
            if self._is_behind:
                break  # A blob may be huge, so a batch holds one at most.
        return records


def follow(caller: Caller, folder: SessionFolder, after: int, coalesced: bool) -> Follower:
    return Follower(Runtime.of(caller.home, caller.env), folder, after, coalesced)
