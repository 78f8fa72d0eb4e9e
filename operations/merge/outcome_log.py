"""Logs merge results and refused removals, some of which leave no row in the transcript."""

import contextlib

from nucleic.core.errors import NucleicError
from nucleic.operations.merge.results import MergeResult
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load
from nucleic.telemetry.log import Private, log_into


def log_merge(folder: SessionFolder, result: MergeResult) -> None:
    with contextlib.suppress(NucleicError, OSError):
        state = load(folder).state
        log_into(
            folder.log,
            state.verbose,
            "merge_finished",
            "worktree",
            session=folder.id,
            seq=state.seq,
            outcome=result.outcome,
            strategy=result.strategy,
            code=result.code,
            file_count=len(result.files),
            files=Private(result.files),
            target=Private(result.target),
            message=Private(result.message) if result.message else None,
        )


def log_refused_removal(folder: SessionFolder, error: NucleicError) -> None:
    with contextlib.suppress(NucleicError, OSError):
        state = load(folder).state
        log_into(
            folder.log,
            state.verbose,
            "removal_refused",
            "worktree",
            session=folder.id,
            seq=state.seq,
            code=error.code,
            message=Private(error.message),
        )
