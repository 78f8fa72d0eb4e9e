"""Starts a session. Everything that can be checked is checked before anything is made."""

from pathlib import Path

from nucleic.adapters.base import Adapter
from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import AGENT_ARGS_BYTES_MAX
from nucleic.core.session.admission import check_prompt
from nucleic.core.session.commands import Create
from nucleic.core.session.info import Session
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import (
    AgentSpec,
    Place,
    PullRequestSource,
    Scripts,
    SessionStarted,
)
from nucleic.diagnostics.traces import otlp
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.service.probes import is_logged_in_there
from nucleic.operations.sessions import agents
from nucleic.operations.sessions import settings as sessions_settings
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.operations.sessions.waiting import watch
from nucleic.operations.submission import command_id_for, submit
from nucleic.operations.usage import budgets
from nucleic.processes.system import boot_id
from nucleic.store.config.repo_config import settings_for
from nucleic.store.runtime import Runtime
from nucleic.store.transcript.loading import load
from nucleic.workers.runtime.launch import adapter_for
from nucleic.workers.runtime.login_probe import is_logged_in
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git


def run(caller: Caller, options: RunOptions) -> Session:
    command_id = command_id_for(caller, options.command_id)
    folder = caller.home.session(names.session_id(command_id))
    if not folder.path.exists():
        _create(caller, options, command_id)
    session = watch(caller, [folder], lambda now: _has_worktree_or_never_will(now[0]), None)[0]
    if session.status == "failed" and load(folder).state.admin_dir is None:
        raise NucleicError(
            "worktree_failed",
            f"Session {session.name} could not start: {session.reason}",
            session.fix or "",
            Exit.HALTED,
        )
    return session


def _create(caller: Caller, options: RunOptions, command_id: str) -> None:
    prompt = well_formed(options.prompt)
    if options.issue is None:
        check_prompt(prompt)
    _check_options(options)
    config = checked_config(caller.home)
    budget = config.budget.session.changed_by(
        budgets.checked(options.budget_usd, options.budget_tokens)
    )
    otlp.check_installed(config)
    git = Git(str(_start_folder(options)), caller.env)
    place, scripts, pull_request = _place(caller, git, options)
    issue = None
    if options.issue is not None:
        from nucleic.operations.pull_requests.sources import issue_task

        issue = issue_task(caller, git, options.issue, prompt)
        prompt = issue.prompt
    mode = sessions_settings.starting_mode(
        caller, options.approve, config.approve, place, options.agent_args
    )
    agent_name, agent = agents.choose(config, options.agent, caller.env)
    spec = agents.spec_for(agent_name, agent, options.agent_args, options.model)
    env = {**caller.env, **agent.env}
    adapter = adapter_for(spec, git.cwd, env)
    _check_agent(caller, spec, adapter, env, plan=options.plan)
    draft = SessionStarted(
        name=options.name or names.slug(issue.title if issue else prompt),
        name_was_typed=bool(options.name),
        group=options.group,
        budget=budget,
        agent=spec,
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
    )
    branches = repository.session_branches(git)
    command = Create(
        draft=draft, prompt=prompt, name_is_fixed=bool(options.name), branches=branches
    )
    session_id = names.session_id(command_id)
    save_environment(caller, session_id, env)
    try:
        submit(caller, session_id, command, command_id)
    except NucleicError as error:
        if error.code != "no_answer":
            Runtime.of(caller.home).environment_file(session_id).unlink(missing_ok=True)
        raise
    for warning in budgets.warnings(caller.home, spec, budget):
        caller.notify(warning)
    sessions_settings.suggest_rule_import(caller, place)
    if options.worktree and repository.has_uncommitted_changes(git):
        caller.notify(
            f"Your uncommitted changes are left out: the session starts from {place.base}."
        )


def _check_options(options: RunOptions) -> None:
    sessions_settings.check_choices(options.approve, options.on_ask)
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


def _start_folder(options: RunOptions) -> Path:
    try:
        return Path(options.repo or ".").expanduser().absolute()
    except FileNotFoundError:
        raise NucleicError(
            "no_repository", "The current folder no longer exists.", "cd to a repository"
        ) from None


def _place(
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
    if options.pull_request is None:
        wanted = (options.base or settings.base) if options.worktree else None
        base, source = repository.resolve_base(git, wanted), None
    else:
        from nucleic.operations.pull_requests.sources import pull_request_start

        start = pull_request_start(caller, git, options.pull_request)
        base, source = start.base, start.source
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
    scripts = Scripts(setup=settings.setup, teardown=settings.teardown)
    return place, scripts if options.worktree and options.setup else Scripts(), source


def _check_agent(
    caller: Caller, spec: AgentSpec, adapter: Adapter, env: dict[str, str], *, plan: bool
) -> None:
    if plan and not adapter.capabilities.plan_mode:
        raise NucleicError(
            "unsupported",
            f"No session was started, because {spec.name} has no plan mode.",
            "leave out --plan, and ask for a plan in the prompt with --approve ask",
            Exit.REFUSED,
        )
    adapter.argv()
    # Over SSH this process may have no access to the Keychain, though the service has.
    is_logged_out_here = is_logged_in(adapter, env) is False
    if is_logged_out_here and not is_logged_in_there(caller, spec, adapter.launch.cwd, env):
        raise NucleicError(
            "not_logged_in",
            f"No session was started, because {spec.name} is not logged in.",
            adapter.login_fix,
        )


def _has_worktree_or_never_will(session: Session) -> bool:
    return not session.busy or session.stage not in ("worktree", "recovery")
