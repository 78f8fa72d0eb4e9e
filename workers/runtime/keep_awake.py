"""Keeps a Mac from idle sleep while a session works."""

import os
import subprocess

from nucleic.core.session.state import State
from nucleic.processes import children, system
from nucleic.processes.actors import Mailbox
from nucleic.store.config.user_config import LiveConfig
from nucleic.telemetry.log import log


class PowerAssertion:
    """A helper process holds it. The helper watches the worker, and exits if that dies."""

    def __init__(self, config: LiveConfig) -> None:
        self._config = config
        self._command = system.keep_awake_command(os.getpid())
        self._mailbox = Mailbox() if self._command else None
        self._is_wanted = False
        self._helper: subprocess.Popen[bytes] | None = None

    def follow(self, state: State, *, is_paused: bool) -> None:
        """Returns at once. Starting and ending the helper are left to an actor."""
        if self._mailbox is None:
            return
        is_wanted = _is_working(state) and not is_paused and self._config().keep_awake
        if is_wanted != self._is_wanted:
            self._is_wanted = is_wanted
            self._mailbox.post(self._hold if is_wanted else self._release)

    def _hold(self) -> None:
        assert self._command is not None
        try:
            self._helper = children.start(self._command, "/", os.environ)
        except OSError as error:
            log("keep_awake_failed", error=type(error).__name__)

    def _release(self) -> None:
        if self._helper is not None:
            children.dismiss(self._helper)
            self._helper = None


def _is_working(state: State) -> bool:
    """A session that waits for a person may wait all night, so it lets the machine sleep."""
    is_setting_up = state.setup_due and state.has_work
    return (state.agent_active or is_setting_up) and not state.waiting
