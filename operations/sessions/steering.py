"""The commands for an existing session: send, interrupt, resume and kill."""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.commands import Command, Interrupt, Kill, Resume, Send
from nucleic.core.session.info import Session
from nucleic.core.session.spending import Budget
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Delivery
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import all_agents, checked_config
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import DEADLINE_S, submit
from nucleic.operations.usage.budgets import check_and_set_budgets, warnings
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import Runtime
from nucleic.store.sessions import listing
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript.loading import load


def send(
    caller: Caller, folder: SessionFolder, text: str, delivery: Delivery, command_id: str | None
) -> Session:
    text = well_formed(text)
    check_prompt(text)
    state = load(folder).state
    # A known id means that this is a retry of an accepted command.
    if (command_id or caller.command_id) not in state.commands:
        require_present(state)
    refresh_environment(caller, folder)
    return submit_to_worker(caller, folder, Send(text=text, delivery=delivery), command_id)


def interrupt(caller: Caller, folder: SessionFolder) -> Session:
    submit_to_worker(caller, folder, Interrupt())
    return watch(caller, [folder], lambda _: not load(folder).state.interrupting, DEADLINE_S)[0]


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
    is_gone = not Runtime.of(caller.home, caller.env).environment_file(folder.id).exists()
    if is_gone or (state.halt is not None and state.halt.fatal):
        agent = all_agents(checked_config(caller.home)).get(state.setup.agent.name)
        save_environment(caller, folder.id, {**caller.env, **(agent.env if agent else {})})
