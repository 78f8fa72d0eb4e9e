"""Writes `schemas/` from the code: `make schemas`. It refuses a change that is no addition."""

import dataclasses
import json
import sys
from pathlib import Path

import click

from nucleic import api, sync
from nucleic.approvals.rules.rules_file import RuleFile
from nucleic.cli.group import nucleic
from nucleic.cli.invocation import INTERRUPTED
from nucleic.core.errors import Exit
from nucleic.core.session.spending import Budget
from nucleic.core.transcript.events import KINDS
from nucleic.core.workflows.entries import Entry
from nucleic.core.workflows.watch.entries import WatchEntry
from nucleic.diagnostics.metrics.stored_counts import Page, Retired
from nucleic.processes.sandbox.records import Record
from nucleic.store.config.user_config import Config, RepoConfig
from nucleic.store.merge_queue import Intent
from nucleic.store.placed import Placed
from nucleic.store.sessions import comments
from nucleic.store.usage import Share
from nucleic.sync.calls import FORWARDED
from nucleic.sync.host import device_requests
from nucleic.sync.host.dispatch import Request
from nucleic.sync.host.event_pages import Place
from nucleic.sync.pairing.devices import Paired
from nucleic.sync.pairing.hosts import Known
from nucleic.sync.push.messages import Push
from nucleic.sync.push.subscriptions import Progress, Subscription, Target
from nucleic.sync.transport.channel import PROLOGUE
from nucleic.sync.travel import records
from nucleic.sync.travel.origins import Origin
from tests.compat.changes import breaks
from tests.compat.error_codes import error_codes
from tests.compat.shapes import as_printed, document, shape
from tests.compat.signatures import exports, python_api, signature

FOLDER = Path(__file__).resolve().parents[2] / "schemas"


def _kinds_of(base):
    for each in base.__subclasses__():
        yield from [each] * ("kind" in each.model_fields)
        yield from _kinds_of(each)


_WORKFLOW_ENTRIES = (*_kinds_of(Entry), *_kinds_of(WatchEntry))
_STORED = {
    "ledger-row": api.AuditRow,
    "usage-share": Share,
    "day-budget": Budget,
    "metrics-page": Page,
    "metrics-retired": Retired,
    "landing": Intent,
    "device": Paired,
    "host": Known,
    "push-subscription": Subscription,
    "push-progress": Progress,
    "comments": comments.Stored,
    "sandbox": Record,
    "placed-session": Placed,
    "sent-repository": Origin,
    "sent-session": records._Notes,
    "sent-starts": records._Starts,
    **{f"workflow-{each.model_fields['kind'].default}": each for each in _WORKFLOW_ENTRIES},
}
_LINE_CHARS_MAX = 100


def generate():
    return {
        "commands": dict(_commands(nucleic, "nucleic")),
        "config": document("config.toml", **shape(Config)),
        "errors": {
            "exit_codes": {each.name.lower(): each.value for each in Exit}
            | {"interrupted": INTERRUPTED},
            "codes": error_codes(),
        },
        "events": _events(),
        "python": python_api(),
        "remote": _remote(),
        "repo-config": document(".nucleic.toml", **shape(RepoConfig)),
        "results": _results(),
        "rules": document("rules.toml", **shape(RuleFile)),
        "stored": document(
            "Small stored records", **{"$defs": {k: shape(v) for k, v in _STORED.items()}}
        ),
    }


def committed():
    return {file.stem: json.loads(file.read_bytes()) for file in FOLDER.glob("*.json")}


def all_breaks(old, new):
    return [line for name in sorted(old) for line in breaks(name, old[name], new.get(name, {}))]


