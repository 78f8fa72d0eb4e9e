"""The text of the events that tell how a session's work is checked, reviewed and landed."""

from nucleic.core.text.display import revealed
from nucleic.core.transcript import events as e

LoopEvent = e.LoopAdvanced | e.Reviewed | e.LoopEnded | e.LoopResumed | e.DependenciesLanded

_STEPS = {
    "fix": "The work goes back to the agent.",
    "check": "Checking the work.",
    "review": "A reviewer is reading the work.",
    "landing": "Landing the work.",
}


def loop_entry(event: LoopEvent) -> tuple[str, str]:
    """Returns the text and its style."""
    match event:
        case e.LoopAdvanced():
            return f"● Round {event.round}: {_STEPS[event.step]}", "cyan"
        case e.Reviewed():
            mark, style = ("✓", "green") if event.verdict == "approved" else ("✗", "red")
            head = f"{mark} The reviewer, {event.agent}, {event.verdict} it. {event.summary}"
            return revealed("\n".join([head, *(f"- {each}" for each in event.findings)])), style
        case e.LoopEnded():
            return _ending(event)
        case e.LoopResumed() if event.membership.judged == "never":
            return "· Its workflow was removed, so its turns are no longer judged.", "dim"
        case e.LoopResumed():
            return "· Its workflow goes on with it.", "dim"
        case e.DependenciesLanded():
            return f"· What it waited for has landed. It starts at {event.base_commit[:10]}.", "dim"


def _ending(event: e.LoopEnded) -> tuple[str, str]:
    text, style = {
        "passed": ("✓ The work has passed.", "green"),
        "landed": ("✓ The work has passed, and has landed.", "green"),
        "failed": (f"✗ {event.reason or 'The work did not pass.'}", "red"),
        "paused": ("· Its work is not judged while its workflow is stopped.", "dim"),
    }[event.outcome]
    if event.tests_changed:
        text += f"\nIt changed tests: {revealed(', '.join(event.tests_changed))}"
    return text, style
