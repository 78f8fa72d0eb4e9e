"""Reads a workflow file, and says exactly what is wrong with it."""

import difflib
import graphlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.core.limits import (
    ATTEMPTS_MAX,
    BUDGET_MAX,
    PROMPT_BYTES_MAX,
    ROUNDS_MAX,
    WORKFLOW_TASKS_MAX,
)
from nucleic.core.risk import Mode
from nucleic.store.config.toml_files import Table, Text, parse_toml, unusable

Filled = Annotated[Text, Field(min_length=1)]
_TASK_PROMPT_BYTES_MAX = PROMPT_BYTES_MAX // 10  # The rest is left for what its dependencies did.


class Settings(Table):
    """These may stand at the top of the file and in a task."""

    agent: Filled | None = None
    attempts: Annotated[list[Filled], Field(min_length=1, max_length=ATTEMPTS_MAX)] | None = None
    model: Filled | None = None
    approve: Mode | None = None
    sandbox: bool | None = None
    check: Filled | None = None
    review: Text | None = None  # An empty name in a task turns the file's reviewer off.
    rounds: Annotated[int, Field(ge=1, le=ROUNDS_MAX)] | None = None
    resume_on_limit: bool | None = None
    cluster: bool | None = None
    cpu: int | None = None
    memory: int | None = None
    constraints: list[Filled] | None = None


class TaskTable(Settings):
    name: Text
    prompt: Text
    after: list[Text] = Field(default_factory=list)


class WorkflowFile(Settings):
    name: Text | None = None
    budget_usd: Annotated[float, Field(gt=0, le=BUDGET_MAX)] | None = None
    into: Filled | None = None
    task: list[TaskTable] = Field(default_factory=list)

    def settings_of(self, task: TaskTable) -> Settings:
        own = _given(task)
        # A task that names its own agent does not also get the file's attempts.
        shared = _given(self) | ({"attempts": None} if "agent" in own else {})
        return Settings(**(shared | own))


def _given(table: Settings) -> dict[str, Any]:
    return table.model_dump(include=set(Settings.model_fields), exclude_none=True)


def parse(text: str, path: Path) -> WorkflowFile:
    """`path` only names the file in messages."""
    try:
        file = parse_toml(path, text.encode(errors="replace"), WorkflowFile)
    except NucleicError as error:
        raise NucleicError("bad_workflow", error.message, error.fix) from None
    if not 1 <= len(file.task) <= WORKFLOW_TASKS_MAX:
        cause = f"it has {len(file.task):,} [[task]] tables, and needs 1 to {WORKFLOW_TASKS_MAX:,}"
        raise bad_workflow(path, cause)
    if file.name is not None:
        _check_name(path, file.name, "the workflow's name")
    known: set[str] = set()
    for task in file.task:
        _check_name(path, task.name, "a task's name")
        if task.name in known:
            raise bad_workflow(path, f"two tasks are called {task.name!r}")
        known.add(task.name)
        if not task.prompt.strip():
            raise bad_workflow(path, f"the prompt of {task.name!r} is empty")
        if len(task.prompt.encode()) > _TASK_PROMPT_BYTES_MAX:
            cause = f"the prompt of {task.name!r} is over {_TASK_PROMPT_BYTES_MAX:,} bytes"
            raise bad_workflow(path, cause)
    return file


def depths(file: WorkflowFile, path: Path) -> dict[str, int]:
    """Returns the length of the longest chain before each task, or names a cycle."""
    graph = {task.name: task.after for task in file.task}
    for name, after in graph.items():
        if (missing := next((each for each in after if each not in graph), None)) is not None:
            nearest = difflib.get_close_matches(missing, [n for n in graph if n != name], 1, 0)
            hint = f"; the nearest is {nearest[0]!r}" if nearest else ""
            raise bad_workflow(path, f"{name!r} comes after {missing!r}, which is no task{hint}")
    found: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(graph).static_order():
            found[name] = max((found[each] + 1 for each in graph[name]), default=0)
    except graphlib.CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise bad_workflow(path, f"its tasks form a cycle: {cycle}") from None
    return found


def bad_workflow(path: Path, cause: str, fix: str = "correct it") -> NucleicError:
    error = unusable(path, cause, fix)
    return NucleicError("bad_workflow", error.message, error.fix)


def _check_name(path: Path, name: str, what: str) -> None:
    try:
        names.check_label(name, what)
    except NucleicError as error:
        raise bad_workflow(path, error.message.rstrip("."), f"call it {names.slug(name)}") from None
