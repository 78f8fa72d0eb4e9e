"""Starts a session. Everything that can be checked is checked before anything is made."""

import os
from functools import partial
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import AGENT_ARGS_BYTES_MAX, FALLBACKS_MAX
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import (
    Place,
    PullRequestSource,
    Scripts,
    SessionStarted,
)
from nucleic.diagnostics.traces import otlp
from nucleic.operations import authorisation
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions import agents, attaching, creating, sandboxes
from nucleic.operations.sessions import settings as sessions_settings
from nucleic.operations.sessions.origins import Origin
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.usage import budgets
from nucleic.processes.system import boot_id
from nucleic.store.config.repo_config import settings_for
from nucleic.store.transcript.loading import load
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git


def run(caller: Caller, options: RunOptions, origin: Origin | None = None) -> Session:
    store = partial(create, caller, options, origin or Origin())
    return creating.start_once(caller, options.command_id, store)


def create(caller: Caller, options: RunOptions, origin: Origin, command_id: str) -> None:
    """Stores the session, without waiting for its worktree."""
    prompt = well_formed(options.prompt)
    if options.issue is None:
        check_prompt(prompt)
    check_options(options)
    config = checked_config(caller.home)
    budget = config.budget.session.changed_by(
        budgets.checked(options.budget_usd, options.budget_tokens)
    )
    otlp.check_installed(config)
    is_sandboxed = (
        bool(options.sandbox)
        if origin.is_vetted
        else sandboxes.chosen(caller, config, options.sandbox, has_worktree=options.worktree)
    )
    git = Git(str(start_folder(options.repo)), caller.env)
    place, scripts, pull_request = place_for(caller, git, options)
    if origin.read_only:  # It has nothing to land, so nothing can conflict with it.
        place = place.model_copy(update={"target": None})
    starter = _starting_session(caller, origin)
    if starter is not None and origin.is_delegated:  # Its work goes to its parent, not to a branch.
        place = place.model_copy(
            update={"target": None, "subfolder": starter.setup.place.subfolder}
        )
    issue = None
    if options.issue is not None:
        from nucleic.operations.pull_requests.sources import issue_task

        issue = issue_task(caller, git, options.issue, prompt)
        prompt = issue.prompt
    mode = sessions_settings.starting_mode(
        caller,
        options.approve,
        config.approve,
        place,
        options.agent_args,
        is_sandboxed=is_sandboxed,
        parent=starter,
    )
    sandboxes.check_mode(mode, is_sandboxed=is_sandboxed)
    attached = attaching.checked(prompt, options.attachments)
    agent = agents.prepare(
        caller, config, options.agent, git.cwd, options.agent_args, options.model
    )
    fallbacks = [
        agents.prepare(caller, config, n, git.cwd) for n in dict.fromkeys(options.fallbacks)
    ]
    _check_fallbacks(agent, fallbacks)
    for each in () if origin.is_vetted else (agent, *fallbacks):
        agents.require_usable(caller, each, plan=options.plan)
    attaching.require_taken(attached, agent.spec.name, agent.adapter, agent.env)
    draft = SessionStarted(
        name=options.name or origin.name or names.slug(issue.title if issue else prompt),
        name_was_typed=bool(options.name) or origin.name_was_typed,
        group=options.group,
        budget=budget,
        agent=agent.spec,
        fallbacks=tuple(each.spec for each in fallbacks),
        place=place,
        boot_id=boot_id(),
        resume_on_limit=options.resume_on_limit,
        approve=mode,
        on_ask=options.on_ask,
        plan=options.plan,
        verbose=options.verbose,
        scripts=scripts,
        capture=options.capture,
        issue=issue.url if issue else None,
        pull_request=pull_request,
        sandbox=is_sandboxed,
        delegate=options.delegate,
        workflow=origin.workflow,
        parent=origin.parent,
        shared_budgets=_shared_budgets(origin, starter),
        read_only=origin.read_only,
    )
    chosen = [agent, *fallbacks]
    creating.store(caller, command_id, draft, chosen, prompt, attached, may_rename=not options.name)
    sessions_settings.suggest_rule_import(caller, place)
    if (
        options.worktree
        and not (origin.is_delegated or origin.is_vetted)
        and repository.has_uncommitted_changes(git)
    ):
        caller.notify(
            f"Your uncommitted changes are left out: the session starts from {place.base}."
        )


