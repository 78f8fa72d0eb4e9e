"""The demo's workflow: four tasks in a diamond, with a check that fails once and a review."""

import json
from collections.abc import Callable
from dataclasses import replace

from nucleic.api import Workflow, WorkflowTask
from nucleic.cli.demo.printer import DemoPrinter
from nucleic.cli.demo.temporary_home import TemporaryHome
from nucleic.cli.views import workflows
from nucleic.core.transcript.events import Reviewed
from nucleic.core.workflows import prompts, reviews

FILE_NAME = "invoices.toml"

_MENDED_TASK = "api"
_MENDED_CODE = "def serve(invoice): return invoice"
_REVIEWED_TASK = "docs"
_VERDICT = "It matches the code."
_POLL_S = 0.1

_TEXT = """\
name = "invoices"
agent = "claude"
sandbox = false  # The stand-ins need none, and this machine may not have one.
check = "python -m compileall -q ."

[[task]]
name = "model"
prompt = "Add a model of an invoice"

[[task]]
name = "api"
after = ["model"]
prompt = "Serve invoices"

[[task]]
name = "export"
after = ["model"]
agent = "codex"
prompt = "Export invoices as CSV"

[[task]]
name = "docs"
after = ["api", "export"]
review = "codex"
prompt = "Describe invoices for users"
"""
_APPROVAL = json.dumps({"verdict": "approve", "summary": _VERDICT})
SCRIPTS = {
    reviews.OPENING: f"REPLY: {_APPROVAL}",
    prompts.FEEDBACK_OPENING: (
        f"WRITE: api.py {_MENDED_CODE}\nREPLY: Invoices are served. A colon was missing."
    ),
    "Add a model of an invoice": (
        "WRITE: invoice.py FIELDS = ('number', 'total')\nREPLY: It has a number and a total."
    ),
    "Serve invoices": "WRITE: api.py def serve(invoice) return invoice\nREPLY: They are served.",
    "Export invoices as CSV": (
        "WRITE: export.py def as_csv(row): return ','.join(row)\nREPLY: Invoices export as CSV."
    ),
    "Describe invoices for users": (
        "WRITE: INVOICES.md Invoices can be served and exported.\nREPLY: I wrote INVOICES.md."
    ),
}


def start(box: TemporaryHome) -> Workflow:
    """The stand-ins must have been given `SCRIPTS`."""
    file = box.root / FILE_NAME
    file.write_text(_TEXT, encoding="utf-8")
    return box.client.start_workflow(_TEXT, file=str(file), repo=box.repo)


def tell(printer: DemoPrinter, box: TemporaryHome, note_pids: Callable[..., None]) -> None:
    """The demo's last chapter. `note_pids` is told of the processes that must end with it."""

    def next_step() -> Workflow | None:
        seen = client.workflow(now.id)
        return seen if seen.status != "running" or untold(seen) else None

    def untold(seen: Workflow) -> list[WorkflowTask]:
        begun = (task for task in workflows.in_order(seen) if task.status != "pending")
        return [t for t in begun if workflows.task_line(t) not in told and is_in_order(t)]

    def is_in_order(task: WorkflowTask) -> bool:
        """A new round is counted just before the failed check's stage ends."""
        return task.stage != "check" or workflows.task_line(replace(task, stage=None)) in told

    client, screen, told = box.client, printer.screen, set[str]()
    printer.chapter("6. A workflow checks, reviews and lands four tasks by itself")
    box.write_scripts(SCRIPTS)
    printer.say(f"$ nucleic workflow start {FILE_NAME}", "dim")
    now = start(box)
    while now.status == "running":
        now = printer.until("the workflow's next step", next_step, poll_s=_POLL_S)
        for task in untold(now):
            told.add(line := workflows.task_line(task))
            printer.quote(task.name, workflows.style_of(task.status), line.partition(": ")[2])
            if task.session:
                session = client.session(task.session, brief=True)
                note_pids(session.worker_pid, session.agent_pid)
    screen.line(f"\n{workflows.report(screen, now)}\n")
    printer.pause(3)
    _confirm(printer, box, now)


def _confirm(printer: DemoPrinter, box: TemporaryHome, ended: Workflow) -> None:
    printer.claim(
        ended.status == "landed"
        and box.git("rev-list", "--count", f"main..{ended.branch}") == f"{len(ended.tasks)}\n",
        f"All four are on {ended.branch}, one commit each, and main is untouched.",
    )
    tasks = {task.name: task for task in ended.tasks}
    printer.claim(
        tasks[_MENDED_TASK].rounds == 2
        and _MENDED_CODE in box.git("show", f"{ended.branch}:api.py"),
        f"The check failed once for {_MENDED_TASK}, and only its mended code landed.",
    )
    events = (record.event for record in box.client.events(tasks[_REVIEWED_TASK].session or ""))
    printer.claim(
        any(isinstance(event, Reviewed) and event.summary == _VERDICT for event in events),
        f'Another agent reviewed {_REVIEWED_TASK} before it landed: "{_VERDICT}"',
    )
