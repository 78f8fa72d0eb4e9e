"""Decides whether a session accepts a command, and builds the row that records it.

A command takes exactly one row, so it is stored whole or not at all. The holder of the session's
lock calls this module. That is the worker, or the supervisor if there is no worker.
"""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import PROMPT_BYTES_MAX, QUEUED_PROMPTS_MAX
from nucleic.core.session.commands import (
    Command,
    Configure,
    Decide,
    Handoff,
    Interrupt,
    Note,
    Open,
    Reconsider,
    Resume,
    Send,
    Unsend,
    not_understood,
)
from nucleic.core.session.spending import Excess
from nucleic.core.session.state import Pending, State
from nucleic.core.session.status import status_of
from nucleic.core.text.display import counted
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities, Decision

_OF_REMOVAL = (e.PromptsCancelled, e.SessionArchived)


def admit(state: State, command_id: str, command: Command) -> e.Event | None:
    """Returns the event that records the command, or None for a retry or if nothing changes."""
    if command_id in state.commands:
        return None
    if state.archived and not isinstance(command, Note | Reconsider):
        raise NucleicError(
            "archived",
            f"Nothing was changed, because {state.setup.name} was removed.",
            Advice("bring it back with: ", NextCommand("restore", state.id)),
            Exit.HALTED,
        )
    if isinstance(command, Send | Interrupt | Resume | Open | Handoff):
        refuse_if_external(state)
    match command:
        case Open():
            if state.agent_active or state.has_work or state.awaits_dependencies:
                raise busy(state, "opened")
            return command.event.model_copy(update={"command_id": command_id})
        case Note():
            if isinstance(command.event, _OF_REMOVAL) and not state.stopped:
                raise NucleicError(
                    "session_busy",
                    f"{state.setup.name} was not removed, because it was resumed meanwhile.",
                    Advice(NextCommand("rm", state.setup.name)),
                    Exit.REFUSED,
                )
            return command.event.model_copy(update={"command_id": command_id})
        case Send():
            _check_send(state, command)
            return e.PromptQueued(
                command_id=command_id,
                text=command.text,
                delivery=command.delivery,
                attachments=command.attachments,
            )
        case Unsend():
            # A prompt that continues a cut-off turn is not the user's, and `interrupt` stops that.
            prompts = tuple(p.seq for p in state.queue if p.asks == (p.seq,))
            withdrawn = e.PromptsCancelled(
                command_id=command_id, prompts=prompts, reason=e.WITHDRAWN
            )
            return withdrawn if prompts else None
        case Handoff():
            if state.agent_active:
                raise busy(state, "handed over")
            previous = state.setup.agent.name
            return e.AgentChanged(command_id=command_id, agent=command.agent, previous=previous)
        case Interrupt():
            is_at_work = state.agent_active or state.has_work or state.awaits_verdict
            goes_on = is_at_work or state.resumes_on_reset
            return e.InterruptRequested(command_id=command_id) if goes_on else None
        case Resume():
            if not (state.stopped or state.halt is not None or command.budget):
                return None
            return e.SessionResumed(command_id=command_id, budget=command.budget)
        case Decide():
            return _resolution(state, command_id, command)
        case Configure():
            check_mode(command.approve, is_sandboxed=state.setup.sandbox)
            return e.SettingsChanged(command_id=command_id, **command.model_dump(exclude={"kind"}))
        case Reconsider():
            return None
        case _:
            raise not_understood()


def check_mode(mode: str | None, *, is_sandboxed: bool) -> None:
    if mode == "all" and not is_sandboxed:
        raise NucleicError(
            "needs_sandbox",
            "The mode `all` lets an agent run any command unasked, so it needs a sandbox.",
            "start a session with --sandbox, or use --approve auto",
            Exit.USAGE,
        )


def refuse_if_external(state: State) -> None:
    if state.external is not None:
        name = state.setup.name
        raise NucleicError(
            "session_external",
            f"Nothing was changed, because {name} is open in its agent's own interface.",
            Advice(
                f"exit that first (pid {state.external.pid}), or end it with: ",
                NextCommand("kill", name),
            ),
            Exit.REFUSED,
        )


def busy(state: State, action: str) -> NucleicError:
    """Returns the error for a busy session. `action` is a past participle, such as "merged"."""
    name = state.setup.name
    only_background = state.background and state.turn is None and not state.has_work
    doing = "has background work under way" if only_background else f"is {status_of(state)}"
    first = "approvals" if status_of(state) == "waiting" else "wait"
    return NucleicError(
        "session_busy",
        f"{name} was not {action}, because it {doing}.",
        Advice(NextCommand(first, name), ", or: ", NextCommand("interrupt", name)),
        Exit.REFUSED,
    )