def _starting_session(caller: Caller, origin: Origin) -> State | None:
    """The session whose agent asks for the new one, through a tool or with `nucleic run`."""
    if origin.is_vetted:
        return None
    found = origin.parent if origin.is_delegated else authorisation.calling_session(caller)
    return None if found is None else load(caller.home.session(found)).state


def _shared_budgets(origin: Origin, starter: State | None) -> tuple[str, ...]:
    inherited = (*starter.budget_owners, starter.id) if starter else ()
    return tuple(dict.fromkeys((*origin.shared_budgets, *inherited)))


def check_options(options: RunOptions) -> None:
    sessions_settings.check_choices(options.approve, options.on_ask)
    if not options.cluster and (options.cpu, options.memory, *options.constraints) != (None, None):
        message = "--cpu, --memory and --constraint say what a session needs of a cluster's node."
        raise NucleicError("bad_argument", message, "add --cluster", Exit.USAGE)
    if options.local_repo is not None or options.send_ignored:
        message = "Nothing is sent anywhere, since the session is on this machine."
        raise NucleicError("bad_argument", message, "add --host or --cluster", Exit.USAGE)
    if options.base is not None and not options.worktree:
        raise NucleicError(
            "bad_argument",
            "A session with no worktree works on your checkout as it is, so it can have no base.",
            "leave out --base or --no-worktree",
            Exit.USAGE,
        )
    if options.pull_request is not None and (options.base is not None or not options.worktree):
        raise NucleicError(
            "bad_argument",
            "A session for a pull request starts from its branch, in a worktree of its own.",
            "leave out --base and --no-worktree",
            Exit.USAGE,
        )
    for option, label in (("--name", options.name), ("--group", options.group)):
        if label is not None:
            names.check_label(label, option)
    words = "".join([*options.agent_args, options.model or "", options.base or ""])
    if "\0" in words or well_formed(words) != words or len(words.encode()) > AGENT_ARGS_BYTES_MAX:
        raise NucleicError(
            "bad_argument",
            "The agent's arguments, the model and the base must be valid UTF-8 with no NUL, "
            f"and at most {AGENT_ARGS_BYTES_MAX:,} bytes in all.",
            "put long text in a file, and pass the file's name",
            Exit.USAGE,
        )


def start_folder(repo: str | os.PathLike[str] | None) -> Path:
    try:
        return Path(repo or ".").expanduser().absolute()
    except FileNotFoundError:
        raise NucleicError(
            "no_repository", "The current folder no longer exists.", "cd to a repository"
        ) from None


def place_for(
    caller: Caller, git: Git, options: RunOptions
) -> tuple[Place, Scripts, PullRequestSource | None]:
    checkout, repo = checkout_at(caller, git.cwd)
    git.check_version()
    if checkout.is_bare and not options.worktree:
        raise NucleicError(
            "no_repository",
            f"No session was started, because {checkout.root} is bare and has no files to work on.",
            "leave out --no-worktree, or cd to one of its worktrees",
        )
    settings = settings_for(caller.home, repo)
    scripts = Scripts(setup=settings.setup, teardown=settings.teardown)
    scripts = scripts if options.worktree and options.setup else Scripts()
    if options.pull_request is None:
        wanted = (options.base or settings.base) if options.worktree else None
        base, source = repository.resolve_base(git, wanted), None
    else:
        from nucleic.operations.pull_requests.sources import permitted_scripts, pull_request_start

        start = pull_request_start(caller, git, options.pull_request)
        base, source = start.base, start.source
        scripts = permitted_scripts(caller, start, scripts)
    place = Place(
        repo=repo,
        git_dir=checkout.git_dir,
        worktree="" if options.worktree else checkout.root,
        branch="" if options.worktree else base.target or "",
        base=base.label,
        base_commit=base.commit,
        target=base.target,
        subfolder=checkout.subfolder,
        in_place=not options.worktree,
    )
    return place, scripts, source


def _check_fallbacks(agent: agents.Prepared, fallbacks: list[agents.Prepared]) -> None:
    if fallbacks and fallbacks[0].spec.name == agent.spec.name:
        raise NucleicError(
            "bad_argument",
            f"{agent.spec.name} cannot be its own fallback, because it has the same usage limit.",
            "name another agent, or an [agents] table in config.toml with another account's env",
            Exit.USAGE,
        )
    if len(fallbacks) > FALLBACKS_MAX:
        message = f"A session can have {FALLBACKS_MAX} fallbacks, and {len(fallbacks)} were named."
        raise NucleicError("bad_argument", message, "name fewer", Exit.USAGE)
