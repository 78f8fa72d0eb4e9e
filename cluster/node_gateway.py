"""A node's gateway: the usual one, on the allocation's port and in the task's environment.

`node_task.py` starts it, and it runs until its stdin closes.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from nucleic.cluster.reasons import Failure
from nucleic.processes.actors import crash
from nucleic.processes.daemons import raise_descriptor_limit
from nucleic.store import gateway_status
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.sync.host.authentication import Authenticator
from nucleic.sync.host.listeners import Listeners
from nucleic.sync.pairing import keystore
from nucleic.sync.transport.cipher import public_key
from nucleic.sync.transport.limits import Limits
from nucleic.telemetry.log import log_to


async def main(home: Home, address: str, key_file: Path) -> None:
    log_to(home.logs / "node-gateway.log")
    raise_descriptor_limit()
    env, limits, key = dict(os.environ), Limits(), keystore.key(home, "host")
    authenticator = Authenticator(home, limits, lambda: env)
    try:
        await Listeners(LiveConfig(home), authenticator, limits).open_for_devices(address, key)
    except OSError:
        os._exit(Failure.PORT)
    replace_file(key_file, json.dumps({"key": public_key(key).hex()}).encode(), durable=False)

    def leave() -> None:
        authenticator.save_counts()
        gateway_status.withdraw(home)
        os._exit(0)  # Devices repeat their calls to the next gateway, so nothing needs to finish.

    asyncio.get_running_loop().add_reader(sys.stdin, leave)
    await authenticator.keep_reporting(gateway_status.Status)


if __name__ == "__main__":
    try:
        asyncio.run(main(Home.at(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
    except Exception as error:
        crash(error)
