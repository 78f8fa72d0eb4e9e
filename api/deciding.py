"""The inbox of requests, and answers to them."""

from collections.abc import Sequence

from nucleic.api.context import Caller
from nucleic.api.results import Approval
from nucleic.api.steering import submit_to_worker
from nucleic.core import jsonlines
from nucleic.core.admission import pending_request, unknown_approval
from nucleic.core.calls import Decision
from nucleic.core.commands import Decide
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.events import ApprovalRequested
from nucleic.core.model import Json
from nucleic.core.records import Record
from nucleic.core.state import State
from nucleic.store import listing
from nucleic.store.home import SESSION_ID, SessionFolder
from nucleic.store.loading import load
from nucleic.store.transcript import record_at


def approvals(caller: Caller, folders: Sequence[SessionFolder]) -> list[Approval]:
    """Oldest first. Those of a dead worker are left out, as they are bound to be abandoned."""
    found: list[Approval] = []
    for folder in folders:
        if listing.session(caller.home, folder).status == "waiting":
            state = load(folder).state
            found += (_approval(state, record_at(folder, request.seq)) for request in state.pending)
    return sorted(found, key=lambda approval: approval.requested_at)


def decide(
    caller: Caller,
    approval_id: str,
    *,
    allow: bool,
    input: Json | None = None,
    answers: Sequence[str] = (),
    message: str | None = None,
    stop: bool = False,
) -> None:
    session_id = approval_id.rpartition("-")[0]
    if not SESSION_ID.fullmatch(session_id) or not caller.home.session(session_id).path.is_dir():
        raise unknown_approval(approval_id)
    folder = caller.home.session(session_id)
    pending_request(load(folder).state, approval_id)  # Spares a late answer the trip.
    decision = Decision(
        allow=allow,
        input=None if input is None else _checked(input),
        answers=tuple(map(jsonlines.well_formed, answers)),
        message=jsonlines.well_formed(message) if message else None,
        stop=stop,
    )
    submit_to_worker(caller, folder, Decide(approval=approval_id, decision=decision))


def _checked(input: Json) -> Json:
    """What is allowed must be exactly what was given, so nothing may need mending."""
    try:
        if isinstance(input, dict) and jsonlines.parse(jsonlines.encode(input)) == input:
            return input
    except (RecursionError, TypeError, ValueError):
        pass
    raise NucleicError(
        "bad_input",
        "The approval still waits: the input must be a plain JSON object, not deeply nested.",
        "start from the input in: nucleic approvals --json",
        Exit.USAGE,
    )


def _approval(state: State, record: Record) -> Approval:
    event = record.event
    assert isinstance(event, ApprovalRequested)
    return Approval(
        id=event.id,
        session=state.id,
        session_name=state.setup.name,
        agent=state.setup.agent.name,
        kind=event.approval_kind,
        tool=event.tool,
        risk=event.risk,
        summary=event.summary,
        input=event.input,
        options=list(event.options),
        command=event.action.command,
        cwd=event.action.cwd,
        paths=list(event.action.paths),
        diff=event.action.diff,
        url=event.action.url,
        plan=event.plan,
        questions=[question.model_dump(mode="json") for question in event.questions],
        reason=event.reason,
        requested_at=record.time,
    )
