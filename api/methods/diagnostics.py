"""Explaining what happened."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder
from nucleic.core.session.info import Session

if TYPE_CHECKING:
    from nucleic.core.transcript.records import Record
    from nucleic.diagnostics.metrics.results import Metrics
    from nucleic.diagnostics.traces.results import Trace
    from nucleic.operations.diagnostics.capture_results import ExportedFixture
    from nucleic.operations.diagnostics.process_results import Process
    from nucleic.operations.diagnostics.report_results import Report
    from nucleic.operations.results import Finding


class DiagnosticMethods(Base):
    @operation("view", "reads")
    def session_at(self, session: str, seq: int | None = None) -> Session:
        """As it stood after event `seq`, folded anew from the transcript's first row."""
        from nucleic.operations.diagnostics import replay as diagnostics_replay

        return diagnostics_replay.session_at(self._folder(session), seq)

    @operation("view", "reads", remote="own")
    def replay(
        self, session: str, *, until: int | None = None, raw: bool = False
    ) -> Iterator[Record]:
        """The events up to seq `until`. With `raw`, each `line` keeps its `private` member."""
        from nucleic.operations.diagnostics import replay as diagnostics_replay

        return diagnostics_replay.replay(self._folder(session), until, raw=raw)

    @operation("view", "reads")
    def trace(self, session: str, *, turn: int | None = None) -> Trace:
        """Where its time went, in all or in one turn."""
        from nucleic.operations.diagnostics import traces

        return traces.trace(self._folder(session), turn)

    @operation("view", "reads")
    def metrics(self) -> Metrics:
        """Counts, durations, disk use and each session's spending. It starts no service."""
        from nucleic.operations.diagnostics import metrics as diagnostics_metrics

        return diagnostics_metrics.measure(self._caller)

    @operation("view", "reads")
    def processes(self) -> list[Process]:
        """The service's processes, the workers and their agents. It watches them for 0.25 s."""
        from nucleic.operations.diagnostics import process_stats

        return process_stats.processes(self._caller.home)

    @operation("control", "by_id")
    def set_capture(self, session: str, on: bool) -> Session:
        """On counts from the next turn, and off at once. Either overrides config.toml."""
        from nucleic.operations.diagnostics import captures

        return captures.set_capture(self._caller, self._folder(session), on)

    @operation("control", "by_receipt", remote="local_only")
    def export_capture(self, session: str, output: Folder = None) -> list[ExportedFixture]:
        """Writes a scrubbed fixture for each captured agent process. It needs no service."""
        from nucleic.operations.diagnostics import captures

        return captures.export(self._folder(session), output)

    @operation("control", "reads")
    def doctor(self) -> list[Finding]:
        """Checks the set-up and every session. It starts no service and fixes nothing."""
        from nucleic.operations.doctor import all_checks

        return all_checks.examine(self._caller)

    @operation("control", "by_receipt", remote="local_only")
    def report(self, session: str | None = None) -> Report:
        """Writes stacks, versions and last events to a local file. Nothing is sent."""
        from nucleic.operations.diagnostics import reports

        only = None if session is None else self._folder(session)
        return reports.report(self._caller.home, only)
