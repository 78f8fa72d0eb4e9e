"""Workflows as a list, as a graph of tasks, and as the report that is read when one has ended."""

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from nucleic.api import Approval, PlannedTask, Workflow, WorkflowPlan, WorkflowTask, stage_label
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.sessions import commands_for
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import one_line, revealed

_MARKS = {"landed": "✓", "failed": "✗", "running": "●", "pending": "·", "skipped": "-"}
_STYLES = {
    **dict.fromkeys(("landed", "passed"), "green"),
    **dict.fromkeys(("pending", "skipped", "stopped"), "dim"),
    **dict.fromkeys(("limited", "interrupted"), "yellow"),
    "running": "cyan",
    "waiting": "bold yellow",
    "failed": "red",
}
_TEXT_CHARS_MAX = 200


def in_order(workflow: Workflow) -> list[WorkflowTask]:
    """Each task comes after all that it needs."""
    return sorted(workflow.tasks, key=lambda task: task.depth)


def task_status(task: WorkflowTask) -> str:
    return "waiting" if task.needs_person else task.status


def task_mark(task: WorkflowTask) -> str:
    return "?" if task.needs_person else _MARKS.get(task.status, "·")


def style_of(status: str) -> str:
    return _STYLES.get(status, "")


def task_activity(task: WorkflowTask) -> str:
    """Says in one line what the task is doing, or how it ended."""
    if task.status == "landed":
        return f"Landed as {task.commit[:10]}" if task.commit else "It had nothing to land"
    if task.reason or task.status != "running":
        return _line(task.reason or "")
    return labels.in_round(stage_label(task.stage) if task.stage else "Working", task.rounds)


def task_line(task: WorkflowTask) -> str:
    """For a log of progress, where each stage of a turn would be too much."""
    if task.status == "running" and task.stage not in ("check", "review", "landing"):
        return f"{task.name}: {labels.in_round('Working', task.rounds)}"
    ending = f" {task.status}" if task.status in ("failed", "skipped") else ""
    return f"{task.name}{ending}: {task_activity(task)}"


def tally(workflow: Workflow) -> str:
    if workflow.kind == "best_of":
        attempts = [each for task in workflow.tasks for each in task.attempts]
        passed = sum(each.outcome == "passed" for each in attempts)
        is_judged = any(task.checked or task.review for task in workflow.tasks)
        ending = "passed" if is_judged else "finished, with no check or review"
        return f"best-of, {passed} of {len(attempts)} {ending}"
    counts = Counter(task.status for task in workflow.tasks)
    others = (f"{counts[s]} {s}" for s in ("running", "failed", "skipped") if counts[s])
    return ", ".join([f"{counts['landed']} of {len(workflow.tasks)} landed", *others])


def summary(workflow: Workflow) -> str:
    spent = labels.cost(workflow.cost_usd)
    if workflow.budget_usd:
        spent = f"{spent or 'nothing reported'} of {labels.cost(workflow.budget_usd)}"
    return labels.joined(tally(workflow), labels.duration(workflow.seconds), spent)


def headline(screen: Screen, workflow: Workflow) -> str:
    facts = summary(workflow)
    status = screen.paint(workflow.status, style_of(workflow.status))
    return f"{screen.paint(workflow.name, 'bold')}  {status}  {screen.paint(facts, 'dim')}"


def graph(screen: Screen, tasks: Sequence[WorkflowTask], *, with_activity: bool = True) -> str:
    """Draws a row for each of the tasks, which should be `in_order`."""
    statuses = [task_status(task) for task in tasks]
    styles = [style_of(status) for status in statuses]
    activities = [task_activity(task) * with_activity for task in tasks]
    return table(
        screen,
        [
            Column("TASK", [f"{task_mark(t)} {t.name}" for t in tasks], styles, width_min=24),
            Column("STATUS", statuses, styles),
            Column("AFTER", [", ".join(t.after) for t in tasks], drop_order=5, width_min=12),
            Column("ROUNDS", [str(t.rounds or "") for t in tasks], right=True, drop_order=1),
            Column("LINES", [_size(t) for t in tasks], right=True, drop_order=2),
            Column("TIME", [labels.duration(t.seconds) for t in tasks], right=True, drop_order=3),
            Column("COST", [labels.cost(t.cost_usd) for t in tasks], right=True, drop_order=4),
            Column("LATEST", activities, drop_order=6, width_min=24),
        ],
    )


def report(
    screen: Screen,
    workflow: Workflow,
    requests: Sequence[Approval] = (),
    for_host: Callable[[str], str] = str,
) -> str:
    """`requests` are those that its sessions wait with."""
    tasks = in_order(workflow)
    head = headline(screen, workflow)
    if workflow.reason and workflow.status not in ("failed", "waiting"):  # Their tasks say why.
        head += f"\n{screen.paint(workflow.reason)}"
    is_active = workflow.status in ("running", "waiting")
    sections = {
        "Needs you": [line for t in tasks for line in what_it_needs(t, requests, for_host)],
        "Landed": [line for t in tasks if t.status == "landed" for line in _landing(t)],
        "Failed": [line for t in tasks if t.status == "failed" for line in _failure(t, for_host)],
        "Skipped": [f"{t.name}: {t.reason}" for t in tasks if t.status == "skipped"],
        "Tests that were changed": [
            f"{t.name}: {_line(test)}" for t in tasks for test in t.tests_changed
        ],
        "Tasks with no check": [_unchecked(t) for t in tasks if not t.checked],
        "Next": list(_next_steps(workflow, for_host)),
    }
    blocks = (
        "\n".join([screen.paint(title, "bold"), *(screen.paint(f"  {each}") for each in lines)])
        for title, lines in sections.items()
        if lines
    )
    return "\n\n".join([head, graph(screen, tasks, with_activity=is_active), *blocks])


