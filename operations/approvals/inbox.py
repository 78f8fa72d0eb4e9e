"""Lists pending approval requests, and answers them."""

from collections.abc import Sequence

from nucleic.approvals.rules.matching import Rule
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.core.session.admission import pending_request, unknown_approval
from nucleic.core.session.commands import Decide
from nucleic.core.session.state import State
from nucleic.core.text import jsonlines
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import ApprovalRequested
from nucleic.core.transcript.records import Record
from nucleic.operations import results
from nucleic.operations.caller import Caller
from nucleic.operations.results import Approval
from nucleic.operations.sessions.steering import submit_to_worker
from nucleic.store import placed
from nucleic.store.home import SESSION_ID, SessionFolder
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import record_at


def approvals(
    caller: Caller, folders: Sequence[SessionFolder], *, with_cluster: bool = False
) -> list[Approval]:
    """Lists pending requests, oldest first.

    A dead worker's requests are left out, because recovery will abandon them.
    """
    found: list[Approval] = []
    for folder in folders:
        if listing.session(caller.home, folder).status == "waiting":
            state = load(folder).state
            found += (_approval(state, record_at(folder, request.seq)) for request in state.waiting)
    for record in placed.current(caller.home) if with_cluster else ():
        found += (Approval(**each) for each in record.approvals)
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
    folder = _folder(caller, approval_id)
    # A known id means that this command is a retry.
    if caller.command_id not in (state := load(folder).state).commands:
        pending_request(state, approval_id)  # Raises early if the request is no longer pending.
    decision = Decision(
        allow=allow,
        input=None if input is None else _checked(input),
        answers=tuple(map(jsonlines.well_formed, answers)),
        message=jsonlines.well_formed(message) if message else None,
        stop=stop,
    )
    submit_to_worker(
        caller, folder, Decide(approval=approval_id, decision=decision, by=caller.principal.label)
    )


def proposed_rules(caller: Caller, approval_id: str, scope: str) -> list[Rule]:
    from nucleic.approvals.rules.proposals import propose
    from nucleic.approvals.session_policy import SessionPolicy, repository_of
    from nucleic.worktrees.snapshots.recoverable import backups_of

    folder, gate = _folder(caller, approval_id), SessionPolicy(caller.home, backups_of)
    state = load(folder).state
    request = record_at(folder, pending_request(state, approval_id).seq).event
    assert isinstance(request, ApprovalRequested)
    repo = repository_of(state.setup.place.git_dir)
    scopes = {"session": {"session": state.id}, "repo": {"repo": repo}, "everywhere": {}}
    if scope not in scopes:
        raise NucleicError(
            "bad_choice",
            f"{scope!r} is not a valid scope.",
            f"give {' or '.join(scopes)}",
            Exit.USAGE,
        )
    rules = propose(request.tool, gate.judge(state, request), gate.path_context(state))
    return [rule.model_copy(update=scopes[scope]) for rule in rules]


def approve_always(caller: Caller, approval_id: str, scope: str) -> list[results.Rule]:
    from nucleic.operations.approvals import rules as approvals_rules

    rules = proposed_rules(caller, approval_id, scope)
    if not rules:
        folder = _folder(caller, approval_id)
        request = record_at(folder, pending_request(load(folder).state, approval_id).seq).event
        assert isinstance(request, ApprovalRequested)
        why = request.no_rule_because or (
            "it is not a tool call, part of it cannot be read, or one of your rules says to ask"
        )
        raise NucleicError(
            "no_rule_fits",
            f"Approval {approval_id} still waits, because no rule can safely cover it: {why}.",
            Advice("allow it once with: ", NextCommand("approve", approval_id)),
            Exit.REFUSED,
        )
    # Decide first, so that no rule is saved if someone else has already answered.
    decide(caller, approval_id, allow=True)
    try:
        return approvals_rules.save(caller, rules)
    except NucleicError as error:
        message = f"Approval {approval_id} was allowed. {error.message}"
        raise NucleicError(error.code, message, error.fix) from None


def _folder(caller: Caller, approval_id: str) -> SessionFolder:
    session_id = approval_id.rpartition("-")[0]
    if not SESSION_ID.fullmatch(session_id) or not caller.home.session(session_id).path.is_dir():
        raise unknown_approval(approval_id)
    return caller.home.session(session_id)


def _checked(input: Json) -> Json:
    """Returns the input if it survives JSON unchanged, so exactly what was given is allowed."""
    try:
        if isinstance(input, dict) and jsonlines.parse(jsonlines.encode(input)) == input:
            return input
    except (RecursionError, TypeError, ValueError):
        pass
    raise NucleicError(
        "bad_input",
        "The approval still waits: the input must be a plain JSON object, not deeply nested.",
        Advice("start from the input in: ", NextCommand("approvals", "--json")),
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
        asks_because=event.asks_because,
        no_rule_because=event.no_rule_because,
    )
