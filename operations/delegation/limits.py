"""Holds a tree of delegated sessions to the limits on its depth and size."""

import contextlib
from collections.abc import Iterator

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import CHILDREN_MAX, DELEGATION_DEPTH_MAX, DESCENDANTS_MAX
from nucleic.operations.delegation.delegators import Delegator
from nucleic.store.locks import Lock
from nucleic.store.sessions import lineage
from nucleic.store.transcript.loading import load

_LOCK_WAIT_S = 45.0


@contextlib.contextmanager
def one_at_a_time(delegator: Delegator) -> Iterator[None]:
    """One lock serves the whole tree, so that parallel calls cannot pass a limit together."""
    delegator.make_records()
    lock = Lock.acquire(_root(delegator).records / ".starting", "delegate", _LOCK_WAIT_S)
    if lock is None:
        message = "Nothing was done, because other sessions are still being started."
        raise NucleicError("session_busy", message, "call again", Exit.REFUSED)
    with lock:
        yield


def check_depth(delegator: Delegator, *, child_delegates: bool) -> None:
    depth = len(_line_of(delegator))  # That of the new session.
    if depth + child_delegates > DELEGATION_DEPTH_MAX:
        raise NucleicError(
            "too_deep",
            f"No session was started, because delegation goes {DELEGATION_DEPTH_MAX} levels deep.",
            "do the task yourself" if depth > DELEGATION_DEPTH_MAX else "leave out `delegate`",
            Exit.REFUSED,
        )


def check_room_to_work(delegator: Delegator) -> None:
    if sum(child.status != "stopped" for child in delegator.children()) >= CHILDREN_MAX:
        raise NucleicError(
            "too_many_children",
            f"Nothing was started, because you have {CHILDREN_MAX} sessions that are not stopped.",
            "`stop` one that has finished, or `send` the task to it",
            Exit.REFUSED,
        )


def check_room_in_tree(delegator: Delegator) -> None:
    tops = [delegator.home.session(child.id) for child in _root(delegator).children()]
    below = sum(not state.archived for top in tops for _, state in lineage.descendants(top))
    if len(tops) + below >= DESCENDANTS_MAX:
        raise NucleicError(
            "too_many_descendants",
            f"No session was started, because {DESCENDANTS_MAX} have been delegated already.",
            "`send` the task to one of yours, or ask the user to remove some with `nucleic rm`",
            Exit.REFUSED,
        )


def _root(delegator: Delegator) -> Delegator:
    line = _line_of(delegator)
    return Delegator.of_session(delegator.home, line[-1]) if line else delegator


def _line_of(delegator: Delegator) -> list[str]:
    """The ids of the delegating session and of those above it."""
    if (parent := delegator.parent) is None:
        return []
    return [parent.id, *(above.id for above in lineage.ancestors(parent, load(parent).state))]
