"""Starts a delegated session, with no more rights than whoever delegates has."""

from dataclasses import replace

from nucleic.adapters.delegation_tools import Start
from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import MODES, Mode
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.conversations.first_files import merge_under_way
from nucleic.operations.delegation import limits
from nucleic.operations.delegation.delegators import ClientSettings, Delegator, digest
from nucleic.operations.session_lock import require_files, worktree_git
from nucleic.operations.sessions import agents, reading, starting
from nucleic.operations.sessions.origins import Origin, joined_name
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import lineage, listing
from nucleic.store.transcript.loading import load
from nucleic.worktrees import objects
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints
from nucleic.worktrees.snapshots.capture import snapshot


def start(caller: Caller, delegator: Delegator, asked: Start) -> Session:
    """Returns once the session is stored, since its worktree may have to wait for a slot."""
    check_prompt(well_formed(asked.prompt))
    if asked.name is not None:
        names.check_label(asked.name, "name")
    limits.check_depth(delegator, child_delegates=asked.delegate)
    label = asked.name or digest(asked.prompt, asked.agent, asked.model)
    with limits.one_at_a_time(delegator):
        if (earlier := delegator.started_as(label, delegator.children())) is not None:
            return _repeated(caller, earlier, asked)
        limits.check_room_to_work(delegator)
        limits.check_room_in_tree(delegator)
        folder, command_id = _unused_id(delegator, label)
        options = RunOptions(
            asked.prompt, agent=asked.agent, model=asked.model, delegate=asked.delegate
        )
        if delegator.client is not None:
            options, origin = _for_client(caller, delegator.client, asked, options)
        else:
            assert delegator.parent is not None
            options, origin = _for_session(caller, delegator.parent, asked, options, folder.id)
        lineage.record(delegator.records, folder.id)
        try:
            starting.create(caller, options, origin, command_id)
        except NucleicError as error:
            if error.code != "no_answer":  # With no answer, the session may exist.
                (delegator.records / folder.id).unlink(missing_ok=True)
            raise
    return listing.session(caller.home, folder)


def _repeated(caller: Caller, earlier: Session, asked: Start) -> Session:
    prompt = reading.session_in_full(caller, caller.home.session(earlier.id)).prompt
    if prompt != well_formed(asked.prompt):
        raise NucleicError(
            "name_in_use",
            f"No session was started, because you gave {asked.name!r} another task already.",
            "choose another name, or `send` the task to that session",
            Exit.REFUSED,
        )
    caller.notify("You had started this session already, so nothing new was started.")
    return earlier


def _unused_id(delegator: Delegator, label: str) -> tuple[SessionFolder, str]:
    candidates = (
        (delegator.home.session(names.session_id(c)), c) for c in delegator.command_ids(label)
    )
    return next(each for each in candidates if not each[0].path.exists())


def _for_client(
    caller: Caller, client: ClientSettings, asked: Start, options: RunOptions
) -> tuple[RunOptions, Origin]:
    config = checked_config(caller.home)
    widest = client.widest or config.approve
    if asked.approve is not None and MODES.index(asked.approve) > MODES.index(widest):
        raise NucleicError(
            "mode_too_wide",
            f"No session was started, because this server allows no wider mode than {widest}.",
            "leave out `approve`, or ask the user to start it with a wider --approve",
            Exit.REFUSED,
        )
    mode = asked.approve or widest
    options = replace(options, repo=client.repo, approve=mode, sandbox=client.sandbox)
    return options, Origin(name=asked.name)


def _for_session(
    caller: Caller, folder: SessionFolder, asked: Start, options: RunOptions, child: str
) -> tuple[RunOptions, Origin]:
    lineage.refuse_if_stopped(folder)
    parent = load(folder).state
    setup = parent.setup
    if setup.read_only:
        raise _refusal("this session may only read", "do the task yourself")
    _check_agent(caller, parent, asked.agent)
    own: Mode = "ask" if parent.planning else parent.approve
    widest = min(own, lineage.widest_mode(folder, parent), key=MODES.index)
    is_same_agent = asked.agent in (None, setup.agent.name)
    options = replace(
        options,
        agent=asked.agent or setup.agent.name,
        model=asked.model or (parent.wanted_model if is_same_agent else None),
        group=setup.group,
        repo=setup.place.repo,
        base=_present_files(caller, parent, child),
        approve=asked.approve or widest,
        on_ask=parent.on_ask,
        sandbox=setup.sandbox or None,
        setup=bool(setup.scripts.setup) or setup.place.in_place,
        resume_on_limit=setup.resume_on_limit,
    )
    name = joined_name(setup.name, asked.name or names.slug(asked.prompt))
    return options, Origin(parent=parent.id, is_delegated=True, name=name)


def _check_agent(caller: Caller, parent: State, wanted: str | None) -> None:
    """An agent whose flags keep its calls from Nucleic would be bound by no mode."""
    if wanted in (None, parent.setup.agent.name):
        return
    agent = agents.prepare(caller, checked_config(caller.home), wanted, parent.setup.place.repo)
    if agent.adapter.bypass() is not None:
        raise _refusal(f"{wanted} is set up to act without asking", "choose another agent")


def _present_files(caller: Caller, parent: State, child: str) -> str:
    """Returns a commit of the parent's files, with those that it has not committed."""
    require_files(parent, "copied")
    git = worktree_git(caller, parent)
    with objects.writing(parent.setup.place.git_dir):
        work = snapshot(git)
        if work.merging is not None:
            raise merge_under_way(git)
        # The ref keeps the commit until the child's own branch does.
        checkpoints.point(git, {f"{Refs(parent.id).root}/delegated/{child}": work.commit})
    return work.commit


def _refusal(cause: str, fix: str) -> NucleicError:
    message = f"No session was started, because {cause}."
    return NucleicError("inside_agent", message, fix, Exit.REFUSED)
