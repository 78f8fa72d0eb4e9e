"""Checks a workflow file, and starts it."""

import os

from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.commands import WakeEngine
from nucleic.core.session.spending import Budget
from nucleic.core.workflows.entries import Started
from nucleic.core.workflows.info import Workflow
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.submission import command_id_for, new_command_id, submit
from nucleic.operations.workflows import planning, reading
from nucleic.operations.workflows.results import PlannedTask, WorkflowPlan
from nucleic.processes.system import boot_id
from nucleic.store.config.repo_config import settings_for
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.worktrees import history, repository
from nucleic.worktrees.git import Git

Folder = str | os.PathLike[str] | None

BRANCH_PREFIX = "workflow"


def check(caller: Caller, text: str, file: str | None, folder: Folder) -> WorkflowPlan:
    checkout, repo = checkout_at(caller, folder)
    planned = planning.plan_of(caller, text, file, repo)
    plan, repos_check = planned.plan, settings_for(caller.home, repo).check
    tasks = [
        PlannedTask(
            name=task.name,
            after=list(task.after),
            depth=task.depth,
            agents=list(task.agents),
            approve=task.approve,
            sandbox=task.sandbox,
            check=task.check or repos_check,
            review=task.review,
            rounds=task.rounds,
            cluster=task.cluster,
            cpu=task.cpu,
            memory=task.memory,
            constraints=list(task.constraints),
        )
        for task in plan.tasks
    ]
    return WorkflowPlan(
        name=plan.name,
        branch=planned.into or _free_branch(Git(checkout.root, caller.env), plan.name),
        budget_usd=plan.budget_usd,
        tasks=tasks,
        warnings=planned.warnings,
    )


def start(
    caller: Caller, text: str, file: str | None, folder: Folder, command_id: str | None
) -> Workflow:
    log = WorkflowLog(caller.home, names.session_id(command_id_for(caller, command_id)))
    if not log.path.exists():
        _create(caller, log, text, file, folder)
    reading.wake_engine(caller, log.id)
    return reading.workflow(caller, log.id)


def _create(caller: Caller, log: WorkflowLog, text: str, file: str | None, folder: Folder) -> None:
    checkout, repo = checkout_at(caller, folder)
    git = Git(checkout.root, caller.env)
    git.check_version()
    planned = planning.plan_of(caller, text, file, repo)
    plan = planned.plan
    _refuse_second(caller, plan.name, repo)
    # This starts the service, and one of an older version refuses it while nothing is changed yet.
    submit(caller, log.id, WakeEngine(), new_command_id())
    branch = planned.into or _free_branch(git, plan.name)
    is_new = (tip := history.branch_tip(git, branch)) is None
    if tip is None:
        base = repository.resolve_base(git, settings_for(caller.home, repo).base)
        git.run("branch", "--no-track", branch, tip := base.commit)
    if repository.has_uncommitted_changes(git) and not _is_only_change(git, file):
        caller.notify(f"Your uncommitted changes are left out: the tasks start from {branch}.")
    save_environment(caller, log.id, caller.env)
    SharedBudgets(caller.home.root).set_for_workflow(log.id, Budget(usd=plan.budget_usd))
    started = Started(
        id=log.id,
        of_kind="file",
        plan=plan,
        boot_id=boot_id(),
        repo=repo,
        file=file if os.path.isabs(file or "") else None,  # Any other only names it.
        branch=branch,
        is_own_branch=is_new,
        base_commit=tip,
    )
    log.create([started])
    for warning in planned.warnings:
        caller.notify(warning)


def _refuse_second(caller: Caller, name: str, repo: str) -> None:
    """The same file, started twice, would have every task done twice."""
    for started in reading.named_workflows(caller):
        if (started.of_kind, started.plan.name, started.repo) != ("file", name, repo):
            continue
        earlier = reading.workflow(caller, started.id)
        if earlier.status in ("running", "waiting"):
            raise NucleicError(
                "workflow_running",
                f"Nothing was started, because the workflow {name} is running already.",
                Advice("see it with: ", NextCommand("workflow", "show", earlier.id)),
                Exit.REFUSED,
            )
        if earlier.status != "landed":
            resume = NextCommand("workflow", "resume", earlier.id)
            caller.notify(f"This starts afresh. To go on with the earlier {name} instead: {resume}")
        return


def _free_branch(git: Git, name: str) -> str:
    """Git cannot hold both `a` and `a/b`, and macOS ignores case."""
    listed = git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    return next(
        branch
        for label in names.variants(name)
        if (branch := names.branch_for(label, listed.split("\n"), BRANCH_PREFIX))
    )


def _is_only_change(git: Git, file: str | None) -> bool:
    """The workflow's own file is often not committed, and no task needs it."""
    changed = git.run("status", "--porcelain", "-z", "--untracked-files=all").split("\0")[:-1]
    return [os.path.join(git.cwd, each[3:]) for each in changed] == [file]
