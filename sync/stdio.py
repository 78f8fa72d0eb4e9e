"""A gateway for one device, on the stdin and stdout that SSH gives it."""

import asyncio
import os
from collections.abc import Mapping

from nucleic.store import gateways
from nucleic.store.home import Home
from nucleic.sync.limits import Limits
from nucleic.sync.reception import Reception
from nucleic.sync.results import Scope
from nucleic.sync.ssh import GREETING
from nucleic.sync.visit import finish_calls
from nucleic.sync.wires import PipeWire
from nucleic.telemetry.log import log_to


def serve(home: Home, env: Mapping[str, str], scope: Scope) -> None:
    """Until the other end leaves."""
    home.create()
    log_to(home.logs / "gateway-ssh.log")
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "r+b") as null:  # Nothing else may read a frame, or write among them.
        os.dup2(null.fileno(), 0)
        os.dup2(null.fileno(), 1)
    os.write(outgoing, GREETING)
    asyncio.run(_serve(home, env, scope, incoming, outgoing))
    finish_calls()  # A merge must not stop halfway because a laptop was shut.


async def _serve(
    home: Home, env: Mapping[str, str], scope: Scope, incoming: int, outgoing: int
) -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    reception = Reception(home, Limits(), lambda: env)
    with open(incoming, "rb", 0) as source, open(outgoing, "wb", 0) as sink:
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), source
        )
        writing, flow = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sink)
        wire = PipeWire(reader, asyncio.StreamWriter(writing, flow, None, loop), reading.close)
        reporting = asyncio.create_task(reception.keep_reporting(gateways.Status))
        await reception.admit_from_ssh(wire, scope)
        reporting.cancel()
        writing.abort()
    reception.save_counts()
    gateways.withdraw(home)
