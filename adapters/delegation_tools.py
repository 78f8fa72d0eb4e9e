"""The delegation tools' arguments. Each docstring and description is shown to the agent."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from nucleic.core.limits import DELEGATION_WAIT_S_MAX, DESCENDANTS_MAX, NAME_CHARS_MAX
from nucleic.core.risk import Mode

WAIT_S = 50  # Many MCP clients give up on a call after a minute.

_Child = Annotated[
    str, Field(max_length=NAME_CHARS_MAX, description="The name or id of a session you started.")
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Start(Arguments):
    """Start another coding agent on a task, in a git worktree of its own, and return at once.
    It knows nothing of your conversation. Then use `wait`, and take its work with `diff`.
    Repeating a call returns the same session, so give copies of one task different names."""

    prompt: str = Field(description="The whole task, with all that the agent needs to know.")
    name: str | None = Field(None, description="A short name, such as fix-parser.")
    agent: str | None = Field(None, max_length=200, description="For example, claude or codex.")
    model: str | None = Field(None, max_length=200)
    approve: Mode | None = Field(None, description="What it may do unasked, at most what you may.")
    delegate: bool = Field(False, description="Give it these tools too.")


class Wait(Arguments):
    """Wait until sessions have finished, or one of them needs a person, and return their replies.
    If the time runs out they go on working, and you can call this again."""

    sessions: list[_Child] = Field([], max_length=DESCENDANTS_MAX, description="By default, all.")
    first: bool = Field(False, description="Return as soon as one has finished.")
    through_approvals: bool = Field(False, description="Keep waiting while one needs a person.")
    timeout_s: float = Field(WAIT_S, ge=0, le=DELEGATION_WAIT_S_MAX)


class Send(Arguments):
    """Give a session another prompt, after its present turn. A stopped session is resumed."""

    session: _Child
    text: str
    interrupt: bool = Field(False, description="End its present turn first.")


class Show(Arguments):
    """Show a session's status, its cost and its latest reply."""

    session: _Child


class Diff(Arguments):
    """Get a session's changes as a patch. To take them, run `git apply` on `patch_file`."""

    session: _Child
    turn: int | None = Field(None, ge=1, description="Only what this turn changed.")


class List(Arguments):
    """List the sessions that you started, including those from before a restart."""


class Stop(Arguments):
    """Stop a session, and those that it started. Its files are kept, so `diff` still works."""

    session: _Child


TOOLS: dict[str, type[Arguments]] = {
    tool.__name__.lower(): tool for tool in (Start, Wait, Send, Show, Diff, List, Stop)
}
