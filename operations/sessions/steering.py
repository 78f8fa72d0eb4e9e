"""The commands for an existing session: send, unsend, interrupt, resume and kill."""

from collections.abc import Sequence

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import admit, check_prompt
from nucleic.core.session.commands import Command, Interrupt, Kill, Resume, Send, Unsend
from nucleic.core.session.info import Session
from nucleic.core.session.spending import Budget
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Delivery, PromptQueued, PromptsCancelled
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config, environment_of
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.uploads import Upload
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import DEADLINE_S, new_command_id, submit
from nucleic.operations.usage.budgets import check_and_set_budgets, warnings
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import Runtime, engine_environment_id, environment_id
from nucleic.store.sessions import incoming, lineage, listing
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import Reader, record_at


def send(
    caller: Caller,
    folder: SessionFolder,
    text: str,
    delivery: Delivery,
    command_id: str | None,
    uploads: Sequence[Upload] = (),
) -> Session:
    text = well_formed(text)
    check_prompt(text)
    state, command = load(folder).state, Send(text=text, delivery=delivery)
    # A known id means that this is a retry of an accepted command.
    is_retry = (command_id or caller.command_id) in state.commands
    if not is_retry:
        require_present(state)
    refresh_environment(caller, folder)
    if uploads and not is_retry:
        command = _with_attachments(caller, folder, state, command, uploads)
    return submit_to_worker(caller, folder, command, command_id)


def _with_attachments(
    caller: Caller, folder: SessionFolder, state: State, command: Send, uploads: Sequence[Upload]
) -> Send:
    """Stores the files once nothing is known that would refuse the prompt."""
    from nucleic.operations.sessions import attaching
    from nucleic.workers.runtime.launch import adapter_for, session_environment

    attached, spec = attaching.checked(command.text, uploads), state.setup.agent
    admit(state, "", command)
    env = session_environment(caller.home, state)
    attaching.require_taken(
        attached, spec.name, adapter_for(spec, state.setup.place.repo, env), env
    )
    incoming.save(folder, attached.blobs)
    return command.model_copy(
        update={"kind": "send_with_attachments", "attachments": attached.files}
    )


def unsend(caller: Caller, folder: SessionFolder) -> list[str]:
    """Returns the texts of the prompts that were withdrawn."""
    command_id, before = new_command_id(), load(folder).state.seq
    submit_to_worker(caller, folder, Unsend(), command_id)
    for record in Reader(folder, before).read():
        if isinstance(record.event, PromptsCancelled) and record.event.command_id == command_id:
            prompts = (record_at(folder, seq).event for seq in record.event.prompts)
            return [prompt.text for prompt in prompts if isinstance(prompt, PromptQueued)]
    return []


def interrupt(caller: Caller, folder: SessionFolder) -> Session:
    submit_to_worker(caller, folder, Interrupt())
    watch(caller, [folder], lambda _: not load(folder).state.interrupting, DEADLINE_S)
    return listing.session(caller.home, folder)  # What `watch` read may be older than its test.


def resume(caller: Caller, folder: SessionFolder, budget: Budget, for_today: Budget) -> Session:
    state = load(folder).state
    if not (state.archived or state.external):  # Those sessions refuse to resume anyway.
        check_and_set_budgets(caller, state, budget, for_today)
    refresh_environment(caller, folder)
    session = submit_to_worker(caller, folder, Resume(budget=budget))
    if budget or for_today:
        for warning in warnings(caller.home, state.setup.agent, budget):
            caller.notify(warning)
    return session


def kill(caller: Caller, folder: SessionFolder) -> Session:
    submit(caller, folder.id, Kill())
    # These would stop by themselves in a moment. This way they have when the command returns.
    for child, _ in lineage.descendants(folder):
        if child.kill_intent.exists():
            submit(caller, child.id, Kill(), new_command_id())
    return listing.session(caller.home, folder)


def require_present(state: State) -> None:
    if (missing := missing_files(describe(state), state.admin_dir)) is not None:
        raise missing


def submit_to_worker(
    caller: Caller, folder: SessionFolder, command: Command, command_id: str | None = None
) -> Session:
    session = listing.session(caller.home, folder)
    if session.health == "unresponsive":
        raise NucleicError(
            "unresponsive",
            f"Nothing was sent, because the worker of {session.name} does not answer.",
            Advice(NextCommand("kill", session.name), " && ", NextCommand("resume", session.name)),
            Exit.HALTED,
        )
    submit(caller, folder.id, command, command_id)
    return listing.session(caller.home, folder)


def refresh_environment(caller: Caller, folder: SessionFolder) -> None:
    """Gives the session the caller's environment, if it needs a new one.

    It needs one if its own is gone, or is the likely reason that its agent failed.
    """
    state = load(folder).state
    if state.archived:
        return
    runtime, current = Runtime.of(caller.home, caller.env), state.setup.agent.name
    membership, for_engine = state.setup.workflow, engine_environment_id(state.id)
    is_judged = membership is not None and membership.judged != "until_ended"
    if is_judged and not runtime.environment_file(for_engine).exists():
        save_environment(caller, for_engine, caller.env)
    for name in {state.first_agent, current, *(spec.name for spec in state.setup.fallbacks)}:
        saved_as = environment_id(state.id, name, state.first_agent)
        has_failed = name == current and state.halt is not None and state.halt.fatal
        if has_failed or not runtime.environment_file(saved_as).exists():
            save_environment(
                caller, saved_as, environment_of(checked_config(caller.home), caller.env, name)
            )
