"""Gathers what a bug report needs into one local file."""

import contextlib
import json
import os
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from nucleic.core.errors import NucleicError
from nucleic.diagnostics.reports import crashes, last_event
from nucleic.diagnostics.reports.allow_list import (
    CRASH,
    FAILURE,
    LIBRARIES,
    SESSION,
    VERSIONS,
    allowed,
)
from nucleic.operations.diagnostics.report_results import Report
from nucleic.store.home import Home, SessionFolder

_ENTRIES_MAX = 50


def report(home: Home, only: SessionFolder | None) -> Report:
    folders = [only] if only else sorted(home.session_folders(), key=_changed_at)[-_ENTRIES_MAX:]
    logs = home.logs.glob(f"session-{only.id}.*log" if only else "*.log")
    failures = [allowed(FAILURE, line) for file in logs for line in _failures(file)]
    stored = [allowed(CRASH, _parsed(_read(file))) for file in crashes.crash_files(home)]
    libraries = {name: metadata.version(name) for name in LIBRARIES}
    content: dict[str, Any] = {
        "versions": allowed(VERSIONS, crashes.versions() | libraries),
        "sessions": [allowed(SESSION, last_event.describe(folder)) for folder in folders],
        "failures": sorted(failures, key=lambda each: each.get("time", ""))[-_ENTRIES_MAX:],
        "crashes": [
            crash
            for crash in stored
            if crash and (only is None or crash.get("session", {}).get("id") == only.id)
        ],
    }
    home.create()
    try:
        return Report(path=str(crashes.save(home, "report", str(os.getpid()), content)), **content)
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Cannot write the report in {home.reports}: {error.strerror}.",
            "free some space, or correct that folder's permissions",
        ) from None


def _failures(log: Path) -> Iterator[Any]:
    for line in _read(log).splitlines():
        if b'"level":"ERROR"' in line[:60] and (parsed := _parsed(line)):
            yield parsed


def _read(path: Path) -> bytes:
    with contextlib.suppress(OSError):
        return path.read_bytes()
    return b""


def _parsed(text: bytes) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _changed_at(folder: SessionFolder) -> float:
    with contextlib.suppress(OSError):
        return folder.transcript.stat().st_mtime
    return 0.0
