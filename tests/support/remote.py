"""A second machine, and what may stand between it and a host."""

import contextlib
import gc
import json
import os
import socket
import subprocess
import threading

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from nucleic.store import gateway_status as store_gateway_status
from nucleic.store.home import Home
from nucleic.sync import Remotes
from tests.support.waiting import PATIENCE_S, until

_ports = iter(range(10_000 + 400 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]), 20_000))


def free_port():
    """Below those that the kernel hands out, so it is still free after its listener is killed."""
    for port in _ports:
        with contextlib.suppress(OSError), socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


class Laptop:
    """It has a home of its own, no agents and no repository."""

    def __init__(self, host, stack, name="laptop"):
        self.host, self.stack = host, stack
        self.home = host.root / name
        self.env = host.env | {"NUCLEIC_HOME": str(self.home), "ONLY_ON_THE_DEVICE": "yes"}
        self.notices = []
        self.remotes = Remotes(env=self.env, on_notice=self.notices.append)

    def pair(self, scope="control", host="work", address=None, name=None):
        with Remotes(env=self.host.env).invite(scope, name=name or self.home.name) as invitation:
            self.remotes.add_host(host, invitation.code, address=address)
        return self.connect(host)

    def connect(self, host="work", patience_s=PATIENCE_S):
        return self.stack.enter_context(self.remotes.connect(host, patience_s=patience_s))

    def cli(self, *args, **options):
        return self.host.cli(*args, **{"env": self.env, "cwd": "/"} | options)

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def rewrite_host(self, name="work", **changes):
        path = self.home / "sync" / "hosts" / f"{name}.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def listening(harness, more=""):
    """Configures a gateway on loopback, and gives its URL."""
    address = f"127.0.0.1:{free_port()}"
    harness.configure(f'{more}\n[sync]\nlisten = "{address}"')
    return f"ws://{address}"


def gateway_status(harness):
    return next(
        (s for s in store_gateway_status.current(Home.at(harness.home)) if s.settings), None
    )


def until_gateway(harness, other_than=None):
    def check():
        status = gateway_status(harness)
        return status if status and status.is_open and status.pid != other_than else None

    return until(check, lambda: f"a gateway, not {gateway_status(harness)}")


def until_failures(harness, reason, count=1):
    def failures():
        return harness.client.metrics().total("sync_failures_total", reason=reason)

    until(lambda: failures() >= count, f"a failure for {reason}")
    assert failures() == count


class RelayProcess:
    def __init__(self, harness):
        self._argv = harness.argv("relay", "--json", "--listen", f"127.0.0.1:{free_port()}")
        self._env = harness.env
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._argv, env=self._env, stdout=subprocess.PIPE, cwd="/")
        with self.process.stdout:
            self.url = json.loads(self.process.stdout.readline())["url"]

    def close(self):
        self.process.kill()
        self.process.wait()


class Tap:
    """Stands between a device and its host. `up` and `down` give the frames to send for each."""

    def __init__(self, target):
        self.up = self.down = lambda frame: [frame]
        self.sent_up = []  # A list of frames for each connection.
        self._target, self._sockets = target, set()
        self._server = serve(self._join, "127.0.0.1", 0, max_size=None, close_timeout=0)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()

    def cut(self):
        for each in list(self._sockets):
            with contextlib.suppress(OSError):
                each.socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._server.shutdown()
        self._thread.join()
        gc.collect()  # The library leaves its selector to that.

    def _join(self, device):
        def up(frame):
            frames.append(frame)
            return self.up(frame)

        self.sent_up.append(frames := [])
        with (
            contextlib.suppress(Exception),
            connect(self._target, proxy=None, close_timeout=0) as host,
        ):
            self._sockets |= {device, host}
            down = (host, device, lambda frame: self.down(frame))
            threading.Thread(target=self._copy, args=down, daemon=True).start()
            self._copy(device, host, up)
            self._sockets -= {device, host}

    def _copy(self, source, sink, change):
        with contextlib.suppress(ConnectionClosed):
            for frame in source:
                for each in change(frame):
                    sink.send(each)
        sink.close(source.close_code if (source.close_code or 0) >= 4000 else 1000)
