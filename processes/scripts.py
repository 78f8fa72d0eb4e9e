"""Runs a shell command of the user's, such as `setup` or `check`, and passes its output on."""

import codecs
import contextlib
import os
import select
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.limits import KIB, MIB, SCRIPT_OUTPUT_BYTES_MAX
from nucleic.core.text.excerpts import last_lines
from nucleic.processes import children, launcher, tracking
from nucleic.processes.output_file import OutputFile, marked_end
from nucleic.processes.system import exit_descriptor
from nucleic.processes.tree import MARKER

TIMEOUT_S = 3600.0

_TAIL_BYTES = 16 * KIB
_READ_BYTES = 32 * KIB
_EXCERPT_LINES = 10
_EXCERPT_CHARS = 1000


@dataclass(frozen=True)
class ScriptResult:
    code: int | None  # None if the script ran out of time.
    tail: str  # The end of its output, stdout and stderr together.

    @property
    def excerpt(self) -> str:
        """The last few lines of output, short enough for an error message."""
        return "\n".join(last_lines(self.tail, _EXCERPT_LINES)).strip()[-_EXCERPT_CHARS:]

    @property
    def failure(self) -> str | None:
        if self.code is None:
            return f"took over {TIMEOUT_S / 60:.0f} minutes"
        return f"exited with code {self.code}" if self.code else None


def run_script(
    spec: launcher.ProcessSpec,
    on_output: Callable[[str], None] = lambda _: None,
    *,
    keep_in: Path | None = None,
) -> ScriptResult:
    """Run a script that `launcher.script_spec` describes, and append its output to `keep_in`.

    `on_output` gets the output as it comes, up to a limit. After that it gets only the end of the
    output, with a note of how much was left out.
    """
    child, marker = launcher.start(spec), spec.env.get(MARKER)
    assert child.stdout is not None
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    tail, passed_on, held_back = b"", 0, 0
    file, deadline = OutputFile(keep_in), time.monotonic() + TIMEOUT_S
    try:
        tracking.survey(marker, child.pid)
        for chunk in _output(child.pid, child.stdout.fileno(), deadline):
            tail = (tail + chunk)[-_TAIL_BYTES:]
            file.add(chunk)
            if passed_on < SCRIPT_OUTPUT_BYTES_MAX:
                passed_on += len(chunk)
                on_output(decode(chunk))
            else:
                held_back += len(chunk)
        tracking.survey(marker, child.pid)  # Find what the script has left running.
        code = children.exit_code(child) if time.monotonic() < deadline else child.poll()
    finally:
        children.dismiss(child)
        file.close(tail)
    if held_back:
        on_output(marked_end(tail, held_back).decode(errors="replace"))
    return ScriptResult(code, tail.decode(errors="replace"))


def _output(pid: int, pipe: int, deadline: float) -> Iterator[bytes]:
    """Yield output until the process exits, since a server that it started may keep the pipe."""
    with contextlib.suppress(ProcessLookupError), open(exit_descriptor(pid), "rb", 0) as exited:
        poller = select.poll()
        poller.register(pipe, select.POLLIN)
        poller.register(exited, select.POLLIN)
        while (left_s := deadline - time.monotonic()) > 0:
            ready = dict(poller.poll(left_s * 1000))
            if exited.fileno() in ready:
                break
            if ready and (chunk := os.read(pipe, _READ_BYTES)):
                yield chunk
            elif ready:
                poller.unregister(pipe)
    os.set_blocking(pipe, False)
    with contextlib.suppress(BlockingIOError):
        for _ in range(MIB // _READ_BYTES):
            if not (chunk := os.read(pipe, _READ_BYTES)):
                return
            yield chunk
