"""Decides whether a caller may run an operation. Every such rule is applied here.

The rules for agents guard against accidents only. An agent runs as the same user, so it could edit
Nucleic's files itself.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import psutil

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import MODES, Mode
from nucleic.operations.caller import SCOPES, Caller, Principal, Scope
from nucleic.operations.declarations import AgentsMayNot, Operation
from nucleic.operations.sessions import lookup
from nucleic.processes import daemons
from nucleic.processes.system import variable
from nucleic.processes.tree import MARKER
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions import listing

if TYPE_CHECKING:  # These load pydantic, which a command that only reads does not need.
    from nucleic.approvals.rules.matching import Rule
    from nucleic.core.session.state import State
    from nucleic.core.transcript.events import Place

_calling_pid: int | None = None  # None stands for this process.


@contextlib.contextmanager
def acting_for(pid: int) -> Iterator[None]:
    """Judges calls as if that process had made them. Raises if it cannot be seen from here."""
    global _calling_pid
    if pid <= 0:
        raise ProcessLookupError
    _calling_pid = pid
    try:
        yield
    finally:
        _calling_pid = None


def authorise(caller: Caller, operation: Operation, arguments: Mapping[str, object]) -> None:
    """Raises unless the declaration lets this caller make the call. Defaults may be left out."""
    _check_scope(caller.principal, operation, arguments)
    rules = [rule for rule in operation.agents if _applies(rule, arguments)]
    if rules and (own := calling_session(caller)) is not None:
        for rule in rules:
            if not rule.only_own_session or _names(caller, arguments.get("session"), own):
                raise _refusal(rule.action)


def mode_for_child(
    parent: "State",
    wanted: Mode | None,
    default: Mode,
    place: "Place",
    agent_args: Sequence[str],
    rules: Sequence["Rule"],
    *,
    is_sandboxed: bool = False,
) -> Mode:
    """Returns the mode of a session that an agent starts. It has no more rights than its parent."""
    if parent.setup.sandbox and not is_sandboxed:
        raise _refusal("start a session without a sandbox, as it has one itself")
    widest = MODES.index("ask" if parent.planning else parent.approve)
    if wanted is not None and MODES.index(wanted) > widest:
        raise _refusal(f"start a session in a wider mode than its own ({MODES[widest]})")
    if place.in_place and place.worktree != parent.setup.place.worktree:
        raise _refusal("start a session outside a worktree")
    if agent_args:
        raise _refusal("start a session with flags for its agent")
    if place.git_dir != parent.setup.place.git_dir:
        raise _refusal("start a session in another repository, whose rules differ")
    if any(rule.session == parent.id and rule.effect != "allow" for rule in rules):
        raise _refusal("start a session that would be free of its own session's rules")
    return wanted or MODES[min(widest, MODES.index(default))]


def calling_session(caller: Caller) -> str | None:
    """Returns the id of the session in this home whose agent started this process, if any."""
    prefix = agent_marker(caller.home, "")
    for marker in _markers(caller):
        if marker is not None and marker.startswith(prefix):
            return marker.removeprefix(prefix)
    return None


def refuse_inside_agent(caller: Caller, action: str) -> None:
    """Refuses a call from inside an agent.

    This is for actions that are not operations of `Client`, such as pairing with another machine.
    """
    if calling_session(caller) is not None:
        raise _refusal(action)


def _check_scope(who: Principal, operation: Operation, arguments: Mapping[str, object]) -> None:
    needed, what = operation.scope, operation.name
    for name in operation.control_when_given:
        if arguments.get(name) is not None:
            needed, what = "control", f"{operation.name} with a changed {name}"
    require_scope(who, needed, what)


def require_scope(who: Principal, needed: Scope, what: str) -> None:
    if SCOPES.index(who.scope) < SCOPES.index(needed):
        raise NucleicError(
            "out_of_scope",
            f"Nothing was done: this device has the scope {who.scope}, and {what} needs {needed}.",
            f"give its key --scope {needed}, in authorized_keys on the host"
            if who.is_over_ssh
            else Advice(
                "pair it again, by running on the host: ", NextCommand("pair", "--scope", needed)
            ),
            Exit.REFUSED,
        )


def _applies(rule: AgentsMayNot, arguments: Mapping[str, object]) -> bool:
    is_its_case = not rule.when_given or any(map(arguments.get, rule.when_given))
    return is_its_case and not any(map(arguments.get, rule.unless_given))


def _names(caller: Caller, session: object, session_id: str) -> bool:
    return isinstance(session, str) and lookup.folder_of(caller, session).id == session_id


def _refusal(action: str) -> NucleicError:
    return NucleicError(
        "inside_agent",
        f"An agent may not {action}, and this command comes from inside one.",
        "ask the user to run it in their own terminal",
        Exit.REFUSED,
    )


def _markers(caller: Caller) -> Iterator[str | None]:
    yield caller.env.get(MARKER)
    yield os.environ.get(MARKER)
    for ancestor in psutil.Process(_calling_pid).parents():
        yield variable(ancestor.pid, MARKER)
        # A daemon that has cleared its environment is still a descendant of its worker.
        if daemons.is_ours(ancestor.pid):
            workers = {
                session.worker_pid: session.id for session in listing.current_sessions(caller.home)
            }
            if ancestor.pid in workers:
                yield agent_marker(caller.home, workers[ancestor.pid])
            return
