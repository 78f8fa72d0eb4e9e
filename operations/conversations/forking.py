"""Makes a new session from another's files and conversation."""

from functools import partial

from nucleic.adapters.history import Unreadable
from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import NAME_CHARS_MAX
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.core.transcript.values import ForkPoint
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.conversations import first_files, fork_points, history_rows
from nucleic.operations.session_lock import held, require_files, worktree_git
from nucleic.operations.sessions import agents, attaching, creating, starting
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.processes.system import boot_id
from nucleic.store.config.repo_config import settings_for
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import incoming
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints


def fork(caller: Caller, folder: SessionFolder, turn: int | None, options: RunOptions) -> Session:
    create = partial(_create, caller, folder, turn, options)
    return creating.start_once(caller, options.command_id, create)


def _create(
    caller: Caller, folder: SessionFolder, wanted: int | None, options: RunOptions, command_id: str
) -> None:
    if prompt := well_formed(options.prompt):
        check_prompt(prompt)
    starting.check_options(options)
    refs = Refs(names.session_id(command_id))
    with held(caller, folder, "fork") as parent:
        require_files(parent, "forked")
        git, turn = worktree_git(caller, parent), _turn(parent, wanted)
        has_present_files = wanted is None and parent.turn is None
        past = fork_points.past_of(folder, turn, has_present_files=has_present_files)
        agent, *fallbacks = _agents(caller, parent, options)
        point, carried, how = _conversation(folder, past, agent)
        with first_files.dropped_if_refused(git, refs):
            checkpoint = _copy_refs(git, past, refs)
            if has_present_files:
                work = first_files.keep_present(caller, git, parent.setup.place.git_dir, refs)
                head, files = work.head, work.commit
            elif checkpoint is None:
                is_imported = parent.inherited and turn < parent.inherited.turn
                cause = " (an imported turn has none)" if is_imported else ""
                raise _no_such_turn(parent, f"there is no checkpoint of its turn {turn}{cause}")
            else:
                head, files = checkpoints.head_of(git, checkpoint), checkpoint
                if head != checkpoints.history_of(git, checkpoint):
                    raise first_files.merge_under_way(git)
            inherited = e.HistoryInherited(
                source="fork", turn=turn, folder=git.cwd, head=head, files=files, conversation=point
            )
            text = f"Forked from {parent.setup.name} after turn {turn}{how}."
            notice = e.Notice(code="forked_natively" if point else "forked_by_summary", text=text)
            rows = history_rows.copied(past.records)
            draft = _draft(caller, parent, past.state, options, [agent, *fallbacks])
            attached = attaching.Attached(blobs=_blobs(folder, rows) | carried)
            history = [*rows, inherited, notice]
            creating.store(
                caller, command_id, draft, [agent, *fallbacks], prompt, attached, history
            )
    caller.notify(text)


def _turn(parent: State, wanted: int | None) -> int:
    """A turn that is under way has no checkpoint yet, so the fork is made before it."""
    latest = parent.turns - (parent.turn is not None)
    if wanted is not None and not 0 <= wanted <= latest:
        raise _no_such_turn(parent, f"its last finished turn is {latest}")
    return latest if wanted is None else wanted


def _agents(caller: Caller, parent: State, options: RunOptions) -> list[agents.Prepared]:
    """Returns the fork's agent, and then the fallbacks that the parent has left."""
    config, own, place = checked_config(caller.home), parent.setup.agent, parent.setup.place
    cwd = place.repo if parent.setup.sandbox else place.worktree
    if options.agent in (None, own.name):
        spec = own.model_copy(update={"model": options.model or parent.wanted_model})
        agent = agents.prepare_spec(caller, config, spec, cwd)
    else:
        agent = agents.prepare(caller, config, options.agent, cwd, (), options.model)
    agents.require_usable(caller, agent, plan=parent.planning)
    left = (spec for spec in parent.setup.fallbacks if spec.name != agent.spec.name)
    return [agent, *(agents.prepare_spec(caller, config, spec, cwd) for spec in left)]


def _conversation(
    folder: SessionFolder, past: fork_points.Past, agent: agents.Prepared
) -> tuple[ForkPoint | None, dict[str, bytes], str]:
    """Returns what `fork_points.native` does, and the end of a sentence that says how it went."""
    if past.state.turns == 0:
        return None, {}, ", so it starts a new conversation"
    try:
        return *fork_points.native(folder, past, agent), f", by {agent.spec.name}'s own fork"
    except Unreadable as cause:
        return None, {}, f". {agent.spec.name} is given a summary, because {cause}"


def _copy_refs(git: Git, past: fork_points.Past, refs: Refs) -> str | None:
    """Gives the fork the checkpoints and landings so far, and returns the last checkpoint."""
    source, turn = Refs(past.state.id), past.state.turns
    wanted = {source.turn(number) for number in range(turn + 1)}
    for landed in (r.event for r in past.records if isinstance(r.event, e.Landed)):
        wanted |= {source.landing(landed.commit), source.landed_on(landed.commit, landed.target)}
    if any(isinstance(record.event, e.BaseUpdated) for record in past.records):
        wanted |= {source.updated, source.base_replaced}
    listed = git.run("for-each-ref", "--format=%(refname) %(objectname)", source.root)
    copies = {
        refs.root + name.removeprefix(source.root): commit
        for name, commit in map(str.split, listed.splitlines())
        if name in wanted
    }
    if checkpoint := copies.get(refs.turn(turn)):
        copies[refs.latest] = checkpoint
    checkpoints.point(git, copies)
    return checkpoint


def _draft(
    caller: Caller, parent: State, then: State, options: RunOptions, chosen: list[agents.Prepared]
) -> e.SessionStarted:
    setup, scripts = parent.setup, parent.setup.scripts
    if setup.place.in_place:  # The user's checkout needed no set-up, but a new worktree does.
        settings = settings_for(caller.home, setup.place.repo)
        scripts = e.Scripts(setup=settings.setup, teardown=settings.teardown)
    return e.SessionStarted(
        name=options.name or f"{setup.name[: NAME_CHARS_MAX - 10]}-fork",
        name_was_typed=bool(options.name),
        group=setup.group,
        agent=chosen[0].spec,
        fallbacks=tuple(agent.spec for agent in chosen[1:]),
        place=setup.place.model_copy(update={"worktree": "", "branch": "", "in_place": False}),
        boot_id=boot_id(),
        resume_on_limit=setup.resume_on_limit,
        budget=parent.budget,
        approve=parent.approve,
        on_ask=parent.on_ask,
        plan=then.planning,
        scripts=scripts,
        parent=parent.id,
        issue=setup.issue,
        sandbox=setup.sandbox,
        delegate=setup.delegate,
    )


def _blobs(folder: SessionFolder, rows: list[e.Event]) -> dict[str, bytes]:
    files = (file for row in rows if isinstance(row, e.PromptQueued) for file in row.attachments)
    return {f.sha256: data for f in files if (data := incoming.attachment(folder, f.sha256))}


def _no_such_turn(parent: State, cause: str) -> NucleicError:
    return NucleicError(
        "unknown_turn",
        f"{parent.setup.name} was not forked, because {cause}.",
        Advice("see its turns with: ", NextCommand("logs", parent.setup.name)),
        Exit.REFUSED,
    )
