"""Reads the issue or the pull request that a new session starts from."""

from dataclasses import dataclass

from nucleic.core.transcript.events import PullRequestSource
from nucleic.operations.caller import Caller
from nucleic.worktrees.git import Git
from nucleic.worktrees.repository import Base


@dataclass(frozen=True)
class IssueTask:
    url: str
    title: str  # The session's name is made from this.
    prompt: str


@dataclass(frozen=True)
class PullRequestStart:
    source: PullRequestSource
    base: Base


def issue_task(caller: Caller, git: Git, reference: str, instructions: str) -> IssueTask:
    raise NotImplementedError


def pull_request_start(caller: Caller, git: Git, reference: str) -> PullRequestStart:
    raise NotImplementedError
