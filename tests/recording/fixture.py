"""Reads, plays and writes fixtures. fixtures/README.md describes the format."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import TypeAdapter

from nucleic.adapters.base import Adapter, Launch, Output, Report
from nucleic.adapters.registry import ADAPTERS
from nucleic.core.calls import Decision
from nucleic.core.events import Event

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"


def folders(agent: str = "*") -> list[Path]:
    return sorted(path.parent for path in FIXTURES.glob(f"{agent}/*/*/native.ndjson"))


def name_of(folder: Path) -> str:
    return "/".join(folder.parts[-3:])


def agent_of(folder: Path) -> str:
    return folder.parts[-3]


def adapter_class(agent: str) -> type[Adapter]:
    return ADAPTERS[agent]


def read_rows(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "native.ndjson").read_bytes().splitlines()]


def line_of(message) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def new_adapter(agent: str, rows: list[dict]) -> Adapter:
    return adapter_class(agent)(TypeAdapter(Launch).validate_python(rows[0]["launch"]))


def call(adapter: Adapter, row: dict) -> Output:
    arguments = {name: value for name, value in row.items() if name != "call"}
    if "decision" in arguments:
        arguments["decision"] = Decision(**arguments["decision"])
    return getattr(adapter, row["call"])(**arguments)


def play(
    agent: str, rows: list[dict], split: Callable[[bytes], Iterable[bytes]] = lambda data: [data]
) -> Output:
    """All that a fresh adapter makes of the rows. `split` cuts what comes between two calls."""
    adapter = new_adapter(agent, rows)
    outputs: list[Output] = []
    unread = b""
    for row in rows:
        if "out" in row:
            unread += row["out"] if isinstance(row["out"], bytes) else line_of(row["out"])
        elif "call" in row:
            outputs += map(adapter.feed, split(unread))
            outputs.append(call(adapter, row))
            unread = b""
    outputs += map(adapter.feed, split(unread))
    reports = [report for output in outputs for report in output.reports]
    return Output(reports, b"".join(output.to_agent for output in outputs))


def with_current_replies(agent: str, rows: list[dict]) -> list[dict]:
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


def described(report: Report) -> dict:
    """A report as normalized.json has it: without defaults, so that a new field changes none."""
    if isinstance(report, Event):
        return {"kind": report.kind} | report.model_dump(mode="json", exclude_defaults=True)
    fields = TypeAdapter(type(report)).dump_python(report, mode="json", exclude_defaults=True)
    return {"report": type(report).__name__} | fields


def write(folder: Path, rows: list[dict]) -> None:
    reports = [described(report) for report in play(agent_of(folder), rows).reports]
    listed = ",\n".join(f"  {json.dumps(report, ensure_ascii=False)}" for report in reports)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "native.ndjson").write_bytes(b"".join(map(line_of, rows)))
    (folder / "normalized.json").write_text(f"[\n{listed}\n]\n", encoding="utf-8")
