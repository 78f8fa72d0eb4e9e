"""The gateway process, as the supervisor starts it."""

import asyncio
import os
import sys

from nucleic.processes.importing import without_collection

with without_collection():
    from nucleic.processes.actors import crash
    from nucleic.processes.daemons import raise_descriptor_limit
    from nucleic.store.home import Home
    from nucleic.store.locks import Lock, holder_of
    from nucleic.sync.host.gateway import Gateway
    from nucleic.sync.transport.limits import Limits
    from nucleic.telemetry.log import log_to

_LOCK_WAIT_S = 0.5


async def main(home: Home) -> None:
    log_to(home.logs / "gateway.log")
    lock = Lock.acquire(home.gateway_lock, "gateway", _LOCK_WAIT_S)
    supervisor = holder_of(home.supervisor_lock)
    if lock is not None and supervisor is not None and supervisor.role == "supervisor":
        raise_descriptor_limit()
        await Gateway(home, Limits()).run()
    os._exit(0)  # Devices repeat their calls to the next gateway, so nothing needs to finish.


if __name__ == "__main__":
    try:
        asyncio.run(main(Home.from_arguments(sys.argv[1:])))
    except Exception as error:
        crash(error)
