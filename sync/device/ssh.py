"""Reaches a host by running `nucleic gateway` there through `ssh`."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line
from nucleic.sync.transport.sockets import Unreachable
from nucleic.sync.transport.wires import PipeWire, Wire, reader_of, writer_to

SCHEME = "ssh://"

_ADDRESS = re.compile(r"ssh://(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\])(:\d{1,5})?", re.ASCII)
GREETING = b"\nnucleic-gateway/1\n"  # Marks the end of whatever a login script prints.
_THROUGH_LOGIN_SHELL = """exec "$SHELL" -l -c 'exec nucleic gateway'"""
_STDERR_BYTES_KEPT = 1000
_GRACE_S = 0.5


def checked_address(address: str) -> str:
    if not _ADDRESS.fullmatch(address := address.removesuffix("/")):
        message = "No host was added, because that is not an address that ssh can be given."
        fix = "write it as ssh://box or ssh://user@box:2222; all else belongs in ~/.ssh/config"
        raise NucleicError("bad_address", message, fix, Exit.USAGE)
    return address


async def dial(
    address: str, program: str | None, env: Mapping[str, str], *, may_prompt: bool
) -> Wire:
    if (ssh := shutil.which("ssh", path=env.get("PATH", os.defpath))) is None:
        raise Unreachable("ssh is not on the PATH")
    options = ["-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none"]
    options += [] if may_prompt else ["-oBatchMode=yes"]
    command = _THROUGH_LOGIN_SHELL if program is None else f"exec {program} gateway"
    # Not asyncio's subprocess, which waits for ever if it is cancelled while it starts.
    pipe, argv = subprocess.PIPE, [ssh, *options, "--", address, command]
    child = subprocess.Popen(
        argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=not may_prompt
    )
    assert child.stdin and child.stdout and child.stderr
    with contextlib.ExitStack() as ending:
        ending.enter_context(child)
        ending.callback(_end, child)
        writer = await writer_to(child.stdin, ending)
        reader = await reader_of(child.stdout, ending)
        complaint = asyncio.create_task(_last_line(await reader_of(child.stderr, ending)))
        ending.callback(complaint.cancel)
        try:
            await reader.readuntil(GREETING)
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            raise Unreachable(await complaint or "ssh ended without a word") from None
        return PipeWire(reader, writer, ending.pop_all().close)


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()  # If ssh is at a prompt, TERM lets it turn the terminal's echo back on.
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_S)
    child.kill()


async def _last_line(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(65536):
        tail = (tail + chunk)[-_STDERR_BYTES_KEPT:]
    return one_line(tail.strip().rpartition(b"\n")[2].decode(errors="replace"), 300).rstrip(".")
