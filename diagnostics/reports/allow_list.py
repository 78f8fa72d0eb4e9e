"""The fields that a report may hold. Reports are rebuilt from these, so nothing else gets in."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from nucleic.core.transcript.events import KINDS
from nucleic.diagnostics.recordings import recorded_agents
from nucleic.telemetry.stacks import FRAMES_MAX, OTHER, is_known_code

Check = Callable[[Any], bool]
Schema = Mapping[str, "Check | Schema"]

LIBRARIES = ("loguru", "msgpack", "psutil", "pydantic", "pykka", "pyzmq")


def _matches(pattern: str) -> Check:
    form = re.compile(pattern, re.ASCII)
    return lambda value: isinstance(value, str) and form.fullmatch(value) is not None


def _one_of(*words: str) -> Check:
    return lambda value: value in words


def _is_built_in(value: Any) -> bool:
    return isinstance(value, str) and value in recorded_agents()


def _is_number(value: Any) -> bool:
    return isinstance(value, int)


_has_code_form = _matches(r"[\w.]{1,120}(:\w{1,80}:\d{1,7})?")
_is_version = _matches(r"\d{1,6}(\.\d{1,6}){0,3}((a|b|rc|\.dev|\.post)\d{1,4})?")


def _is_code(value: Any) -> bool:
    return value == OTHER or (_has_code_form(value) and is_known_code(value))


def _is_stack(value: Any) -> bool:
    is_short = isinstance(value, list | tuple) and len(value) <= FRAMES_MAX
    return is_short and all(map(_is_code, value))


VERSIONS: Schema = {
    **dict.fromkeys(("nucleic", "python", *LIBRARIES), _is_version),
    "system": _one_of("linux", "darwin"),
}
SESSION: Schema = {
    "id": _matches(r"[a-z0-9]{1,32}"),
    "protocol": lambda value: value == "acp" or _is_built_in(value),
    "agent": _is_built_in,
    "agent_version": _is_version,
    "last_event": {
        "seq": _is_number,
        "kind": _one_of(*KINDS),
        "shape": _one_of("recorded", "known", "unknown"),
    },
}
FAILURE: Schema = {
    "time": _matches(r"[\dT:.-]{19,26}Z"),
    "type": _is_code,
    "stack": _is_stack,
    "cause": _is_code,
    "cause_stack": _is_stack,
}
CRASH: Schema = {
    **FAILURE,
    "role": _one_of("worker", "supervisor"),
    "ending": _one_of("exception", "no_farewell"),
    "exit_code": _is_number,
    "versions": VERSIONS,
    "session": SESSION,
}


def allowed(schema: Schema, data: Any) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        return {}
    kept = {}
    for name, rule in schema.items():
        if isinstance(rule, Mapping):
            if inner := allowed(rule, data.get(name)):
                kept[name] = inner
        elif rule(data.get(name)):
            kept[name] = data[name]
    return kept