def _events():
    head = {"session": str, "seq": int, "time": str, "kind": str}
    kinds = sorted(KINDS)
    return document(
        "A row of a transcript",
        type="object",
        properties={key: shape(hint) for key, hint in (head | {"blob": str}).items()},
        required=list(head),
        allOf=[
            {"if": {"properties": {"kind": {"const": kind}}}, "then": {"$ref": f"#/$defs/{kind}"}}
            for kind in kinds
        ],
        **{"$defs": {kind: shape(KINDS[kind]) for kind in kinds}},
    )


def _results():
    types = exports(api) | exports(sync)
    printed = {
        name: as_printed(shape(cls))
        for name, cls in sorted(types.items())
        if dataclasses.is_dataclass(cls) and cls is not api.Record
    }
    return document("What --json prints, and to_dict returns", **{"$defs": printed})


def _remote():
    operations = {
        name: {"scope": FORWARDED[name].scope} | signature(getattr(api.Client, name))
        for name in sorted(FORWARDED)
    }
    for name, declared in FORWARDED.items():
        if declared.progress:  # Its values travel as notes.
            del operations[name]["parameters"][declared.progress.argument]
    return {
        "prologue": PROLOGUE.decode(),
        "request": {"parameters": shape(Request)},
        "feeds": {"parameters": shape(Place)},
        "device_requests": {name: {} for name in device_requests.NAMES}
        | {
            "device": {"returns": as_printed(shape(device_requests.OwnDevice))},
            "subscribe": {"parameters": shape(Target)},
        },
        "push": {"returns": as_printed(shape(Push))},
        "operations": operations,
    }


def _commands(command, path):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    # By position, since an argument's name is never typed.
    parameters = {str(place): _parameter(each) for place, each in enumerate(arguments, 1)}
    for option in (each for each in command.params if each not in arguments):
        parameters |= dict.fromkeys((*option.opts, *option.secondary_opts), _parameter(option))
    if "[-- AGENT_ARGS...]" in command.collect_usage_pieces(click.Context(command)):
        parameters["--"] = {"takes": "text", "many": True}
    yield path, {"parameters": parameters}
    for name in sorted(command.list_commands(None)) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(None, name), f"{path} {name}")


def _parameter(parameter):
    kind, is_flag = parameter.type, getattr(parameter, "is_flag", False)
    takes = {click.types.IntParamType: "integer", click.types.FloatParamType: "number"}
    described = {
        "takes": next((word for cls, word in takes.items() if isinstance(kind, cls)), "text"),
        "choices": list(getattr(kind, "choices", ())) or None,
        "minimum": getattr(kind, "min", None),
        "maximum": getattr(kind, "max", None),
        "default": parameter.default if isinstance(parameter.default, str | int | float) else None,
        "many": parameter.multiple or parameter.nargs == -1 or None,
        "needed": parameter.required or None,
    }
    return (
        {"takes": "nothing"} if is_flag else {k: v for k, v in described.items() if v is not None}
    )


def rendered(value, indent=0, taken=0):
    """JSON with each small value on one line, so that a diff reads well."""
    flat = json.dumps(value)
    if indent + taken + len(flat) < _LINE_CHARS_MAX or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        lines, ends = [rendered(member, indent + 2) for member in value], "[]"
    else:
        keyed = ((f"{json.dumps(key)}: ", member) for key, member in value.items())
        lines, ends = [key + rendered(member, indent + 2, len(key)) for key, member in keyed], "{}"
    body = ",\n".join(" " * (indent + 2) + line for line in lines)
    return f"{ends[0]}\n{body}\n{' ' * indent}{ends[1]}"


def main(is_forced):
    schemas = generate()
    if (broken := all_breaks(committed(), schemas)) and not is_forced:
        advice = "Undo that. Only if no release has had it, run: make schemas UNRELEASED=1"
        sys.exit("\n".join(["Nothing was written, because this is no addition:", *broken, advice]))
    for name, schema in schemas.items():
        (FOLDER / f"{name}.json").write_text(rendered(schema) + "\n", encoding="ascii")


if __name__ == "__main__":
    main("--unreleased" in sys.argv[1:])
