"""Runs a session's agent in its own terminal interface, on the caller's terminal."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.commands import Open
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.transcript.events import ExternalRequested
from nucleic.operations.caller import Caller
from nucleic.operations.session_lock import held, require_files, require_rest
from nucleic.operations.sessions.steering import bring_environment, submit_to_worker
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import DEADLINE_S
from nucleic.processes.identity import Identity
from nucleic.processes.system import term_with_parent
from nucleic.processes.tree import MARKER
from nucleic.store.home import SessionFolder
from nucleic.workers.runtime.launch import plan_launch, session_environment
from nucleic.worktrees.git import WORK_TIMEOUT_S

# The terminal is the caller's, and not the one that the session was started from.
_OF_THE_TERMINAL = re.compile(
    r"(TERM|LC|TMUX|ZELLIJ|KITTY|ITERM|WEZTERM|GHOSTTY|VTE)(_.*)?|TERMINFO(_DIRS)?|STY|LANG(UAGE)?"
    r"|COLORTERM|COLORFGBG|(NO|FORCE)_COLOR|COLUMNS|LINES|(WAYLAND_)?DISPLAY|XAUTHORITY"
)

# Has a pid to record before the agent runs, and takes the marker only once the old one is gone.
_GATE = """
import os, signal, sys
gate, name, value, *argv = sys.argv[1:]
if os.read(int(gate), 1):
    os.close(int(gate))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(argv[0], argv, os.environ | {name: value})
"""


def open_in_terminal(caller: Caller, folder: SessionFolder) -> Session:
    with contextlib.ExitStack() as running:
        with held(caller, folder, "open") as state:
            require_files(state, "opened")
            require_rest(state, "opened")
            bring_environment(caller, folder)
            child, gate = running.enter_context(_gated(*_command(caller, state)))
            _hand_over(caller, folder, child.pid)
        gate.write(b"1")
        while child.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):  # It was meant for the agent.
                child.wait()
    if child.returncode > 0:
        caller.notify(f"{state.setup.agent.name} exited with code {child.returncode}.")
    return watch(caller, [folder], lambda now: _is_back(now[0]), WORK_TIMEOUT_S)[0]


def _command(caller: Caller, state: State) -> tuple[list[str], str, dict[str, str]]:
    name, agent = state.setup.name, state.setup.agent.name
    env = session_environment(caller.home, state)
    adapter = plan_launch(state, env, resume=True).adapter
    if not (state.has_history and state.native_id):
        message = f"{name} was not opened, because it has no conversation yet."
        raise NucleicError(
            "no_conversation", message, Advice(NextCommand("show", name)), Exit.REFUSED
        )
    if (argv := adapter.terminal_argv()) is None:
        message = f"{name} was not opened, because Nucleic knows no terminal interface of {agent}."
        raise NucleicError(
            "unsupported", message, Advice(NextCommand("attach", name)), Exit.REFUSED
        )
    env = adapter.terminal_environment(env)
    env = {key: value for key, value in env.items() if not _OF_THE_TERMINAL.fullmatch(key)}
    env |= {key: value for key, value in caller.env.items() if _OF_THE_TERMINAL.fullmatch(key)}
    return argv, adapter.launch.cwd, env | {"PWD": adapter.launch.cwd}


@contextlib.contextmanager
def _gated(
    argv: Sequence[str], cwd: str, env: Mapping[str, str]
) -> Iterator[tuple[subprocess.Popen[bytes], BinaryIO]]:
    """A byte written to the gate starts the program. If the gate closes first, it never runs."""
    waits_on, opens = os.pipe()
    with open(waits_on, "rb"), open(opens, "wb", buffering=0) as gate:
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GATE, str(waits_on), MARKER, env[MARKER], *argv],
            cwd=cwd,
            env={key: value for key, value in env.items() if key != MARKER},
            pass_fds=[waits_on],
            preexec_fn=term_with_parent(),
        )
        try:
            yield child, gate
        finally:
            child.terminate()
            child.wait()


def _hand_over(caller: Caller, folder: SessionFolder, pid: int) -> None:
    process = Identity.of(pid) or Identity(pid, 0, "")
    submit_to_worker(caller, folder, Open(event=ExternalRequested(**vars(process))))
    [session] = watch(caller, [folder], lambda now: _is_lent(now[0]), DEADLINE_S)
    if session.stage != "external":
        raise NucleicError(
            "not_opened",
            f"{session.name} was not opened, because its worker did not hand it over.",
            Advice(NextCommand("show", session.name)),
            Exit.HALTED,
        )


def _is_lent(session: Session) -> bool:
    return session.stage == "external" or not session.busy


def _is_back(session: Session) -> bool:
    return session.stage not in ("external", "checkpoint", "recovery") or session.health != "ok"
