"""Agent-neutral types for tool calls, approval requests, and the decisions on them."""

from typing import Literal

from nucleic.core.model import Json, Model

ApprovalKind = Literal["tool", "question", "plan", "network"]


class Action(Model):
    """What a tool call would do, as far as the adapter can tell."""

    # `internal` touches nothing but the agent's own state: a to-do list, starting a subagent.
    verb: Literal["shell", "read", "edit", "fetch", "internal", "other"] = "other"
    command: str | None = None  # Shell source, exactly as it would run.
    cwd: str | None = None
    paths: tuple[str, ...] = ()
    diff: str | None = None  # A unified diff, for display only.
    url: str | None = None


class Question(Model):
    text: str
    choices: tuple[str, ...] = ()
    multiple: bool = False


class Decision(Model):
    allow: bool
    input: Json | None = None  # Allow, with this input in place of the agent's.
    answers: tuple[str, ...] = ()  # Allow, with one answer for each question.
    message: str | None = None  # Deny, and tell the agent why.
    # Like `message`, but passed on only if the agent needs no extra message for it.
    hint: str | None = None
    stop: bool = False  # Deny, and end the turn.


class Capabilities(Model):
    """What a backend can do. Anything else is refused before it reaches the adapter."""

    modified_input: bool = False
    deny_message: bool = False
    steering: bool = False
    plan_mode: bool = False
    cost: bool = False
    resume: bool = False
