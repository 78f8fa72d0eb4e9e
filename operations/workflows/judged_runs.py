"""Starts sessions whose work the engine judges: `run` with the flags of the loop, and `best-of`.

Each makes a workflow of one task. Its log is written first, so the engine knows the sessions as
soon as they exist.
"""

from collections.abc import Sequence
from dataclasses import replace

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import AFTER_SESSIONS_MAX, ATTEMPTS_MAX, COMMAND_BYTES_MAX, ROUNDS_MAX
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.info import Session
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.values import Membership
from nucleic.core.workflows.entries import AttemptPlanned, Kind, Started
from nucleic.core.workflows.info import Workflow
from nucleic.core.workflows.plan import DEFAULT_ROUNDS, Plan, Task
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions import lookup, starting
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.origins import Origin, joined_name
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.submission import command_id_for
from nucleic.operations.workflows import planning, reading
from nucleic.operations.workflows.observing import read_session
from nucleic.processes.system import boot_id
from nucleic.store.config.repo_config import settings_for
from nucleic.store.runtime import Runtime, engine_environment_id
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git

_TASK = "task"


def run(caller: Caller, options: RunOptions) -> Session:
    command_id = command_id_for(caller, options.command_id)
    options = replace(options, command_id=command_id)
    if caller.home.session(names.session_id(command_id)).path.exists():
        return starting.run(caller, options)  # This is a retry.
    task, repo = _task(caller, options, [options.agent or ""])
    awaited = _awaited(caller, options.after)
    log = _log(caller, "run", _TASK, task, repo, command_id, [command_id])
    membership = Membership(
        workflow=log.id,
        judged="always" if task.is_judged else "never",
        check=options.check,
        after=awaited,
    )
    return _start(caller, log, options, Origin(workflow=membership, shared_budgets=(log.id,)))


def best_of(caller: Caller, options: RunOptions, agents: Sequence[str]) -> Workflow:
    if not 2 <= len(agents) <= ATTEMPTS_MAX:
        message = f"best-of compares 2 to {ATTEMPTS_MAX} agents, and {len(agents)} were named."
        raise _usage(message, "repeat --agent, as in: --agent claude --agent codex")
    check_prompt(well_formed(options.prompt))
    if options.name is not None:
        names.check_label(options.name, "--name")
    command_id = command_id_for(caller, options.command_id)
    task, repo = _task(caller, options, agents, may_be_unjudged=True)
    planning.require_agents(caller, agents, repo)
    commands = [f"{command_id}/{number}" for number in range(len(agents))]
    name = _free_group(caller, options, names.session_id(commands[0]))
    log = _log(caller, "best_of", name, task, repo, command_id, commands)
    membership = Membership(workflow=log.id, name=name, judged="always", check=options.check)
    for agent, each_id in zip(agents, commands, strict=True):
        origin = Origin(
            workflow=membership,
            shared_budgets=(log.id,),
            name=joined_name(name, names.slug(agent)),
            name_was_typed=options.name is not None,
        )
        own = replace(options, agent=agent, name=None, group=name, command_id=each_id)
        _start(caller, log, own, origin)
    return reading.workflow(caller, log.id)


def _task(
    caller: Caller, options: RunOptions, agents: Sequence[str], *, may_be_unjudged: bool = False
) -> tuple[Task, str]:
    check_options(options, is_loop=may_be_unjudged)
    checkout, repo = checkout_at(caller, starting.start_folder(options.repo))
    settings = settings_for(caller.home, repo)
    if options.verify and options.check is None and not settings.check:
        raise NucleicError(
            "no_check",
            f"No session was started, because {repo} has no check for --verify to run.",
            Advice(
                "give one with --check COMMAND, or have one proposed with: ", NextCommand("init")
            ),
        )
    if options.land or options.after:
        _require_target(Git(checkout.root, caller.env), options, settings.base)
    planning.require_agents(caller, filter(None, [options.review]), repo)
    is_judged = may_be_unjudged or options.verify or options.land or options.review is not None
    task = Task(
        name=_TASK,
        agents=tuple(agents),
        check=options.check,
        is_checked=options.check is not None or (is_judged and bool(settings.check)),
        review=options.review,
        rounds=options.rounds or DEFAULT_ROUNDS,
        lands=options.land,
    )
    if is_judged and not (task.is_checked or task.review):
        caller.notify("There is no check and no reviewer. Give --check, or run: nucleic init")
    return task, repo


