"""Crash reports. They are written only with `crash_reports = true`, and never sent."""

import contextlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from nucleic.core.transcript.records import timestamp
from nucleic.core.version import VERSION
from nucleic.diagnostics.reports import last_event
from nucleic.diagnostics.reports.allow_list import CRASH, allowed
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.files import replace_file
from nucleic.store.home import Home, SessionFolder
from nucleic.telemetry.stacks import stack_of, type_of

REPORTS_KEPT = 50


def report_exception(home: Home, folder: SessionFolder | None, error: BaseException | None) -> None:
    """Writes a crash report for this process: the worker of `folder`, or else the supervisor."""
    facts = {"ending": "exception", "type": type_of(error), "stack": stack_of(error)}
    _write(home, folder, os.getpid(), facts)


def report_death(home: Home, folder: SessionFolder, pid: int, code: int | None) -> None:
    """Writes a crash report for a worker that died, unless it wrote one itself."""
    if not any(file.name.endswith(f"-{folder.id}-{pid}.json") for file in crash_files(home)):
        _write(home, folder, pid, {"ending": "no_farewell", "exit_code": code})


def crash_files(home: Home) -> list[Path]:
    """Lists the crash reports, oldest first."""
    return sorted(home.reports.glob("crash-*.json"))


def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:3]))
    return {"nucleic": VERSION, "python": python, "system": sys.platform}


def save(home: Home, kind: str, name: str, content: dict[str, Any]) -> Path:
    """Saves a report, and deletes the oldest of its kind beyond `REPORTS_KEPT`."""
    home.reports.mkdir(0o700, exist_ok=True)
    moment = timestamp(time.time()).replace("-", "").replace(":", "")
    path = home.reports / f"{kind}-{moment}-{name}.json"
    replace_file(path, json.dumps(content, indent=2).encode() + b"\n", durable=False)
    for old in sorted(home.reports.glob(f"{kind}-*.json"))[:-REPORTS_KEPT]:
        old.unlink(missing_ok=True)
    return path


def _write(home: Home, folder: SessionFolder | None, pid: int, facts: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        if LiveConfig(home)().crash_reports:
            report = facts | {
                "time": timestamp(time.time()),
                "role": "worker" if folder else "supervisor",
                "versions": versions(),
                "session": last_event.describe(folder) if folder else None,
            }
            name = f"{folder.id if folder else 'supervisor'}-{pid}"
            save(home, "crash", name, allowed(CRASH, report))