def over_budget(state: State, excess: Excess) -> NucleicError:
    return NucleicError(
        "over_budget",
        f"{state.setup.name} was not resumed, because {excess.reason}.",
        excess.raising_command(state.setup.name),
        Exit.REFUSED,
    )


def check_prompt(text: str) -> None:
    if not text.strip():
        raise NucleicError(
            "empty_prompt",
            "The prompt is empty, so there is nothing to give the agent.",
            "give the text in quotes, or pipe it in and pass -",
            Exit.USAGE,
        )
    if len(text.encode()) > PROMPT_BYTES_MAX:
        raise prompt_too_large()


def prompt_too_large() -> NucleicError:
    return NucleicError(
        "prompt_too_large",
        f"The prompt is over the limit of {PROMPT_BYTES_MAX:,} bytes.",
        "save the text in a file, and name that file in a short prompt",
    )


def options_for(request: e.Request, capabilities: Capabilities) -> tuple[str, ...]:
    """Lists the answers that this agent accepts for this request."""
    options = ["answer" if request.approval_kind == "question" else "allow"]
    if capabilities.modified_input and request.approval_kind == "tool":
        options.append("allow_with_input")
    options.append("deny")
    if capabilities.deny_message:
        options.append("deny_with_message")
    return (*options, "deny_and_stop")


def approval_id(session: str, number: int) -> str:
    return f"{session}-{number}"


def pending_request(state: State, approval: str) -> Pending:
    for request in state.pending:
        if request.id == approval:
            return request
    number = approval.removeprefix(f"{state.id}-")
    if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= state.approvals):
        raise unknown_approval(approval)
    fate = "was already answered"
    for answer in state.answers:
        if answer.id == approval:
            past = {"allow": "allowed", "deny": "denied"}.get(answer.decision)
            fate = f"was already {past} by {answer.by}" if past else f"was abandoned ({answer.by})"
    raise NucleicError(
        "already_answered",
        f"Approval {approval} {fate}, so this answer changed nothing.",
        Advice("see what is still waiting with: ", NextCommand("approvals")),
        Exit.REFUSED,
    )


def unknown_approval(approval: str) -> NucleicError:
    return NucleicError(
        "unknown_approval",
        f"No approval has the id {approval!r}.",
        Advice("list the ids with: ", NextCommand("approvals")),
    )


def _check_send(state: State, command: Send) -> None:
    check_prompt(command.text)
    name = state.setup.name
    if state.stopped:
        raise NucleicError(
            "session_stopped",
            f"The prompt was not queued, because {name} is stopped.",
            Advice(NextCommand("resume", name)),
            Exit.HALTED,
        )
    if len(state.queue) >= QUEUED_PROMPTS_MAX:
        raise NucleicError(
            "queue_full",
            f"The prompt was not queued, because {name} has {QUEUED_PROMPTS_MAX} waiting already.",
            Advice("let it catch up with: ", NextCommand("wait", name)),
            Exit.REFUSED,
        )
    if command.delivery == "steer" and state.capabilities and not state.capabilities.steering:
        raise NucleicError(
            "unsupported",
            f"The prompt was not sent, because {state.setup.agent.name} cannot be steered.",
            "send it without --steer, or with --interrupt",
            Exit.REFUSED,
        )


def _resolution(state: State, command_id: str, command: Decide) -> e.ApprovalResolved:
    request, decision = pending_request(state, command.approval), command.decision
    for option in _options_used(decision):
        if option not in request.options:
            raise NucleicError(
                "unsupported",
                f"Approval {request.id} still waits: this {request.kind} request from "
                f"{state.setup.agent.name} cannot be given {option.replace('_', ' ')!r}.",
                f"answer it with one of: {', '.join(request.options).replace('_', ' ')}",
                Exit.REFUSED,
            )
    if decision.answers and len(decision.answers) != request.questions:
        raise NucleicError(
            "wrong_answer_count",
            f"Approval {request.id} asks {counted(request.questions, 'question')}, "
            f"and got {counted(len(decision.answers), 'answer')}.",
            "give one argument for each question, in quotes if it has spaces",
            Exit.USAGE,
        )
    return e.ApprovalResolved(
        command_id=command_id,
        id=request.id,
        decision="allow" if decision.allow else "deny",
        by=command.by,
        input=decision.input,
        answers=decision.answers,
        message=decision.message,
        stop=decision.stop,
    )


def _options_used(decision: Decision) -> list[str]:
    used = {
        "answer": decision.allow and bool(decision.answers),
        "allow": decision.allow and not decision.answers,
        "allow_with_input": decision.input is not None,
        "deny_with_message": decision.message is not None,
        "deny_and_stop": decision.stop,
    }
    return [option for option, is_used in used.items() if is_used]
