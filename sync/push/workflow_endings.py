"""Finds the workflows that have ended. They have no feed, so their logs' sizes are watched."""

from collections.abc import Mapping
from dataclasses import dataclass

from nucleic.core.errors import NucleicError
from nucleic.core.session.alerts import Reason
from nucleic.core.workflows.alerts import alert_for
from nucleic.operations.workflows.observing import Observer
from nucleic.store.home import Home
from nucleic.store.workflows.logs import WorkflowLog, all_logs
from nucleic.telemetry.log import log_failure


@dataclass(frozen=True)
class Ending:
    time: str  # This tells one ending from the next, after a `resume`.
    reason: Reason | None  # None if it calls for no push.


@dataclass
class _Followed:
    log: WorkflowLog
    size: int = 0
    ending: Ending | None = None
    has_fault: bool = False
    is_of_run: bool = False  # The flags of `run` made it, so its session reports for itself.


class WorkflowEndings:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._followed: dict[str, _Followed] = {}
        self._endings: Mapping[str, Ending] = {}

    def look(self) -> Mapping[str, Ending]:
        """Returns the endings by the workflows' ids, as the same object until one changes."""
        self._followed = {
            log.id: self._followed.get(log.id) or _Followed(log) for log in all_logs(self._home)
        }
        for each in self._followed.values():
            try:
                self._update(each)
            except (NucleicError, OSError):
                pass  # A log that is damaged, or has just been removed, keeps what was last read.
            except Exception as error:  # One workflow must not hold up every other push.
                if not each.has_fault:
                    log_failure(error)
                each.has_fault = True
        endings = {id: each.ending for id, each in self._followed.items() if each.ending}
        if endings != self._endings:
            self._endings = endings
        return self._endings

    def _update(self, followed: _Followed) -> None:
        if followed.is_of_run or (size := followed.log.path.stat().st_size) == followed.size:
            return
        state = followed.log.read()
        if state.started.of_kind == "run":
            followed.is_of_run = True
        elif (rested := state.rested) is None:
            followed.ending = None
        elif followed.ending is None or followed.ending.time != rested.time:
            _, around = Observer(self._home, state.id).look()
            alert = alert_for(state, around, rested.status)
            followed.ending = Ending(rested.time, alert.reason if alert else None)
        followed.size = size
