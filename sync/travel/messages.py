"""What a device and a host say to each other about travelling code. Each checks what it gets."""

from typing import Annotated, Literal

from pydantic import Field

from nucleic.core.limits import MIB
from nucleic.core.model import Model
from nucleic.core.names import BRANCH_PREFIX
from nucleic.worktrees.bundles import COMMIT_ID

CHUNK_BYTES = 2 * MIB
TIPS_MAX = 1_000

CommitId = Annotated[str, Field(pattern=COMMIT_ID)]
Token = Annotated[str, Field(pattern=r"^[0-9a-f]{16,32}$")]
Commits = Annotated[list[CommitId], Field(max_length=TIPS_MAX)]


class Mirror(Model):
    """Names the host's copy of one of a device's repositories."""

    key: Token
    name: Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
    object_format: Literal["sha1", "sha256"] = "sha1"


class Chunk(Model):
    transfer: Token
    offset: Annotated[int, Field(ge=0, lt=2**62)]
    base64: str = ""


class Checkout(Model):
    """What a session needs beyond the commits."""

    setup: str | None = None
    teardown: str | None = None
    check: str | None = None
    user_name: str | None = None
    user_email: str | None = None
    subfolder: str = ""
    ignored_files: dict[str, str] = Field(default_factory=dict)  # In base64, by their paths.
    executable: list[str] = Field(default_factory=list)  # The paths of those that can be run.


class Update(Model):
    mirror: Mirror
    commit: CommitId
    branch: str | None = None
    # The branch that work from this commit lands on, if the commit is not that branch's tip.
    lands_on: str | None = None
    transfer: Token | None = None  # None if the host has the commit already.
    shallow: list[CommitId] = Field(default_factory=list)  # Where the device's history is cut off.
    checkout: Checkout | None = None


class ExportRequest(Model):
    session: str
    device_has: Commits
    for_landing: bool = False
    commit_message: str | None = None  # With this, the host commits what the agent has not.


class Export(Model):
    head: CommitId
    commit: CommitId  # This is `head` together with what is not committed.
    tree: CommitId
    base_commit: CommitId
    transfer: Token | None = None
    size: Annotated[int, Field(ge=0)] = 0
    left_out: list[str] = Field(default_factory=list)
    is_just_committed: bool = False  # If the work does not land, `head` is to be taken back.


class TakeBack(Model):
    session: str
    commit: CommitId


class Landing(Model):
    """The device has landed the work that it last fetched."""

    session: str
    source: CommitId
    commit: CommitId
    previous: CommitId | None = None
    target: str
    strategy: str
    checked: bool


class Refused(Model):
    session: str
    target: str
    code: str
    message: str
    output: str = ""


def is_hosts_own(branch: str) -> bool:
    """The host keeps its sessions' branches under this name, so none of the user's may take it."""
    return branch.casefold().partition("/")[0] == BRANCH_PREFIX


def base_naming(commit: str, lands_on: str) -> str:
    """A mirror has a remote branch of this name, so a session from it has `lands_on` as target."""
    return f"{commit[:10]}/{lands_on}"
