"""Runs an adapter on the rows of a fixture. fixtures/README.md describes the format."""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import TypeAdapter

from nucleic.adapters.base import Adapter, Launch, Output, Report
from nucleic.adapters.registry import ADAPTERS
from nucleic.core.model import Json
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Event

_codec: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def line_of(message: object) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def new_adapter(agent: str, rows: list[Json]) -> Adapter:
    return ADAPTERS[agent](_codec(Launch).validate_python(rows[0]["launch"]))


def call(adapter: Adapter, row: Json) -> Output:
    match row["call"]:
        case "start":
            return adapter.start()
        case "prompt":
            return adapter.prompt(row["text"], row["nonce"])
        case "steer":
            return adapter.steer(row["text"], row["nonce"])
        case "decide":
            return adapter.decide(row["key"], Decision(**row["decision"]))
        case "interrupt":
            return adapter.interrupt()
        case "called":
            body = row["body"]
            return adapter.called(row["number"], None if body is None else line_of(body))
    raise ValueError("not a call of an adapter")


def play(
    agent: str, rows: list[Json], split: Callable[[bytes], Iterable[bytes]] = lambda data: [data]
) -> Output:
    """Runs a fresh adapter on the rows, and returns all its output.

    `split` cuts the agent's bytes between two calls into chunks.
    """
    adapter = new_adapter(agent, rows)
    outputs: list[Output] = []
    unread: list[bytes] = []
    for row in rows:
        if "out" in row:
            unread.append(row["out"] if isinstance(row["out"], bytes) else line_of(row["out"]))
        elif "call" in row:
            outputs += map(adapter.feed, split(b"".join(unread)))
            outputs.append(call(adapter, row))
            unread = []
    outputs += map(adapter.feed, split(b"".join(unread)))
    reports = [report for output in outputs for report in output.reports]
    return Output(reports, b"".join(output.to_agent for output in outputs))


def with_current_replies(agent: str, rows: list[Json]) -> list[Json]:
    """The rows, with what today's adapter writes in place of the recorded `in` rows."""
    adapter = new_adapter(agent, rows)
    current = []
    for row in rows:
        if "in" not in row:
            current.append(row)
        if "out" in row or "call" in row:
            output = adapter.feed(line_of(row["out"])) if "out" in row else call(adapter, row)
            current += [{"in": json.loads(line)} for line in output.to_agent.splitlines()]
    return current


def described(report: Report) -> Json:
    """Returns a report as normalized.json has it: without defaults, so a new field changes none."""
    if isinstance(report, Event):
        return {"kind": report.kind} | report.model_dump(mode="json", exclude_defaults=True)
    fields: Json = _codec(type(report)).dump_python(report, mode="json", exclude_defaults=True)
    return {"report": type(report).__name__} | fields


def files_of(agent: str, rows: list[Json]) -> dict[str, bytes]:
    """The content of a fixture's folder, by file name."""
    reports = map(described, play(agent, rows).reports)
    listed = ",\n".join(f"  {json.dumps(report, ensure_ascii=False)}" for report in reports)
    return {
        "native.ndjson": b"".join(map(line_of, rows)),
        "normalized.json": f"[\n{listed}\n]\n".encode(),
    }