def what_it_needs(
    task: WorkflowTask, requests: Sequence[Approval], for_host: Callable[[str], str]
) -> Iterator[str]:
    own = [request for request in requests if request.session in task.sessions]
    for request in own:
        yield from request_lines(task.name, request, for_host)
    if task.needs_person and not own:
        yield f"{task.name}: {_line(task.reason or '')}"
        yield from [f"  {for_host(task.fix)}"] if task.fix else []


def request_lines(asker: str, request: Approval, for_host: Callable[[str], str]) -> list[str]:
    asks = f"{asker} asks: {_line(labels.request(request))}"
    return [asks, f"  answer with: {for_host(commands_for(request))}"]


def listing(screen: Screen, found: Sequence[Workflow]) -> str:
    several_repos = len({w.repo for w in found}) > 1
    repos = [os.path.basename(w.repo or "") * several_repos for w in found]
    return table(
        screen,
        [
            Column("NAME", [w.name for w in found], ["bold"] * len(found), width_min=24),
            Column("ID", [w.id for w in found], drop_order=5),
            Column("STATUS", [w.status for w in found], [style_of(w.status) for w in found]),
            Column("TASKS", [tally(w) for w in found], width_min=16),
            Column("BRANCH", [w.branch or "" for w in found], drop_order=1, width_min=16),
            Column("REPO", repos, drop_order=2, width_min=12),
            Column("AGE", [labels.age(w.created_at) for w in found], right=True, drop_order=4),
            Column("COST", [labels.cost(w.cost_usd) for w in found], right=True, drop_order=3),
        ],
    )


def plan(screen: Screen, planned: WorkflowPlan) -> str:
    tasks = sorted(planned.tasks, key=lambda task: task.depth)
    has_cluster = any(task.cluster for task in tasks)
    budget = f"a budget of {labels.cost(planned.budget_usd)}" if planned.budget_usd else "no budget"
    columns = [
        Column("TASK", [t.name for t in tasks], ["bold"] * len(tasks), width_min=24),
        Column("AFTER", [", ".join(t.after) for t in tasks], width_min=12),
        Column("AGENT", [", ".join(t.agents) for t in tasks], width_min=8),
        Column("SANDBOX", ["yes" if t.sandbox else "no" for t in tasks]),
        Column("RUNS ON", [_place(t) * has_cluster for t in tasks], width_min=12),
        Column("APPROVE", [t.approve for t in tasks], drop_order=2),
        Column("REVIEW", [t.review or "" for t in tasks], drop_order=3),
        Column("ROUNDS", [str(t.rounds) for t in tasks], right=True, drop_order=1),
        Column("CHECK", [revealed(t.check or "none") for t in tasks], width_min=16),
    ]
    head = f"{planned.name} can start. It lands on {planned.branch}, and has {budget}."
    return f"{screen.paint(head)}\n\n{table(screen, columns)}"


def _place(task: PlannedTask) -> str:
    if not task.cluster:
        return "this machine"
    sizes = [f"{n} {unit}" for n, unit in ((task.cpu, "MHz"), (task.memory, "MB")) if n]
    needs = revealed(", ".join([*sizes, *task.constraints]))
    return f"the cluster ({needs})" if needs else "the cluster"


def _landing(task: WorkflowTask) -> Iterator[str]:
    commit = task.commit[:10] if task.commit else "nothing to land"
    reviewed = task.review and f"approved by {task.review}"
    yield f"{task.name}: {labels.joined(commit, _size(task), reviewed)}"
    yield from [f"  {_line(task.summary)}"] if task.summary else []


def _failure(task: WorkflowTask, for_host: Callable[[str], str]) -> Iterator[str]:
    yield f"{task.name}: {one_line(revealed(task.reason or ''), 1000)}"
    if name := next((a.name for a in task.attempts if a.session == task.session), None):
        yield for_host(f"  see: nucleic logs {name} -n 20")
    yield from [f"  fix: {for_host(task.fix)}"] if task.fix else []


def _unchecked(task: WorkflowTask) -> str:
    return f"{task.name}, which " + (
        f"only {task.review} reviews" if task.review else "has no reviewer either"
    )


def _next_steps(workflow: Workflow, for_host: Callable[[str], str]) -> Iterator[str]:
    """The id is used, since a later workflow may take the name."""
    if any(task.commit for task in workflow.tasks):
        yield for_host(f"Read what landed: nucleic workflow diff {workflow.id}")
        if workflow.branch and workflow.branch.startswith(("workflow/", "workflow-")):
            yield f"Merge it, in {workflow.repo}: git merge {shlex.quote(workflow.branch)}"
        elif workflow.branch:
            yield f"It is on {workflow.branch}, in {workflow.repo}."
    if workflow.status in ("running", "waiting"):
        yield for_host(f"Wait for its end: nucleic workflow wait {workflow.id} --until done")
    elif workflow.status == "failed" and workflow.kind == "file":
        resume = for_host(f"nucleic workflow resume {workflow.id}")
        yield f"Steer a failed task's session or edit the file, and go on: {resume}"
    elif workflow.fix:
        yield f"Go on: {for_host(workflow.fix)}"


def _size(task: WorkflowTask) -> str:
    return labels.size(task.lines_added, task.lines_removed)


def _line(text: str) -> str:
    return one_line(revealed(text), _TEXT_CHARS_MAX)
