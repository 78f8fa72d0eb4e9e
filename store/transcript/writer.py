"""The one writer of a session's transcript. Its caller holds the session's lock."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeGuard, cast

from nucleic.core.limits import ROW_BYTES_MAX
from nucleic.core.model import Json
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.state import State
from nucleic.core.transcript import records
from nucleic.core.transcript.events import Event, Notice, TextDelta
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.rows import INERT_KINDS
from nucleic.core.transcript.sanitising import sanitised
from nucleic.processes.system import sync_data
from nucleic.store import usage
from nucleic.store.files import (
    DiskFull,
    is_out_of_room,
    remove_temporary_files,
    replace_file,
    sync_folder,
)
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import incoming
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.transcript import loading, reader, snapshot
from nucleic.store.transcript.loading import Loaded


class TranscriptWriter:
    """Numbers, appends and folds events. `on_stored` gets them only once they are in the file."""

    def __init__(
        self, folder: SessionFolder, on_stored: Callable[[Sequence[Record]], None] | None = None
    ) -> None:
        self._folder = folder
        self._on_stored = on_stored
        self._loaded = loading.load(folder)
        self._descriptor = os.open(folder.transcript, os.O_RDWR | os.O_APPEND)
        self._is_torn = os.fstat(self._descriptor).st_size > self._loaded.offset
        self._owes_torn_notice = self._is_torn
        self._snapshot_offset = self._loaded.offset
        self._snapshot_is_stale = True
        remove_temporary_files(folder.path)
        self._save_spending()

    @property
    def state(self) -> State:
        return self._loaded.state

    def record(self, events: Sequence[Event], private: Json | None = None) -> None:
        """Appends the events.

        On a full disk it raises `DiskFull`, which says how many events were stored. No part of the
        others remains in the file.
        """
        if self._is_torn:
            self._set_torn_tail_aside()
        if self._owes_torn_notice:
            text = "The transcript's last line was incomplete, and was set aside."
            self._append([Notice(code="torn_tail", text=text, level="warning")], None)
            self._owes_torn_notice = False
        self._append(events, private)

    def sync(self) -> None:
        """Syncs the file to disk, and may be called from any thread.

        A failure is fatal, because the content on disk is then unknown.
        """
        sync_data(self._descriptor)

    def refresh_snapshot(self) -> None:
        behind = self._loaded.offset - self._snapshot_offset
        if self._snapshot_is_stale or behind > snapshot.REFRESH_AFTER_BYTES:
            loading.save_snapshot(self._folder, self._loaded)
            self._snapshot_offset, self._snapshot_is_stale = self._loaded.offset, False

    def event_at(self, seq: int) -> Event:
        return reader.record_at(self._folder, seq).event

    def attachment(self, sha256: str) -> bytes:
        if (data := incoming.attachment(self._folder, sha256)) is None:
            fix = f"withdraw the prompt with `nucleic unsend {self._folder.id}`, and send it again"
            raise reader.Damaged(self._folder, "an attachment of its next prompt is lost", fix)
        return data

    def events_after(self, seq: int) -> list[Record]:
        return [r for r in reader.Reader(self._folder, seq).read() if r.kind not in INERT_KINDS]

    def close(self) -> None:
        self.sync()
        self.refresh_snapshot()
        os.close(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _append(self, events: Sequence[Event], private: Json | None) -> None:
        stored, lines = self._rows(events, private)
        if lines := self._write(lines):
            del stored[len(lines) :]
            offset = self._loaded.offset + sum(map(len, lines))
            spent, budget = self.state.spent, self.state.budget
            self._loaded = Loaded(fold(self.state, stored), offset, lines[-1])
            if self.state.spent is not spent or self.state.budget is not budget:
                self._save_spending()
            self._snapshot_is_stale |= not {record.event.kind for record in stored} <= INERT_KINDS
            if self._on_stored is not None:
                self._on_stored(stored)
        if len(lines) < len(events):
            raise DiskFull(len(lines))

    def _rows(
        self, events: Sequence[Event], private: Json | None
    ) -> tuple[list[Record], list[bytes]]:
        """Returns records and their lines. They end early if the disk has no room for a blob."""
        first, now = self.state.seq + 1, records.timestamp(time.time())
        if private is None and _is_plain_text(events):
            stamped = records.stamp_text(self._folder.id, first, now, events)
            lines = [record.line + b"\n" for record in stamped]
            if max(map(len, lines)) <= ROW_BYTES_MAX:
                return stamped, lines
        stamped, lines = [], []
        try:
            for seq, event in enumerate(events, first):
                record, line = _row(self._folder, seq, now, event, private)
                stamped.append(record)
                lines.append(line)
        except OSError as error:
            if not is_out_of_room(error):
                raise
        return stamped, lines

    def _save_spending(self) -> None:
        usage.save_share(self._folder, self.state)
        SharedBudgets(self._folder.home_root).save_share(self.state)

    def _write(self, lines: list[bytes]) -> list[bytes]:
        """Writes the rows, and returns those that were written whole.

        They stay even if the rest fail, because a reader may have seen them.
        """
        data, written = b"".join(lines), 0
        try:
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
        except OSError as error:
            if not is_out_of_room(error):
                raise
            whole_bytes = data.rfind(b"\n", 0, written) + 1
            os.ftruncate(self._descriptor, self._loaded.offset + whole_bytes)
            return lines[: data.count(b"\n", 0, whole_bytes)]
        return lines

    def _set_torn_tail_aside(self) -> None:
        offset = self._loaded.offset
        tail = os.pread(self._descriptor, os.fstat(self._descriptor).st_size - offset, offset)
        try:
            replace_file(self._folder.path / f"torn-{offset}", tail, durable=True)
        except OSError as error:
            if is_out_of_room(error):
                raise DiskFull from None
            raise
        os.ftruncate(self._descriptor, offset)
        self._is_torn = False


def create(
    folder: SessionFolder, events: Sequence[Event], attachments: Path | None = None
) -> tuple[State, Sequence[Record]]:
    """Builds a session's folder under another name and renames it, so it appears all at once.

    The files in `attachments` are copied, so that a retry after a crash still finds them.
    """
    draft = SessionFolder(folder.id, folder.path.with_name(f".{folder.id}"))
    shutil.rmtree(draft.path, ignore_errors=True)
    now = records.timestamp(time.time())
    try:
        draft.path.mkdir(0o700)
        if attachments is not None:
            draft.blobs.mkdir(0o700)
            shutil.copytree(attachments, draft.attachments, copy_function=_copy_durably)
        made = (_row(draft, seq, now, event, None) for seq, event in enumerate(events, 1))
        rows, lines = zip(*made, strict=True)
        replace_file(draft.transcript, b"".join(lines), durable=True)
        state = fold(begin(rows[0]), rows)
        loading.save_snapshot(draft, Loaded(state, sum(map(len, lines)), lines[-1]))
        draft.path.rename(folder.path)
    except OSError as error:
        shutil.rmtree(draft.path, ignore_errors=True)
        if is_out_of_room(error):
            raise DiskFull from None
        raise
    sync_folder(folder.path.parent)
    return state, rows


def _copy_durably(source: str, destination: str) -> None:
    replace_file(Path(destination), Path(source).read_bytes(), durable=True)


def _is_plain_text(events: Sequence[Event]) -> TypeGuard[Sequence[TextDelta]]:
    """Whether they are all streamed text that viewers can get unchanged."""
    if set(map(type, events)) != {TextDelta}:
        return False
    text = "".join([delta.text for delta in cast("Sequence[TextDelta]", events)])
    return text.replace("\n", "").isprintable()


def _row(
    folder: SessionFolder, seq: int, now: str, event: Event, private: Json | None
) -> tuple[Record, bytes]:
    """Returns the record that viewers get, and the line to store.

    A large row is shortened, and its full content is kept as a blob.
    """
    event, original = sanitised(event)
    record = records.stamp(folder.id, seq, now, event)
    line = records.stored_form(
        record, {**(private or {}), "original": original} if original else private
    )
    if len(line) <= ROW_BYTES_MAX:
        return record, line
    name = f"{seq}.json"
    folder.blobs.mkdir(0o700, exist_ok=True)
    replace_file(folder.blobs / name, line, durable=True)
    record = records.abridge(record, name)
    return record, records.stored_form(record, None)
