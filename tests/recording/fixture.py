"""Reads, plays and writes fixtures. fixtures/README.md describes the format."""

import json
from pathlib import Path

from nucleic.adapters import playback
from nucleic.adapters.base import Adapter
from nucleic.adapters.registry import ADAPTERS

call, described, line_of = playback.call, playback.described, playback.line_of
new_adapter, play = playback.new_adapter, playback.play
with_current_replies = playback.with_current_replies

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


def write(folder: Path, rows: list[dict]) -> None:
    files = playback.files_of(agent_of(folder), rows)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
