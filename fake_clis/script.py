"""Reads a prompt as a script. README.md lists the steps."""

import json
import os
import re
from dataclasses import dataclass

_VERBS = (
    "RUN|WRITE|ALSO|SAY|SAY_LINES|STREAM|RECALL|FAIL|LIMIT|HOLD|BACKGROUND|ASK|PLAN"
    "|EMIT|BIG|STDERR|DETACH|IGNORE_TERM|HANG|EXIT|ENV|REPLY|REPLY_OF"
)
_STEP = re.compile(rf"({_VERBS}):[ \t]*(.*)")
_QUOTED = re.compile(r"^> .*$", re.MULTILINE)
ASKING_VERBS = ("RUN", "WRITE", "ASK", "PLAN")


class BadScript(ValueError):
    """A step that cannot be performed as written. It fails the turn."""


@dataclass(frozen=True)
class Step:
    verb: str
    argument: str
    also: tuple["Step", ...] = ()  # Asked for together with this one.


def steps_for(prompt: str) -> list[Step]:
    return parse(_script_named_by(prompt) or prompt)


def parse(script: str) -> list[Step]:
    steps: list[Step] = []
    for line in script.split("\n"):
        if match := _STEP.fullmatch(line):
            step = Step(match[1], match[2])
            steps.append(_joined(steps, inner(step)) if step.verb == "ALSO" else step)
    return steps


def inner(step: Step) -> Step:
    """The step that an ALSO or BACKGROUND line holds."""
    match = _STEP.fullmatch(step.argument)
    if match is None or match[1] in ("ALSO", "BACKGROUND"):
        raise BadScript(f"{step.verb} takes a plain step, as in `{step.verb}: RUN: ls`")
    return Step(match[1], match[2])


def _joined(steps: list[Step], other: Step) -> Step:
    if not steps or steps[-1].verb not in ASKING_VERBS or other.verb not in ASKING_VERBS:
        raise BadScript(f"ALSO joins steps that ask: {', '.join(ASKING_VERBS)}")
    first = steps.pop()
    return Step(first.verb, first.argument, (*first.also, other))


def _script_named_by(prompt: str) -> str | None:
    path = os.environ.get("NUCLEIC_FAKE_SCRIPTS")
    if not path:
        return None
    with open(path, encoding="utf-8") as file:
        scripts: dict[str, str] = json.load(file)
    # A prompt that quotes an earlier one, as after a crash, must not run its script again.
    own_words = _QUOTED.sub("", prompt)
    return next((script for key, script in scripts.items() if key in own_words), None)
