"""Stays with a workflow or a `best-of` until it ends, and reports how it went."""

import contextlib
from collections.abc import Sequence
from functools import partial

from nucleic.api import Approval, Comparison, Workflow
from nucleic.cli import ctrl_c
from nucleic.cli.invocation import Invocation
from nucleic.cli.main import INTERRUPTED
from nucleic.cli.output import progress
from nucleic.cli.views import comparisons, labels, sessions, workflows
from nucleic.cli.views.widths import fit

_ROWS_OF_NEEDS_MAX = 6


def see_through(call: Invocation, workflow: Workflow) -> int:
    """A person at a terminal can answer a request meanwhile. A script gets exit code 3 instead."""
    try:
        with ctrl_c.unmasked():
            stays = call.err.is_terminal and not call.as_json
            ended = waited_for(call, workflow, through_approvals=stays, is_shown=not call.as_json)
    except KeyboardInterrupt:
        if call.as_json:
            raise
        come_back = f"nucleic workflow wait {workflow.id}"
        call.tell(f"Detached; nothing was stopped. Come back with: {come_back}")
        return INTERRUPTED
    if ended.kind == "best_of" and call.as_json:
        print_comparison(call, _compared(call, ended))
    else:
        print_report(call, ended)
    return ended.exit_code


def waited_for(
    call: Invocation,
    workflow: Workflow,
    *,
    through_approvals: bool,
    is_shown: bool,
    timeout_s: float | None = None,
) -> Workflow:
    look = partial(_of_best_of if workflow.kind == "best_of" else _of_tasks, call, workflow)
    with progress.showing(call.err, look) if is_shown else contextlib.nullcontext():
        return call.client.wait_for_workflow(
            workflow.id, through_approvals=through_approvals, timeout_s=timeout_s
        )


def print_report(call: Invocation, workflow: Workflow) -> None:
    if call.as_json:
        call.out.json(workflow.to_dict())
    elif workflow.kind == "best_of":
        call.out.line(workflows.headline(call.out, workflow) + "\n")
        print_comparison(call, _compared(call, workflow))
        for line in _requests_of_best_of(call, workflow):
            call.err.line(call.err.paint(line))
    else:
        requests = _requests(call, workflow)
        call.out.line(workflows.report(call.out, workflow, requests, call.for_host))


def print_comparison(call: Invocation, rows: Sequence[Comparison]) -> None:
    if call.as_json:
        call.out.json([row.to_dict() for row in rows])
    elif rows:
        call.out.line(comparisons.comparison(call.out, rows))
        for step in comparisons.next_steps(rows):
            call.tell(step)


def _compared(call: Invocation, workflow: Workflow) -> list[Comparison]:
    """A session that was purged has no name any more."""
    ids = [each.session for task in workflow.tasks for each in task.attempts if each.name]
    return call.client.compare(*ids) if ids else []


def _requests(call: Invocation, workflow: Workflow) -> list[Approval]:
    own = {session for task in workflow.tasks for session in task.sessions}
    waiting = call.client.approvals() if workflow.status == "waiting" else []
    return [request for request in waiting if request.session in own]


def _requests_of_best_of(call: Invocation, workflow: Workflow) -> list[str]:
    return [
        line
        for request in _requests(call, workflow)
        for line in workflows.request_lines(request.session_name, request, call.for_host)
    ]


def _of_tasks(call: Invocation, started: Workflow) -> progress.Frame:
    screen, workflow = call.err, call.client.workflow(started.id)
    tasks, requests = workflows.in_order(workflow), _requests(call, workflow)
    needs = {t.name: list(workflows.what_it_needs(t, requests, call.for_host)) for t in tasks}
    lines = {
        task.name: "\n".join(needs[task.name]) or workflows.task_line(task)
        for task in tasks
        if task.status != "pending"
    }
    below = [line for own in needs.values() for line in own][:_ROWS_OF_NEEDS_MAX]
    if len(tasks) > (room := max(1, screen.height - len(below) - 5)):
        urgent = sorted(tasks, key=lambda t: (t.status != "running", t.status != "failed"))[:room]
        tasks = [task for task in tasks if task in urgent]
    return progress.Frame(_rows(call, workflow, workflows.graph(screen, tasks), below), lines)


def _of_best_of(call: Invocation, started: Workflow) -> progress.Frame:
    workflow, found = call.client.workflow(started.id), call.client.sessions(group=started.name)
    found = sorted((s for s in found if not s.is_child), key=lambda s: s.created_at or "")
    lines = {s.id: f"{s.name}: {labels.activity(s)}" for s in found}
    below = _requests_of_best_of(call, workflow)[:_ROWS_OF_NEEDS_MAX]
    return progress.Frame(_rows(call, workflow, sessions.listing(call.err, found), below), lines)


def _rows(call: Invocation, workflow: Workflow, table: str, needs: Sequence[str]) -> str:
    screen = call.err
    head = labels.joined(workflow.name, workflows.summary(workflow), "Ctrl-C detaches")
    below = (screen.paint(fit(line, screen.width), "bold yellow") for line in needs)
    return "\n".join([screen.paint(fit(head, screen.width), "dim"), table, *below])
