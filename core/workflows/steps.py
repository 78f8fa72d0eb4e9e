"""What the engine can be asked to do. Each step is safe to repeat after a crash."""

from dataclasses import dataclass
from typing import Literal

from nucleic.core.workflows.entries import Entry

Action = Literal[
    "start",  # Create the attempt's session.
    "release",  # Let a session start, now that those which it waited for have landed.
    "read_work",
    "check",
    "start_review",
    "read_review",
    "land",
    "send_back",  # Prepare the worktree and the prompt for another round.
    "deliver",  # Give that prompt to the session.
    "settle",  # Tell the session how its loop ended.
    "reopen",
    "choose",  # Reopen the best attempt of a task, so that it lands.
    "raise_budget",  # Give a session on the cluster more of the workflow's budget.
    "kill",
    "remove",
]


@dataclass(frozen=True)
class Step:
    action: Action
    session_id: str  # That of the attempt.
    other: str | None = None  # The session to remove.

    @property
    def key(self) -> str:
        """Only one step with this key is under way at a time."""
        return self.other or self.session_id


# A decision that needs no action is only written to the log.
Due = Step | Entry
