"""Writes workflow files for the stand-in agents, and reads what a workflow did."""

import json

from tests.support.repositories import git
from tests.support.waiting import PATIENCE_S

APPROVE = 'REPLY: {"verdict": "approve", "summary": "It is right."}'


def reject(problem):
    findings = [{"file": "a.txt", "line": 1, "problem": problem}]
    return "REPLY: " + json.dumps({"verdict": "reject", "summary": "No.", "findings": findings})


def toml_of(tasks, **settings):
    """`tasks` maps each name to its prompt, or to a dict of its keys. There is no sandbox."""
    settings = {"name": "day", "agent": "claude", "sandbox": False} | settings
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value is not None]
    for name, task in tasks.items():
        keys = {"name": name} | ({"prompt": task} if isinstance(task, str) else task)
        lines += ["", "[[task]]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


def with_scripts(harness, scripts):
    """Has the stand-ins run the script of the first key that a prompt's unquoted lines contain."""
    file = harness.root / "scripts.json"
    file.with_suffix(".draft").write_text(json.dumps(scripts))
    file.with_suffix(".draft").replace(file)
    harness.env["NUCLEIC_FAKE_SCRIPTS"] = str(file)
    harness.client = harness.client_with()


def start_workflow(harness, tasks, **settings):
    file = harness.root / "day.toml"
    file.write_text(toml_of(tasks, **settings))
    return harness.client.start_workflow(file.read_text(), file=str(file), repo=harness.repo)


def ended(harness, workflow, status="landed", patience_s=PATIENCE_S):
    now = harness.client.wait_for_workflow(workflow.id, timeout_s=patience_s)
    assert now.status == status, now
    return now


def statuses(workflow):
    return {task.name: task.status for task in workflow.tasks}


def task_of(workflow, name):
    return next(task for task in workflow.tasks if task.name == name)


def subjects(harness, workflow):
    """The subjects of the commits that the workflow landed, the oldest first."""
    commits = f"{workflow.base_commit}..{workflow.branch}"
    return git(harness.repo, "log", "--reverse", "--format=%s", commits).splitlines()