def check_options(options: RunOptions, *, is_loop: bool) -> None:
    if not options.worktree:
        message = "Work can be checked, reviewed and landed only in a worktree of its own."
        raise _usage(message, "leave out --no-worktree")
    is_loop = is_loop or options.verify or options.land or bool(options.check or options.review)
    if options.review is not None and not options.review:
        raise _usage("--review needs the name of an agent.", "give, for example: --review codex")
    if (check := options.check) is not None and not (
        check.strip()
        and "\0" not in check
        and well_formed(check) == check
        and len(check.encode()) <= COMMAND_BYTES_MAX
    ):
        message = f"--check needs a command, as UTF-8 of at most {COMMAND_BYTES_MAX:,} bytes."
        raise _usage(message, 'give, for example: --check "make test"')
    if options.rounds is not None and not 1 <= options.rounds <= ROUNDS_MAX:
        raise _usage(f"--rounds takes a number from 1 to {ROUNDS_MAX}.", "give, for example: 3")
    if options.rounds is not None and not is_loop:
        message = "--rounds limits a loop, and none was asked for."
        raise _usage(message, "add --verify, --check, --review or --land")
    if len(options.after) > AFTER_SESSIONS_MAX:
        raise _usage(f"--after can name at most {AFTER_SESSIONS_MAX} sessions.", "name fewer")


def _require_target(git: Git, options: RunOptions, default_base: str | None) -> None:
    if (
        options.pull_request
        or not repository.resolve_base(git, options.base or default_base).target
    ):
        raise _usage(
            "--land and --after need a branch, and a pull request or a detached HEAD gives none.",
            "give --base BRANCH, and leave out --pr",
        )


def _awaited(caller: Caller, after: Sequence[str]) -> dict[str, str]:
    awaited = {}
    for reference in after:
        seen = read_session(caller.home, lookup.folder_of(caller, reference).id)
        if seen is None or seen.session.in_place or (seen.is_gone and not seen.has_landed_all):
            raise NucleicError(
                "never_lands",
                f"No session was started, because {reference} can never land: it was removed, or "
                "it has no worktree of its own.",
                "leave out that --after",
                Exit.REFUSED,
            )
        awaited[seen.session.id] = seen.session.name
    return awaited


def _free_group(caller: Caller, options: RunOptions, first_session: str) -> str:
    """A group that already has sessions would mix those into the comparison."""
    sessions = lookup.sessions(caller)
    if retried := next((each.group for each in sessions if each.id == first_session), None):
        return retried
    taken = {each.group for each in sessions}
    if options.name in taken - {None}:
        raise NucleicError(
            "name_in_use",
            f"Nothing was started, because a group is called {options.name!r} already.",
            "choose another --name",
            Exit.REFUSED,
        )
    wanted = options.name or names.slug(options.prompt)
    return next(name for name in names.variants(wanted) if name not in taken)


def _log(
    caller: Caller,
    kind: Kind,
    name: str,
    task: Task,
    repo: str,
    command_id: str,
    commands: Sequence[str],
) -> WorkflowLog:
    log = WorkflowLog(caller.home, names.session_id(f"{command_id}/workflow"))
    plan = Plan(name=name, tasks=(task,))
    attempts = [
        AttemptPlanned(
            session=names.session_id(each),
            task=_TASK,
            agent=agent,
            command_id=each,
            is_created=True,
        )
        for agent, each in zip(task.agents, commands, strict=True)
    ]
    if not log.path.exists():
        caller.home.create()
        log.create(
            [Started(id=log.id, of_kind=kind, plan=plan, boot_id=boot_id(), repo=repo), *attempts]
        )
    return log


def _start(caller: Caller, log: WorkflowLog, options: RunOptions, origin: Origin) -> Session:
    session_id = names.session_id(options.command_id or "")
    save_environment(caller, engine_environment_id(session_id), caller.env)
    try:
        return starting.run(caller, options, origin)
    except NucleicError as error:
        if error.code != "no_answer" and not caller.home.session(session_id).path.exists():
            Runtime.of(caller.home).delete_environments(session_id)
            if not any(caller.home.session(id).path.exists() for id in log.read().attempts):
                log.path.unlink()
        raise


def _usage(message: str, fix: str) -> NucleicError:
    return NucleicError("usage", message, fix, Exit.USAGE)
