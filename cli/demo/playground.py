"""Stand-in agents for a person to try the dashboard on."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nucleic.cli.dashboard.app import Dashboard
from nucleic.cli.dashboard.launch import show
from nucleic.cli.demo import agents, workflow
from nucleic.cli.demo.printer import DemoPrinter
from nucleic.cli.demo.temporary_home import TemporaryHome, sandbox
from nucleic.core.risk import Mode
from nucleic.sync.pairing.hosts import LOCAL

_CUE_S = 4.0
_MODULES = ("cart", "checkout", "invoices", "orders", "payments", "refunds", "search", "stock")
_WELCOME = "These are stand-ins, so try any key. W shows a workflow, ? helps, q ends it."


@dataclass(frozen=True)
class Role:
    name: str
    agent: str
    prompt: str
    steps: tuple[str, ...]  # `{cues}` is the folder of cues.
    approve: Mode = "edits"


_SLOW_WORKER = Role(
    "type-hints",
    "codex",
    "Add type hints everywhere",
    tuple(
        step
        for number, module in enumerate(_MODULES)
        for step in (
            f"WRITE: {module}.py VERSION: int = 1",
            f"SAY: {module}.py is typed.",
            f"HOLD: {{cues}}/{number}",
        )
    ),
)
ROLES = (
    Role(
        "pin-deps",
        "claude",
        "Pin our dependencies",
        (
            "SAY: Nothing pins `httpx`, so each build may get another version.",
            "WRITE: CONTRIBUTING.md Install with: pip install -r requirements.txt",
            "SAY: The tests pass with **0.28.1**, so I will pin that.",
            "RUN: git add CONTRIBUTING.md && echo 'httpx==0.28.1' > requirements.txt",
            "SAY: That is all for the dependencies.",
        ),
    ),
    Role(
        "clean-up",
        "codex",
        "Throw away the failed experiment",
        ("SAY: I will discard everything uncommitted.", "RUN: git reset --hard && git clean -fdx"),
    ),
    Role(
        "add-currency",
        "claude",
        "Give prices a currency",
        (
            "ASK: Which currency are today's prices in? | EUR | USD | GBP",
            "WRITE: currency.py UNIT = 1",
        ),
    ),
    Role(
        "review-api",
        "codex",
        "Review the public API",
        (
            "SAY: `total()` rounds each line, not the sum. I will note it in the change log.",
            f"WRITE: {agents.CHANGE_LOG} {agents.BYSTANDER.change}",
        ),
    ),
    Role(
        "flaky-test",
        "claude",
        "Find out why the checkout test is flaky",
        (
            "SAY: The test reads the clock twice, so it fails just after midnight.",
            f"WRITE: {agents.CHANGE_LOG} {agents.VICTIMS_CHANGE}",
        ),
    ),
    _SLOW_WORKER,
)
_ANY_OTHER_PROMPT = "SAY: I am a stand-in: whatever you ask, I write a note.\nWRITE: NOTES.md Hi."


@contextlib.contextmanager
def playground(printer: DemoPrinter) -> Iterator[TemporaryHome]:
    with sandbox() as box:
        scripts = {role.prompt: "\n".join(role.steps).format(cues=box.cues) for role in ROLES}
        scripts |= workflow.SCRIPTS
        box.write_scripts(scripts | {agents.FIX_KEY: agents.FIX_SCRIPT, "": _ANY_OTHER_PROMPT})
        for role in ROLES:
            printer.pause(0)
            box.client.run(
                role.prompt, agent=role.agent, name=role.name, approve=role.approve, repo=box.repo
            )
        yield box


def cue_giver(box: TemporaryHome) -> Callable[[], None]:
    """Returns a function to call often, which lets the slow agent take each step that is due."""
    began = time.monotonic()

    def give_cues() -> None:
        for due in range(min(int((time.monotonic() - began) / _CUE_S), len(_MODULES))):
            (box.cues / str(due)).touch()

    return give_cues


def play(printer: DemoPrinter) -> None:
    def give_cue_or_end() -> bool:
        give_cues()
        return printer.signal is not None

    printer.say(f"Starting {len(ROLES)} stand-ins…", "dim")
    with playground(printer) as box:
        workflow.start(box)
        give_cues = cue_giver(box)
        app = Dashboard({LOCAL: box.client}, folder=str(box.repo), must_end=give_cue_or_end)
        app.state.say(_WELCOME, "cyan")
        show(app)
        printer.say("Cleaning up…", "dim")
