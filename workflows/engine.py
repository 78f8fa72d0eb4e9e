"""Looks after every workflow that has a marker, and returns when there has been none for a while.

It keeps nothing that is not in the logs and the transcripts, so it may be killed at any moment.
"""

import contextlib
import time

from nucleic.broker.announcements import start_announcing
from nucleic.broker.events import StateSubscriber
from nucleic.core.errors import NucleicError
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.store.workflows import markers
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.telemetry.log import log
from nucleic.workflows.driver import Driver
from nucleic.workflows.watch.driver import WatchDriver

_LOOK_S = 0.25  # The bus announces most changes at once. This catches the rest.
_GATHER_S = 0.01  # A busy session announces often, and one look serves many announcements.
_LINGER_S = 10.0


class Engine:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._drivers: dict[str, Driver | WatchDriver] = {}

    def run(self) -> None:
        runtime = Runtime.of(self._home)
        start_announcing(runtime)
        busy_at = time.monotonic()
        with contextlib.closing(StateSubscriber(runtime, None)) as subscriber:
            announced: set[str] = set()
            while time.monotonic() < busy_at + _LINGER_S:
                for workflow in markers.awake(self._home) - self._drivers.keys():
                    self._drivers[workflow] = self._driver_for(workflow)
                for workflow, driver in list(self._drivers.items()):
                    busy_at = time.monotonic()
                    if driver.concerns(announced) or busy_at >= driver.looked_at + _LOOK_S:
                        self._advance(workflow, driver)
                time.sleep(_GATHER_S)
                announced = set(subscriber.receive(_LOOK_S))

    def _driver_for(self, workflow: str) -> Driver | WatchDriver:
        with contextlib.suppress(NucleicError):  # The first look reports an unusable log.
            if WorkflowLog(self._home, workflow).started().of_kind == "watch":
                return WatchDriver(self._home, workflow)
        return Driver(self._home, workflow)

    def _advance(self, workflow: str, driver: Driver | WatchDriver) -> None:
        """One workflow's trouble must not hold up the others."""
        try:
            if driver.advance():
                return
            markers.remove(self._home, workflow)
            if driver.advance():  # Something came just before the marker was removed.
                markers.wake(self._home, workflow)
                return
        except NucleicError as error:
            if error.code == "disk_full" or driver.has_steps_under_way:
                return
            log("workflow_unusable", "store", workflow=driver.id, code=error.code)
            markers.remove(self._home, workflow)
        del self._drivers[workflow]
