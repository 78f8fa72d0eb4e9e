"""Has the supervisor store a new session. `run`, `fork` and `import` all end here."""

from collections.abc import Callable, Sequence

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.commands import Create, CreateKind
from nucleic.core.session.info import Session
from nucleic.core.transcript.events import Event, SessionStarted
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.agents import Prepared
from nucleic.operations.sessions.attaching import Attached
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import command_id_for, submit
from nucleic.operations.usage import budgets
from nucleic.store.runtime import Runtime, environment_id
from nucleic.store.sessions import incoming
from nucleic.store.transcript.loading import load
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git


def start_once(caller: Caller, given_id: str | None, create: Callable[[str], None]) -> Session:
    """Calls `create` with the command's id, unless this is a retry, and waits for the worktree."""
    command_id = command_id_for(caller, given_id)
    folder = caller.home.session(names.session_id(command_id))
    if not folder.path.exists():
        create(command_id)
    session = watch(caller, [folder], lambda now: _has_started_or_never_will(now[0]), None)[0]
    if session.status == "failed" and load(folder).state.admin_dir is None:
        raise NucleicError(
            "worktree_failed",
            f"Session {session.name} could not start: {session.reason}",
            session.fix or "",
            Exit.HALTED,
        )
    return session


def store(
    caller: Caller,
    command_id: str,
    draft: SessionStarted,
    agents: Sequence[Prepared],
    prompt: str,
    attached: Attached,
    history: Sequence[Event] = (),
    *,
    may_rename: bool = False,
) -> None:
    """`agents` holds the session's own agent, and then its fallbacks."""
    session_id, has_files = names.session_id(command_id), bool(attached.blobs or history)
    command = Create(
        kind=_kind_for(draft, has_files=has_files),
        draft=draft,
        prompt=prompt,
        attachments=attached.files,
        has_history=bool(history),
        name_is_fixed=draft.name_was_typed and not may_rename,
        branches=repository.session_branches(Git.of_repository(draft.place.git_dir, caller.env)),
    )
    try:
        for agent in agents:
            saved_as = environment_id(session_id, agent.spec.name, draft.agent.name)
            save_environment(caller, saved_as, agent.env)
        if has_files:
            incoming.save(incoming.waiting_for(caller.home, session_id), attached.blobs, history)
        submit(caller, session_id, command, command_id)
    except NucleicError as error:
        if error.code not in ("no_answer", "runtime_unusable"):
            Runtime.of(caller.home).delete_environments(session_id)
            incoming.discard(caller.home, session_id)
        raise
    for agent in agents:
        for warning in budgets.warnings(caller.home, agent.spec, draft.budget):
            caller.notify(warning)


def _kind_for(draft: SessionStarted, *, has_files: bool) -> CreateKind:
    """An older service ignores fields that it does not know, but refuses an unknown kind."""
    if draft.workflow or draft.shared_budgets or draft.read_only or draft.delegate:
        return "create_linked"
    if draft.sandbox:
        return "create_sandboxed"
    is_extended = has_files or draft.fallbacks or draft.issue or draft.pull_request
    return "create_extended" if is_extended else "create"


def _has_started_or_never_will(session: Session) -> bool:
    """With no prompt there is nothing to follow, so the agent's start is awaited too."""
    awaited = (
        ("worktree", "recovery") if session.queued_prompts else ("worktree", "recovery", "agent")
    )
    return not session.busy or session.stage not in awaited
