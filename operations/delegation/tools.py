"""Performs the seven delegation tools. No other operation can be reached through them."""

from dataclasses import replace

from nucleic.adapters import delegation_protocol as protocol
from nucleic.adapters import delegation_tools as t
from nucleic.core.errors import NucleicError
from nucleic.core.limits import DELEGATION_TEXT_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.info import Session
from nucleic.core.session.spending import Budget
from nucleic.core.text.display import cut, one_line
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Delivery
from nucleic.operations.caller import Caller
from nucleic.operations.delegation import limits, patches, starting, waiting
from nucleic.operations.delegation.delegators import Delegator
from nucleic.operations.sessions import reading, steering
from nucleic.store.sessions import lineage

_FACTS = ("id", "name", "agent", "approve", "sandbox", "status", "turns", "cost_usd")
_NOTES_MAX = 8
_NEEDS_PERSON = "The user has been asked. You cannot answer; `wait` with `through_approvals`."


def answer(caller: Caller, delegator: Delegator, call: protocol.Call) -> bytes:
    notes: list[str] = []
    try:
        value = _perform(replace(caller, notify=notes.append), delegator, call.arguments)
    except NucleicError as error:
        return protocol.refusal(call.id, error)
    except OSError as error:
        message = f"The call failed, because a file cannot be used: {error.strerror}."
        return protocol.refusal(call.id, NucleicError("home_unusable", message, "tell the user"))
    shown = [one_line(note, 500) for note in notes[:_NOTES_MAX]]
    return protocol.result(call.id, value | ({"notes": shown} if shown else {}))


def _perform(caller: Caller, delegator: Delegator, asked: t.Arguments) -> Json:
    match asked:
        case t.Start():
            return _summary(starting.start(caller, delegator, asked))
        case t.Wait():
            sessions, timed_out = waiting.wait(caller, delegator, asked)
            room = DELEGATION_TEXT_CHARS_MAX // max(len(sessions), 1)
            shown = [_with_reply(caller, each, room) for each in sessions]
            return {"timed_out": timed_out, "sessions": shown}
        case t.Send():
            return _summary(_send(caller, delegator, asked))
        case t.Show():
            return _with_reply(caller, delegator.child(asked.session), DELEGATION_TEXT_CHARS_MAX)
        case t.Diff():
            return patches.work_of(caller, delegator, delegator.child(asked.session), asked.turn)
        case t.Stop():
            child = delegator.child(asked.session)
            return _summary(steering.kill(caller, caller.home.session(child.id)))
        case _:
            return {"sessions": list(map(_summary, delegator.children()))}


def _send(caller: Caller, delegator: Delegator, asked: t.Send) -> Session:
    check_prompt(well_formed(asked.text))
    with limits.one_at_a_time(delegator):
        child = delegator.child(asked.session)
        folder, parent = caller.home.session(child.id), delegator.parent
        if parent is not None:
            lineage.refuse_if_stopped(parent)
        if child.status == "stopped":
            limits.check_room_to_work(delegator)
            steering.resume(caller, folder, Budget(), Budget())
        delivery: Delivery = "interrupt" if asked.interrupt else "queue"
        session = steering.send(caller, folder, asked.text, delivery, None)
    try:
        if parent is not None:  # A stop that came meanwhile may have passed this child over.
            lineage.refuse_if_stopped(parent)
    except NucleicError:
        steering.kill(caller, folder)
        raise
    return session


def _summary(session: Session) -> Json:
    facts: Json = {name: getattr(session, name) for name in _FACTS}
    facts["task"] = one_line(session.prompt or "", 120)
    if session.reason:
        facts["reason"] = one_line(session.reason, 300)
    if session.status == "waiting":
        facts |= {"needs_person": one_line(session.needs_text or "", 200), "next": _NEEDS_PERSON}
    if session.status == "queued":
        facts["next"] = "It waits for a slot, and `wait` makes room for it."
    return facts


def _with_reply(caller: Caller, session: Session, room: int) -> Json:
    has_reply = not session.busy and session.health != "damaged"
    reply = reading.reply(caller.home.session(session.id)) if has_reply else None
    changes = {"lines_added": session.lines_added, "lines_removed": session.lines_removed}
    return _summary(session) | changes | {"reply": reply and cut(reply, room)}
