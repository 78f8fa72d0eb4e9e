"""Runs a session's agent in its own terminal interface, on the caller's terminal."""

import contextlib
import re

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.commands import Open
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.transcript.events import ExternalRequested
from nucleic.operations.caller import Caller
from nucleic.operations.session_lock import held, require_files, require_not_busy
from nucleic.operations.sessions.steering import refresh_environment, submit_to_worker
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import DEADLINE_S
from nucleic.processes import launcher
from nucleic.processes.identity import Identity
from nucleic.store.home import SessionFolder
from nucleic.workers.runtime import sandboxing
from nucleic.workers.runtime.launch import plan_launch, session_environment
from nucleic.workers.runtime.shared_logins import LoginKeeper
from nucleic.worktrees.git import WORK_TIMEOUT_S

# These describe a terminal, so they come from the caller and not from the session's first shell.
_TERMINAL_VARIABLE = re.compile(
    r"(TERM|LC|TMUX|ZELLIJ|KITTY|ITERM|WEZTERM|GHOSTTY|VTE)(_.*)?|TERMINFO(_DIRS)?|STY|LANG(UAGE)?"
    r"|COLORTERM|COLORFGBG|(NO|FORCE)_COLOR|COLUMNS|LINES|(WAYLAND_)?DISPLAY|XAUTHORITY"
)


def open_in_terminal(caller: Caller, folder: SessionFolder) -> Session:
    refusals: list[str] = []  # They wait until the agent has given the terminal back.
    with contextlib.ExitStack() as running:
        with held(caller, folder, "open") as state:
            require_files(state, "opened")
            require_not_busy(state, "opened")
            refresh_environment(caller, folder)
            spec = _terminal_spec(caller, state, refusals)
            running.enter_context(contextlib.closing(LoginKeeper(folder)))
            paused = running.enter_context(launcher.start_on_terminal(spec))
            child = paused.process
            _hand_over(caller, folder, child.pid)
        paused.resume()
        while child.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is meant for the agent.
                child.wait()
    for refusal in refusals:
        caller.notify(refusal)
    if child.returncode > 0:
        caller.notify(f"{state.setup.agent.name} exited with code {child.returncode}.")
    return watch(caller, [folder], lambda now: _is_handed_back(now[0]), WORK_TIMEOUT_S)[0]


def _terminal_spec(caller: Caller, state: State, refusals: list[str]) -> launcher.ProcessSpec:
    name, agent = state.setup.name, state.setup.agent.name
    env = session_environment(caller.home, state)
    adapter = plan_launch(state, env, resume=True).adapter
    if not (state.has_history and state.native_id):
        message = f"{name} was not opened, because {agent} has not had a turn in it yet."
        fix = Advice("give it one with: ", NextCommand("send", name, "TEXT"))
        raise NucleicError("no_conversation", message, fix, Exit.REFUSED)
    if (argv := adapter.terminal_argv()) is None:
        message = f"{name} was not opened, because Nucleic cannot open {agent} in a terminal."
        raise NucleicError(
            "unsupported", message, Advice(NextCommand("attach", name)), Exit.REFUSED
        )
    env = adapter.terminal_environment(env)
    env = {key: value for key, value in env.items() if not _TERMINAL_VARIABLE.fullmatch(key)}
    env |= {key: value for key, value in caller.env.items() if _TERMINAL_VARIABLE.fullmatch(key)}
    cwd = adapter.launch.cwd
    spec = launcher.ProcessSpec("terminal", argv, cwd, env | {"PWD": cwd})
    if state.setup.sandbox:
        sandboxing.before_turn(state, env)
    gate_for = sandboxing.unasked(caller.home, state, refusals.append)
    return sandboxing.for_agent(spec, caller.home, state, adapter, gate_for)


def _hand_over(caller: Caller, folder: SessionFolder, pid: int) -> None:
    process = Identity.of(pid) or Identity(pid, 0, "")
    submit_to_worker(caller, folder, Open(event=ExternalRequested(**vars(process))))
    [session] = watch(caller, [folder], lambda now: _is_handed_over(now[0]), DEADLINE_S)
    if session.stage != "external":
        raise NucleicError(
            "not_opened",
            f"{session.name} was not opened, because its worker did not hand it over.",
            Advice(NextCommand("show", session.name)),
            Exit.HALTED,
        )


def _is_handed_over(session: Session) -> bool:
    return session.stage == "external" or not session.busy


def _is_handed_back(session: Session) -> bool:
    return session.stage not in ("external", "checkpoint", "recovery") or session.health != "ok"
