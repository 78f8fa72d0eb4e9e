"""Writes a session's log from its transcript rows, in whichever process stores them."""

import functools
import re
import typing
from collections.abc import Mapping, Sequence

from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record
from nucleic.store.home import SessionFolder
from nucleic.telemetry.lines import Field, is_token
from nucleic.telemetry.log import Private, log, log_into, tag_lines

_STREAMED = frozenset({"text_delta", "reasoning", "script_output"})
_SHAPES_MAX = 100
_ADAPTER = "adapter"
_CATEGORIES = {
    "worktree": "worktree_ready setup_started setup_finished checkpoint rewound landed "
    "session_archived worktree_rebuilt repository_moved merge_refused merge_unblocked",
    "approval": "approval_requested approval_resolved",
    "process": "worker_started worker_left agent_started agent_exited",
    _ADAPTER: "agent_ready conversation_changed prompt_received message tool_started "
    "tool_finished usage background_changed raw",
}
_CATEGORY_OF = {kind: name for name, kinds in _CATEGORIES.items() for kind in kinds.split()}
_STORE_NOTICES = ("torn_tail", "disk_full")

# Numbers and fixed choices are public. So are these texts, which Nucleic itself chooses.
_OUR_WORDS: dict[type[e.Event], tuple[str, ...]] = {
    e.ApprovalRequested: ("id", "risk", "classifier"),
    e.ApprovalResolved: ("id",),
    e.Landed: ("strategy",),
    e.MergeRefused: ("code",),
    e.Notice: ("code",),
    e.WorkerStarted: ("version",),
}
_LEFT_OUT = frozenset({"kind", "boot_id", "capabilities", "cursor", "options", "diagnostics"})
_VERSION = re.compile(r"\d{1,6}(\.\d{1,6}){1,3}", re.ASCII)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL|HEADER|COOKIE", re.IGNORECASE)


class EventLogger:
    """Logs stored rows in a worker, whose process log is the session's log."""

    def __init__(self, state: State) -> None:
        self._shapes: set[str] = set()
        tag_lines(state.id, state.seq, verbose=state.verbose)

    def on_stored(self, state: State, records: Sequence[Record]) -> None:
        tag_lines(state.id, state.seq, verbose=state.verbose)
        for record in records:
            if record.event.kind not in _STREAMED and not self._is_repeat(record.event):
                log(record.kind, category_of(state, record.event), **fields_of(state, record))

    def _is_repeat(self, event: e.Event) -> bool:
        """Whether this is an unknown line of a shape already logged. An agent may send a flood."""
        if not isinstance(event, e.Raw):
            return False
        if event.shape in self._shapes or len(self._shapes) >= _SHAPES_MAX:
            return True
        self._shapes.add(event.shape)
        return False


def log_events(folder: SessionFolder, state: State, records: Sequence[Record]) -> None:
    """Logs rows that are stored while the session has no worker."""
    for record in records:
        if record.kind not in _STREAMED:
            log_into(
                folder.log,
                state.verbose,
                record.kind,
                category_of(state, record.event),
                **fields_of(state, record),
            )


def category_of(state: State, event: e.Event) -> str:
    if isinstance(event, e.Notice) and event.code in _STORE_NOTICES:
        return "store"
    category, agent = _CATEGORY_OF.get(event.kind, "session"), state.setup.agent
    if category != _ADAPTER:
        return category
    return f"{_ADAPTER}.{agent.name if is_token(agent.name) else agent.protocol}"


def fields_of(state: State, record: Record) -> dict[str, Field]:
    """Returns a row's log fields. Each is private unless known to be public, so none can leak."""
    event = record.event
    fields: dict[str, Field] = {"session": record.session, "seq": record.seq}
    public = _public_fields(type(event))
    for name, value in event.model_dump(exclude=set(_LEFT_OUT)).items():
        if name in public or isinstance(value, int | float):
            fields["severity" if name == "level" else name] = value
        elif value:
            fields[name] = Private(value)
    return fields | _extras(state, event)


def shown_environment(env: Mapping[str, str], account_variables: Sequence[str]) -> dict[str, str]:
    """Returns the variables to log: those that choose the account, and Nucleic's own.

    A secret shows only as being set.
    """
    return {
        name: "[set]" if _SECRET_NAME.search(name) else value
        for name, value in sorted(env.items())
        if name in ("HOME", *account_variables) or name.startswith("NUCLEIC_")
    }


def _extras(state: State, event: e.Event) -> dict[str, Field]:
    match event:
        case e.SessionStarted():
            return {"protocol": event.agent.protocol, "repo": Private(event.place.repo)}
        case e.SettingsChanged(verbose=True):  # Earlier log lines hold only hashes of these.
            prompt = state.first_prompt.text if state.first_prompt else None
            return {"place": Private(state.setup.place.model_dump()), "prompt": Private(prompt)}
        case e.AgentReady(version=str(version)) if _VERSION.fullmatch(version):
            return {"version": version}
        # For an abandoned request, `by` is free text.
        case e.ApprovalResolved(decision="allow" | "deny"):
            return {"by": event.by}
        case e.TurnFinished():
            return {
                name: value
                for name, value in event.diagnostics.items()
                if name.endswith("_ms") and is_token(name) and isinstance(value, int | float)
            }
        case _:
            return {}


def inspect_all_events() -> None:
    """Works out now which fields are public, which otherwise happens at each kind's first row."""
    for kind in e.KINDS.values():
        _public_fields(kind)


@functools.cache
def _public_fields(kind: type[e.Event]) -> frozenset[str]:
    fixed = (name for name, field in kind.model_fields.items() if _is_choice(field.annotation))
    return frozenset((*fixed, *_OUR_WORDS.get(kind, ())))


def _is_choice(annotation: object) -> bool:
    if typing.get_origin(annotation) is typing.Literal or annotation is type(None):
        return True
    is_union = typing.get_origin(annotation) is typing.Union
    return is_union and all(map(_is_choice, typing.get_args(annotation)))
