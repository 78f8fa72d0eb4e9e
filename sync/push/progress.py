"""Compares the stored states of sessions and workflows with what one device has been told."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from nucleic.core.errors import NucleicError
from nucleic.core.session.alerts import Reason
from nucleic.core.session.info import BUSY, Session
from nucleic.core.session.state import State
from nucleic.core.session.status import status_of
from nucleic.store import placed
from nucleic.store.home import Home
from nucleic.store.placed import Placed
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.sync.push import messages, subscriptions
from nucleic.sync.push.messages import Mark, News
from nucleic.sync.push.workflow_endings import Ending, WorkflowEndings


@dataclass(frozen=True)
class Subjects:
    """Everything that a push can be about, by id."""

    sessions: Mapping[str, Session]
    endings: Mapping[str, Ending]


@dataclass
class Due:
    news: list[News] = field(default_factory=list)
    marks: dict[str, Mark] = field(default_factory=dict)  # They apply once the news is delivered.


class DeviceProgress:
    def __init__(self, home: Home, device_id: str) -> None:
        self._home, self._id = home, device_id
        self._marks = subscriptions.marks(home, device_id)
        self._without_news: dict[str, Session] = {}

    def due(self, subjects: Subjects, wanted: Collection[Reason]) -> Due:
        """Reads the sessions that have changed or have news, so an answered request drops out."""
        due, without_news, passed = Due(), dict[str, Session](), dict[str, Mark]()
        for id, session in subjects.sessions.items():
            if self._without_news.get(id) is not session:
                news, mark = self._news_of(session)
                if news := [each for each in news if each.reason in wanted]:
                    due.news += news
                    due.marks[id] = mark
                    continue
                if mark != self._marks.get(id, Mark()):
                    passed[id] = mark
            without_news[id] = session
        self._without_news = without_news
        for id, ending in subjects.endings.items():
            if (mark := Mark(ended_at=ending.time)) == self._marks.get(id):
                continue
            if ending.reason is not None and ending.reason in wanted:
                due.news.append(News(ending.reason, workflow=id))
                due.marks[id] = mark
            else:
                passed[id] = mark
        if passed:
            self.advance(passed, subjects)
        return due

    def advance(self, marks: Mapping[str, Mark], subjects: Subjects) -> None:
        ids = subjects.sessions.keys() | subjects.endings.keys()
        self._marks = {
            id: mark
            for id, mark in {**self._marks, **marks}.items()
            # An ending may be missing only because its log could not be read just now.
            if id in ids or (mark.ended_at and WorkflowLog(self._home, id).path.exists())
        }
        # On a full disk the marks stay in memory, and only a restart could repeat a push.
        with contextlib.suppress(OSError):
            subscriptions.save_marks(self._home, self._id, self._marks)

    def _news_of(self, session: Session) -> tuple[list[News], Mark]:
        mark, is_paused = self._marks.get(session.id, Mark()), session.health == "disk_full"
        if session.cluster:
            # While its node is cut off, a request cannot be answered, and may be out of date.
            record = (
                None if session.health == "unreachable" else placed.read(self._home, session.id)
            )
            return _news_of_placed(record, mark) if record else ([], mark)
        if session.status in BUSY and is_paused == mark.told.is_paused:
            return [], mark
        state = _state(self._home, session)
        # If they differ, then the feed is about to report a change, or the worker has died.
        if state is None or status_of(state) != session.status:
            return [], mark
        return messages.news_of(state, mark, is_paused=is_paused)


def so_far(home: Home) -> dict[str, Mark]:
    """The marks of a device that needs no push about anything that has already happened."""
    endings = WorkflowEndings(home).look()
    marks = {id: Mark(ended_at=ending.time) for id, ending in endings.items()}
    marks |= {record.id: _news_of_placed(record, Mark())[1] for record in placed.current(home)}
    return marks | {
        session.id: messages.everything(state, is_paused=session.health == "disk_full")
        for session in listing.current_sessions(home)
        if (state := _state(home, session)) is not None
    }


def _news_of_placed(record: Placed, mark: Mark) -> tuple[list[News], Mark]:
    return messages.news_of_placed(record.session, [each["id"] for each in record.approvals], mark)


def _state(home: Home, session: Session) -> State | None:
    try:
        return load(home.session(session.id)).state
    except (NucleicError, OSError):  # The session is damaged, or has just been purged.
        return None
