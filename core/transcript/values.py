"""The values that events hold, such as a session's agent and the place where it works."""

from typing import Literal

from nucleic.core.model import Model

AttachmentKind = Literal["image", "pdf", "text", "binary"]


class AgentSpec(Model):
    """How a session's agent is launched, fixed when the session starts."""

    name: str
    protocol: str
    command: tuple[str, ...]
    args: tuple[str, ...] = ()
    model: str | None = None
    approvals: Literal["stdio", "mcp"] = "stdio"
    ask_all: bool = True


class Place(Model):
    """Where a session works."""

    repo: str
    git_dir: str  # The folder that all of the repository's worktrees share.
    worktree: str
    branch: str
    base: str  # As the user knows it: a branch, what they typed, or a short commit id.
    base_commit: str
    target: str | None = None  # The branch that the work is meant to land on.
    subfolder: str = ""
    in_place: bool = False  # `worktree` is the user's own checkout, and `branch` their branch.


class Scripts(Model):
    """The repository's commands, as they were trusted when the session started."""

    setup: str | None = None
    teardown: str | None = None


class PullRequestSource(Model):
    """The pull request whose branch a session works on, and which `pr` pushes to."""

    url: str
    remote: str  # The name or URL of the repository that holds the branch.
    branch: str


class Attachment(Model):
    """A file that goes to the agent with a prompt. Its content is a blob, named by `sha256`."""

    name: str
    kind: AttachmentKind
    media_type: str
    size: int
    sha256: str


class ForkPoint(Model):
    """A place in an agent's own conversation, from which the agent can fork it."""

    native_id: str
    position: str  # The agent's own id for the last message or turn that the fork holds.


class Membership(Model):
    """A session's part in a workflow. The flags of `run` and `best-of` also make a workflow."""

    workflow: str  # Its id.
    name: str | None = None  # The name of a workflow file or of a `best-of`.
    task: str | None = None
    is_reviewer: bool = False
    # Which turns are judged. A task of a workflow file leaves the loop when it passes or fails.
    judged: Literal["never", "until_ended", "always"] = "never"
    check: str | None = None  # The command that was given in place of the repository's.
    own_branch: str | None = None  # Work lands here without the repository's check as well.
    # The names of the sessions that must land before this one starts, by their ids.
    after: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults.


class WatchReport(Model):
    """How the watch on a session's pull request stands."""

    url: str
    status: Literal["watching", "fixing", "paused", "ended"]
    fixes: int  # How many prompts it has given the agent.
    fixes_max: int
    reason: str | None = None
    fix: str | None = None
    need: Literal["failed", "limited", "interrupted"] | None = None  # Set if it needs a person.
