"""The broker process, which routes commands and replies and forwards events. It stores nothing."""

import sys

from nucleic.processes.importing import without_collection

with without_collection():
    import zmq

    from nucleic.broker.messages import SUPERVISOR, WORKER_PREFIX
    from nucleic.broker.sockets import Socket, bound, try_send
    from nucleic.processes.actors import start_thread
    from nucleic.processes.daemons import raise_descriptor_limit
    from nucleic.store.home import Home
    from nucleic.store.locks import Lock, holder_of
    from nucleic.store.runtime import Runtime
    from nucleic.telemetry.log import log, log_to

_LOCK_WAIT_S = 0.5


def main(home: Home) -> None:
    log_to(home.logs / "broker.log")
    # The lock comes first, because a second bind would silently take over the socket's path.
    lock = Lock.acquire(home.broker_lock, "broker", _LOCK_WAIT_S)
    if lock is None:
        return
    supervisor = holder_of(home.supervisor_lock)
    if supervisor is None or supervisor.role != "supervisor":
        return  # The service stopped while this process was starting.
    raise_descriptor_limit()
    runtime = Runtime.of(home)
    router = bound(zmq.ROUTER, runtime.commands_socket)
    publishers = bound(zmq.XSUB, runtime.publish_socket)
    subscribers = bound(zmq.XPUB, runtime.subscribe_socket)
    start_thread("events", lambda: zmq.proxy(publishers, subscribers))
    lock.announce(ready=True)
    log("broker_ready", "sync")
    while True:
        _route(router, router.recv_multipart())


def _route(router: Socket, frames: list[bytes]) -> None:
    if len(frames) == 3:
        sender, receiver, payload = frames
        if not try_send(router, [receiver, sender, payload]) and receiver.startswith(WORKER_PREFIX):
            try_send(router, [SUPERVISOR, sender, payload])


if __name__ == "__main__":
    main(Home.from_arguments(sys.argv[1:]))
