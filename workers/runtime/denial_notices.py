"""Tells the user what a running sandbox seems to have blocked, each thing once."""

import errno
import os
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path

from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox import denials, wrapping
from nucleic.store.home import Home

_NOTICES_MAX = 20  # For one agent process.
_OPEN_CALLS_MAX = 100


class DenialNotices:
    def __init__(
        self, spec: ProcessSpec, outer_env: Mapping[str, str], home: Home, state: State
    ) -> None:
        assert spec.sandbox is not None
        self._sandbox, self._outer_env = spec.sandbox, outer_env
        closed: list[str | Path] = [*home.roots, home.config_file, state.setup.place.git_dir]
        self._around = denials.Surroundings(
            profile=spec.sandbox.profile,
            own_home=spec.env["HOME"],
            users_home=outer_env.get("HOME") or os.path.expanduser("~"),
            closed=[os.path.realpath(path) for path in closed],
            withheld={name for name in outer_env if name not in spec.env},
            is_closed_port=self._is_closed_port,
        )
        self._calls: dict[str, str] = {}
        self._said: set[str] = set()

    def at_start(self) -> list[e.Event]:
        profile = self._sandbox.profile
        if profile.memory_mb is None or wrapping.can_cap_memory(profile, self._outer_env):
            return []
        text = (
            f"The sandbox's memory is not capped at {profile.memory_mb} MB. That needs Linux, with "
            "a systemd user manager that may control memory."
        )
        return [e.Notice(code="memory_not_capped", text=text, level="warning")]

    def after(self, events: Iterable[e.Event]) -> list[e.Event]:
        notices: list[e.Event] = []
        for event in events:
            if isinstance(event, e.ToolStarted) and len(self._calls) < _OPEN_CALLS_MAX:
                self._calls[event.tool_id] = event.summary
            elif isinstance(event, e.ToolFinished):
                notices += self.about(self._calls.pop(event.tool_id, ""), event.output)
        return notices

    def about(self, call: str, output: str) -> list[e.Notice]:
        if len(self._said) >= _NOTICES_MAX:
            return []
        found = denials.explanations(call, output, self._around)
        new = [text for text in found if text not in self._said][: _NOTICES_MAX - len(self._said)]
        self._said.update(new)
        return [e.Notice(code="sandbox_blocked", text=well_formed(t), level="warning") for t in new]

    def _is_closed_port(self, port: int) -> bool:
        """It tries to take the port, since connecting would reach a server on the agent's word."""
        network = self._sandbox.network
        if network is not None and port in (*network.host_ports, network.served_port):
            return False
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            return error.errno == errno.EADDRINUSE
        return False


def explain_script(
    spec: ProcessSpec, outer_env: Mapping[str, str], home: Home, state: State, output: str
) -> list[e.Notice]:
    """Says what a failed script's sandbox, if it had one, seems to have blocked."""
    return DenialNotices(spec, outer_env, home, state).about("", output) if spec.sandbox else []
