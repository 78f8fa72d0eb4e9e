"""A gateway for one device, on the stdin and stdout that SSH gives it."""

import asyncio
import contextlib
import os
import stat
from collections.abc import Mapping

from nucleic.store import gateway_status
from nucleic.store.home import Home
from nucleic.sync.device.ssh import GREETING
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.results import Scope
from nucleic.sync.transport.limits import Limits
from nucleic.sync.transport.threads import finish_calls
from nucleic.sync.transport.wires import PipeWire, reader_of, writer_to
from nucleic.telemetry.log import log_to


def has_pipes() -> bool:
    """Whether stdin and stdout are pipes or sockets, as under SSH.

    An event loop cannot wait on a file or on /dev/null.
    """
    modes = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
    return all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes)


def serve(home: Home, env: Mapping[str, str], scope: Scope) -> None:
    """Serves one device on stdin and stdout, until it disconnects."""
    home.create()
    log_to(home.logs / "gateway-ssh.log")
    os.chdir("/")  # SSH starts it in the user's home, which may be a repository.
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "r+b") as null:  # Keep other code from reading or corrupting the frames.
        os.dup2(null.fileno(), 0)
        os.dup2(null.fileno(), 1)
    os.write(outgoing, GREETING)
    try:
        asyncio.run(_serve(home, env, scope, incoming, outgoing))
    finally:
        finish_calls()  # A merge must not stop halfway because a laptop was shut.


async def _serve(
    home: Home, env: Mapping[str, str], scope: Scope, incoming: int, outgoing: int
) -> None:
    authenticator = Authenticator(home, Limits(), lambda: env)
    with (
        open(incoming, "rb", 0) as source,
        open(outgoing, "wb", 0) as sink,
        contextlib.ExitStack() as ending,
    ):
        reader, writer = await reader_of(source, ending), await writer_to(sink, ending)
        reporting = asyncio.create_task(authenticator.keep_reporting(gateway_status.Status))
        await authenticator.admit_from_ssh(PipeWire(reader, writer, ending.close), scope)
        reporting.cancel()
    authenticator.save_counts()
    gateway_status.withdraw(home)
