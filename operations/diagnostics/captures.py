"""Turns a session's capture on or off, and exports it as fixtures."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nucleic import adapters, fixtures
from nucleic.adapters import playback
from nucleic.adapters.base import Report, ResumeRefused, Unusable
from nucleic.adapters.registry import adapter_name
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.commands import Configure
from nucleic.core.session.info import Session
from nucleic.core.text.display import counted
from nucleic.core.transcript import events as e
from nucleic.diagnostics.captures import files as capture_files
from nucleic.diagnostics.captures import vocabulary
from nucleic.diagnostics.captures.scrubbing import Scrubber
from nucleic.operations.caller import Caller
from nucleic.operations.diagnostics.capture_results import ExportedFixture
from nucleic.operations.sessions.steering import submit_to_worker
from nucleic.store.files import replace_file
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load

_FOLDER_VERSION = re.compile(r"[0-9][0-9.]*")


def set_capture(caller: Caller, folder: SessionFolder, on: bool) -> Session:
    return submit_to_worker(caller, folder, Configure(capture=on))


def export(folder: SessionFolder, output: str | os.PathLike[str] | None) -> list[ExportedFixture]:
    setup = load(folder).state.setup
    root = folder.path / "fixtures" if output is None else Path(output).expanduser().absolute()
    exported = []
    for capture in capture_files.captures_in(folder.capture):
        try:
            if rows := capture_files.read_rows(capture):
                name = f"capture_{folder.id}_{capture.name}"
                exported.append(export_rows(adapter_name(setup.agent), rows, root, name))
        except (OSError, LookupError, TypeError, ValueError):
            raise NucleicError(
                "capture_damaged",
                f"Cannot export {capture}, because it cannot be read as a capture.",
                "delete that folder, and export the others",
            ) from None
    if not exported:
        raise NucleicError(
            "no_capture",
            f"Nothing was exported, because no agent process of {setup.name} was captured.",
            Advice(NextCommand("capture", setup.name, "on"), ", then send it a prompt"),
        )
    return exported


def export_rows(agent: str, rows: list[Json], root: Path, name: str) -> ExportedFixture:
    """Writes a fixture that holds only the scrubbed rows and the adapter's reports on them."""
    before = playback.play(agent, rows).reports
    unknown = {report.shape for report in before if isinstance(report, e.Raw)}
    scrubbed = playback.with_current_replies(agent, Scrubber(_vocabulary(), unknown).scrub(rows))
    after = playback.play(agent, scrubbed).reports
    stated = next((report.version for report in after if isinstance(report, e.AgentReady)), None)
    version = stated if stated and _FOLDER_VERSION.fullmatch(stated) else None
    path = root / agent / (version or "unknown") / name
    _write(path, playback.files_of(agent, scrubbed))
    is_faithful = list(map(type, before)) == list(map(type, after))
    return ExportedFixture(
        path=str(path),
        agent=agent,
        version=version,
        rows=len(scrubbed),
        faithful=is_faithful,
        warnings=tuple(_warnings(scrubbed, after, is_faithful)),
    )


@functools.cache
def _vocabulary() -> vocabulary.Vocabulary:
    sources = Path(adapters.__file__).parent.rglob("*.py")
    recordings = Path(fixtures.__file__).parent.glob("*/*/*/native.ndjson")
    return vocabulary.gather(sources, recordings)


def _write(path: Path, files: dict[str, bytes]) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            replace_file(path / name, content, durable=False)
    except OSError as error:
        raise NucleicError(
            "export_failed",
            f"Cannot write the fixture to {path}: {error.strerror}.",
            "give --output a folder that you can write to",
        ) from None


def _warnings(rows: list[Json], reports: list[Report], is_faithful: bool) -> Iterator[str]:
    kinds = Counter(map(type, reports))
    turns = sum(row.get("call") == "prompt" for row in rows) + kinds[e.TurnStarted]
    if not is_faithful:
        yield "Scrubbing changed the kinds of report that the adapter gives, or their order."
    if kinds[e.Raw]:
        lines = counted(kinds[e.Raw], "line")
        yield f"The golden tests fail on its {lines} that the adapter does not know."
    if not (kinds[e.AgentReady] or kinds[ResumeRefused] or kinds[Unusable]):
        yield "It ends during the handshake, so the golden tests will reject it."
    elif kinds[e.TurnFinished] + kinds[Unusable] < turns:
        yield "It ends during a turn, and the golden tests need every turn to finish."
    if rows[0]["launch"]["endpoint"]:
        yield "Its approvals went by MCP, which the stand-in agents do not replay."
