"""Hands a session, with its worktree and its queue, to another agent or account."""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import admit, check_prompt
from nucleic.core.session.commands import Handoff, Send
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.session_lock import held
from nucleic.operations.sessions import agents, starting
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.sessions.steering import require_present, submit_to_worker
from nucleic.operations.submission import command_id_for
from nucleic.operations.usage import budgets
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import environment_id
from nucleic.store.sessions import listing


def handoff(caller: Caller, folder: SessionFolder, options: RunOptions) -> Session:
    if prompt := well_formed(options.prompt):
        check_prompt(prompt)
    starting.check_options(options)
    command_id = command_id_for(caller, options.command_id)
    # While the session is held, the new agent cannot start a turn that lacks the prompt.
    with held(caller, folder, "handoff") as state:
        if command_id not in state.commands:
            submit_to_worker(caller, folder, _prepared(caller, state, options), command_id)
        if prompt:
            # `interrupt` puts the prompt first, and in the place of the turn that was cut off. If
            # there has been no turn, the task is still in the queue and must go before it.
            send = Send(text=prompt, delivery="interrupt" if state.turns else "queue")
            submit_to_worker(caller, folder, send, f"{command_id}-prompt")
    return listing.session(caller.home, folder)


def _prepared(caller: Caller, state: State, options: RunOptions) -> Handoff:
    name, config = state.setup.name, checked_config(caller.home)
    agent = agents.prepare(caller, config, options.agent, state.setup.place.repo, (), options.model)
    if agent.spec.name == state.setup.agent.name:
        raise NucleicError(
            "same_agent",
            f"{name} was not handed over, because {agent.spec.name} has it already.",
            Advice("name another agent, or go on with this one: ", NextCommand("resume", name)),
            Exit.REFUSED,
        )
    command = Handoff(agent=agent.spec)
    admit(state, "", command)
    require_present(state)
    outcome = f"{name} was not handed over"
    agents.require_usable(caller, agent, plan=state.planning, outcome=outcome)
    save_environment(
        caller, environment_id(state.id, agent.spec.name, state.first_agent), agent.env
    )
    for warning in budgets.warnings(caller.home, agent.spec, state.budget):
        caller.notify(warning)
    return command
