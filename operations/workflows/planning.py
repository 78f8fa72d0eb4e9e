"""Turns a workflow file into a plan, and checks all that can be known before anything starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.core.session.spending import Budget
from nucleic.core.workflows.plan import DEFAULT_ROUNDS, Plan, Task
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import BUILT_IN_AGENTS, checked_config
from nucleic.operations.sessions import agents, sandboxes
from nucleic.operations.usage import budgets
from nucleic.operations.workflows import files
from nucleic.store import cluster
from nucleic.store.config.repo_config import settings_for
from nucleic.store.config.user_config import Config
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import named

UNNAMED_FILE = "workflow.toml"


@dataclass(frozen=True)
class Planned:
    plan: Plan
    into: str | None
    warnings: list[str]


def plan_of(caller: Caller, text: str, file: str | None, repo: str) -> Planned:
    path = Path(file or UNNAMED_FILE)
    parsed = files.parse(text, path)
    depths, config = files.depths(parsed, path), checked_config(caller.home)
    has_check = bool(settings_for(caller.home, repo).check)
    tasks = [
        _task(caller, config, parsed, table, depths[table.name], has_check=has_check)
        for table in parsed.task
    ]
    if wide := next((t for t in tasks if t.approve == "all" and not t.sandbox), None):
        cause = f'{wide.name!r} has approve = "all", which needs a sandbox'
        raise files.bad_workflow(path, cause, 'write approve = "auto" or sandbox = true')
    into = parsed.into
    if into is not None and not _is_branch_name(Git(repo, caller.env), into):
        raise files.bad_workflow(path, f"'into' is {into!r}, which is not a valid branch name")
    if any(task.cluster for task in tasks) and not cluster.is_up(caller.home):
        raise files.bad_workflow(
            path,
            "it has cluster = true, and the cluster is not up",
            "run nucleic cluster up, or correct it",
        )
    if any(task.sandbox for task in tasks):
        _require_sandbox(caller, config)
    plan = Plan(
        name=parsed.name or names.slug(path.stem), tasks=tuple(tasks), budget_usd=parsed.budget_usd
    )
    return Planned(plan, into, [*_unjudged(tasks), *_agent_warnings(caller, config, plan, repo)])


def require_agents(caller: Caller, wanted: Iterable[str], repo: str) -> None:
    config = checked_config(caller.home)
    for name in dict.fromkeys(wanted):
        agent = agents.prepare(caller, config, name, repo)
        agents.require_usable(caller, agent, plan=False, outcome="Nothing was started")


def _task(
    caller: Caller,
    config: Config,
    file: files.WorkflowFile,
    table: files.TaskTable,
    depth: int,
    *,
    has_check: bool,
) -> Task:
    settings = file.settings_of(table)
    sandbox = settings.sandbox is not False
    return Task(
        name=table.name,
        prompt=table.prompt,
        after=tuple(dict.fromkeys(table.after)),
        depth=depth,
        agents=tuple(settings.attempts or [_agent(caller, config, settings)]),
        model=settings.model,
        approve=settings.approve or ("all" if sandbox else "auto"),
        sandbox=sandbox,
        resume_on_limit=bool(settings.resume_on_limit),
        check=settings.check,
        is_checked=has_check or settings.check is not None,
        review=settings.review or None,
        rounds=settings.rounds or DEFAULT_ROUNDS,
        lands=True,
        cluster=bool(settings.cluster),
        cpu=settings.cpu,
        memory=settings.memory,
        constraints=tuple(settings.constraints or ()),
    )


def _agent(caller: Caller, config: Config, settings: files.Settings) -> str:
    if settings.cluster:  # This machine need not have any agent.
        return settings.agent or config.default_agent or next(iter(BUILT_IN_AGENTS))
    return settings.agent or agents.choose(config, None, caller.env)[0]


def _is_branch_name(git: Git, name: str) -> bool:
    return git.query("check-ref-format", "--branch", name) == name


def _require_sandbox(caller: Caller, config: Config) -> None:
    try:
        sandboxes.chosen(caller, config, True, has_worktree=True)
    except NucleicError as error:
        fix = f"{error.fix}; or write sandbox = false in the workflow"
        raise NucleicError(error.code, error.message, fix, error.exit_code) from None


def _unjudged(tasks: list[Task]) -> list[str]:
    unjudged = [task.name for task in tasks if not (task.is_checked or task.review)]
    if not unjudged:
        return []
    which = "any task" if len(unjudged) == len(tasks) else named(unjudged)
    return [
        f"There is no check or reviewer for {which}, so whatever its agent writes will land. "
        "Set check in the workflow, or run: nucleic init"
    ]


def _agent_warnings(caller: Caller, config: Config, plan: Plan, repo: str) -> list[str]:
    """Refuses an agent that is missing, and warns of one that the budget cannot stop."""
    local = [task for task in plan.tasks if not task.cluster]
    used = [(agent, task.model) for task in local for agent in task.agents]
    used += [(task.review, None) for task in local if task.review]
    require_agents(caller, (name for name, _ in used), repo)
    specs = (agents.prepare(caller, config, n, repo, (), m).spec for n, m in dict.fromkeys(used))
    budget = Budget(usd=plan.budget_usd)
    warnings = (text for spec in specs for text in budgets.warnings(caller.home, spec, budget))
    return list(dict.fromkeys(warnings))
