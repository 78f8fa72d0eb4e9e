"""Carries out one watch's steps, one at a time, on a thread that leaves the engine free."""

import contextlib
import queue
import time
from collections.abc import Callable, Set
from functools import partial

from nucleic.broker.announcements import announce_change
from nucleic.core.errors import NucleicError
from nucleic.core.session.alerts import Alert
from nucleic.core.text.display import one_line
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import PullRequestWatched
from nucleic.core.workflows.watch import entries as e
from nucleic.core.workflows.watch import planning
from nucleic.operations.session_lock import note
from nucleic.operations.workflows.observing import Observer
from nucleic.processes.actors import start_thread
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.telemetry.log import log, log_failure
from nucleic.workers.notifications import notify
from nucleic.workflows.watch import fixing, polling
from nucleic.workflows.watch.context import Context

_REPORTS: tuple[planning.Action, ...] = ("tell", "alert")
_REPORT_RETRY_S = 5.0


class WatchDriver:
    def __init__(self, home: Home, workflow: str) -> None:
        self.id = workflow
        self.looked_at = 0.0
        self.has_steps_under_way = False
        self._home = home
        self._config = LiveConfig(home)
        self._observer = Observer(home, workflow)
        self._watched: Set[str] = set()
        self._ended: queue.SimpleQueue[tuple[planning.Action, bool]] = queue.SimpleQueue()
        self._failures = 0  # In a row.
        self._tried_at = float("-inf")  # When the last step ended, other than a report.

    def concerns(self, announced: Set[str]) -> bool:
        is_named = self.id in announced or not announced.isdisjoint(self._watched)
        return is_named or not self._ended.empty()

    def advance(self) -> bool:
        """Begins the step that is due, and returns whether the engine is still needed."""
        self.looked_at = time.monotonic()
        if not self._ended.empty():
            action, is_done = self._ended.get()
            self.has_steps_under_way = False
            if action not in _REPORTS:
                self._failures = 0 if is_done else self._failures + 1
                self._tried_at = self.looked_at
        if self.has_steps_under_way:
            return True
        if (c := self._look()) is None:
            return False
        step = planning.next_step(c.watch, c.now)
        if isinstance(step, e.WatchEnded):
            c.record(step)
        elif step is not None:
            self.has_steps_under_way = True
            start_thread("step", partial(self._perform, step, c, self._failures))
        return step is not None or not (c.watch.ending or c.now.is_paused)

    def _look(self) -> Context | None:
        state, around = self._observer.look()
        self._watched = around.sessions.keys()
        if state.watch is None:
            return None
        seen = around.sessions.get(state.watch.opened.session)
        delay_s = planning.delay_s(self._config().watch.poll_s, self._failures)
        is_due = self.looked_at >= self._tried_at + delay_s
        now = planning.Circumstances(
            session=seen.session if seen else None,
            told=seen.watch if seen else None,
            is_paused=state.is_paused(around.boot_id),
            is_poll_due=is_due,
            is_backing_off=self._failures > 0 and not is_due,
        )
        return Context(self._home, self.id, state.watch, now)

    def _perform(self, action: planning.Action, c: Context, failures: int) -> None:
        error = _attempt(action, c)
        if error is not None:
            log("workflow_step_failed", workflow=c.id, session=c.folder.id, code=error.code)
        if action not in _REPORTS:
            with contextlib.suppress(NucleicError):
                _record_trouble(c, error, failures)
        elif error is not None:
            time.sleep(_REPORT_RETRY_S)
        self._ended.put((action, error is None))
        announce_change(self.id)


def _attempt(action: planning.Action, c: Context) -> NucleicError | None:
    if action != "poll":
        log("workflow_step", workflow=c.id, session=c.folder.id, kind=action)
    try:
        _ACTIONS[action](c)
    except NucleicError as error:
        return error
    except OSError as error:
        return NucleicError("os_error", f"{error}.", "free some space, or correct the permissions")
    except Exception as error:
        log_failure(error)
        message = f"Nucleic met an internal error: {type(error).__name__}."
        return NucleicError("internal", message, "report it with: nucleic report")
    return None


def _record_trouble(c: Context, error: NucleicError | None, earlier_failures: int) -> None:
    """Only the first reason is kept, since the text of an error may differ with each try."""
    if error is None and c.watch.trouble:
        c.record(e.Troubled())
    elif error and not c.watch.trouble and earlier_failures + 1 >= planning.FAILURES_BEFORE_TELLING:
        reason = f"Its watch keeps failing, and keeps trying. {one_line(error.message, 500)}"
        c.record(e.Troubled(reason=well_formed(reason), fix=well_formed(error.fix)))


def _tell(c: Context) -> None:
    assert c.now.session is not None
    report = planning.report(c.watch, c.now.session.name, is_paused=c.now.is_paused)
    note(c.caller, c.folder, PullRequestWatched(watch=report))


def _alert(c: Context) -> None:
    assert c.watch.alert_due is not None
    c.record(e.Alerted())
    notify(c.home, LiveConfig(c.home)().notify, Alert.about(c.session_now(), c.watch.alert_due))


_ACTIONS: dict[planning.Action, Callable[[Context], None]] = {
    "tell": _tell,
    "alert": _alert,
    "poll": polling.poll,
    "send": fixing.send,
    "read_outcome": fixing.read_outcome,
    "push": fixing.push,
}
