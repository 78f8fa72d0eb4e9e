"""Keeps a Mac from idle sleep while a session works."""

import os
import subprocess

from nucleic.core.session.state import State
from nucleic.processes import children, system
from nucleic.processes.actors import Mailbox
from nucleic.store.config.user_config import LiveConfig
from nucleic.telemetry.log import log


class PowerAssertion:
    """Prevents sleep through a helper process, which exits if the worker dies."""

    def __init__(self, config: LiveConfig) -> None:
        self._config = config
        self._command = system.keep_awake_command(os.getpid())
        self._mailbox = Mailbox() if self._command else None
        self._is_wanted = False
        self._helper: subprocess.Popen[bytes] | None = None

    def follow(self, state: State, *, is_paused: bool) -> None:
        """Prevents or allows sleep to match the state.

        An actor does the work, so this never waits.
        """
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
    """Whether the session needs the machine awake. Waiting for a person does not count."""
    is_setting_up = state.setup_due and state.has_work
    return (state.agent_active or is_setting_up or state.awaits_verdict) and not state.waiting
