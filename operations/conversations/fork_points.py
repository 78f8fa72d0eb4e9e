"""Finds the place in a session's transcript, and in its agent's conversation, for a fork."""

import re
from dataclasses import dataclass

from pydantic_core import from_json

from nucleic.adapters.history import NativeTurn, Unreadable
from nucleic.core.session import fold
from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.core.transcript.values import ForkPoint
from nucleic.operations.conversations.sandbox_files import SandboxFiles
from nucleic.operations.sessions.agents import Prepared
from nucleic.operations.sessions.inquiry import inquiry, known_forms_only
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import incoming
from nucleic.store.transcript.reader import Reader, whole
from nucleic.workers.runtime.carried_conversation import BLOB_NAME, packed

_CHANGES_TO_FILES = (e.Rewound, e.BaseUpdated, e.Landed)
_POSITION = re.compile(r"[!-~]{1,200}")  # It goes into a command line.
_NO_FORK = "the agent has no fork that Nucleic can use for that turn"


@dataclass(frozen=True)
class Past:
    """A session as it was after one of its turns."""

    state: State
    records: list[Record]
    # The nonce of each later turn's prompt, in order. A turn that Nucleic did not send has None.
    later: list[str | None]


def past_of(folder: SessionFolder, turn: int, *, has_present_files: bool) -> Past:
    reader = Reader(folder)
    rows = reader.read()
    state, records, later = fold.begin(next(rows)), list[Record](), list[str | None]()
    is_handed_on = False
    for record in rows:
        if isinstance(record.event, e.TurnStarted | e.ExternalOpened) and (
            later or fold.fold(state, [record]).turns > turn
        ):
            later.append(from_json(reader.last_line).get("private", {}).get("nonce"))
        elif not later:
            has_ended = state.turns == turn and state.turn is None
            # An agent that took over after the turn did not hold it.
            is_handed_on |= has_ended and isinstance(record.event, e.AgentChanged)
            state = state if is_handed_on else fold.fold(state, [record])
            # A turn's checkpoint lacks what was done to the files after that turn.
            is_after = has_ended and not has_present_files
            if not (is_after and isinstance(record.event, _CHANGES_TO_FILES)):
                records += [] if isinstance(record.event, e.TextDelta) else [whole(folder, record)]
    return Past(state, records, later)


def native(
    folder: SessionFolder, past: Past, agent: Prepared
) -> tuple[ForkPoint, dict[str, bytes]]:
    """Returns where the agent can fork its conversation, or raises `Unreadable` with the cause.

    For a sandboxed session it also returns the blob that carries the conversation to the fork.
    """
    then = past.state
    if then.setup.agent.name != agent.spec.name:
        raise Unreadable(f"the conversation was held by {then.setup.agent.name}")
    if then.fork_from is not None:
        carried = incoming.attachment(folder, BLOB_NAME)
        return then.fork_from, {BLOB_NAME: carried} if carried else {}
    lacks_it = then.summary_due or (then.introduction and then.introduction.needs_brief)
    if then.native_id is None or lacks_it:
        raise Unreadable("the agent did not hold the conversation at that turn")
    native_id, worktree = then.native_id, then.setup.place.worktree
    if not then.setup.sandbox:
        with inquiry(agent.adapter, agent.env) as access:
            history = agent.adapter.history(access)
            turns = history.turns(native_id, worktree) if history else []
        return _point(past, native_id, turns), {}
    if (stored := agent.adapter.stored(SandboxFiles(folder))) is None:
        raise Unreadable(_NO_FORK)
    with known_forms_only():
        point = _point(past, native_id, stored.turns(native_id, worktree))
        return point, {BLOB_NAME: packed(stored.files(native_id, worktree))}


def _point(past: Past, native_id: str, turns: list[NativeTurn]) -> ForkPoint:
    for nonce in past.later:
        if nonce is None:
            raise Unreadable("it is not known where that turn ends in the agent's conversation")
        index = next((i for i, turn in enumerate(turns) if nonce in turn.nonces), None)
        if index is not None:
            del turns[index:]
            break
    if not turns or turns[-1].end is None or not _POSITION.fullmatch(turns[-1].end):
        raise Unreadable(_NO_FORK)
    return ForkPoint(native_id=native_id, position=turns[-1].end)
