"""What `--host H run -d` sends of a large repository, the first time and after one more commit.

The files are random, so that nothing can be compressed. Bytes are counted on the TCP connection, in
both directions. Memory is resident size, in MB of 10^6 bytes, sampled while the first command runs.
Git's share includes the parts of the repository that it maps into memory.
"""

import contextlib
import json
import os
import selectors
import socket
import socketserver
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.figures import Figure, machine
from tests.support.remote import Laptop, listening, until_gateway
from tests.support.repositories import commit_files, git, make_repository

SIZE_MB = int(os.environ.get("BENCH_REPO_MB", "200"))
FILE_BYTES = 100_000
SAMPLE_S = 0.05


class ByteCounter(socketserver.ThreadingTCPServer):
    """Passes connections on to a port of this machine."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url, self.sizes, self._port = f"ws://127.0.0.1:{self.server_address[1]}", [], port
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, device, _address):
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._port)) as host,
            selectors.DefaultSelector() as selector,
        ):
            for source, sink in ((device, host), (host, device)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(source, selectors.EVENT_READ, sink)
            while True:
                for key, _ in selector.select():
                    if not (data := key.fileobj.recv(1 << 20)):
                        return
                    self.sizes.append(len(data))
                    key.data.sendall(data)

    def server_close(self):
        self.shutdown()
        super().server_close()


@dataclass
class Peak:
    process: psutil.Process
    own_mb: float = 0
    with_children_mb: float = 0

    def sample(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            tree = (self.process, *self.process.children(recursive=True))
            # Until it runs its program, a new child shows its parent's memory.
            name = self.process.name()
            sizes = [p.memory_info().rss / 1e6 for p in tree if p is tree[0] or p.name() != name]
            self.own_mb = max(self.own_mb, sizes[0])
            self.with_children_mb = max(self.with_children_mb, sum(sizes))


@dataclass(frozen=True)
class Sent:
    bytes: int
    seconds: float
    peaks: dict[str, Peak]


def large_repository(folder):
    make_repository(folder)
    for number in range(SIZE_MB * 10**6 // FILE_BYTES):
        (file := folder / f"part-{number // 50}/file-{number}").parent.mkdir(exist_ok=True)
        file.write_bytes(os.urandom(FILE_BYTES))
    quickly = ("-c", "core.compression=0", "-c", "pack.window=0")
    for words in (("add", "--all"), ("commit", "-qm", "Add the files"), ("repack", "-adq")):
        git(folder, *quickly, *words)
    return folder


def send(laptop, repo, counter):
    host, before, began = laptop.host, sum(counter.sizes), time.perf_counter()
    argv = host.argv("--host", "work", "run", "-d", "SAY: hello", "--agent", "claude", "--json")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with psutil.Popen(argv, cwd=repo, env=laptop.env, text=True, **pipes) as command:
        peaks = {"sender": Peak(command), "host": Peak(psutil.Process(until_gateway(host).pid))}
        while command.poll() is None:
            for peak in peaks.values():
                peak.sample()
            time.sleep(SAMPLE_S)
        stdout, stderr = command.communicate()
    sent = Sent(sum(counter.sizes) - before, time.perf_counter() - began, peaks)
    assert command.returncode == 0, stderr
    [session] = host.client.wait(json.loads(stdout)["id"], timeout_s=300)
    assert git(Path(session.worktree), "rev-parse", "HEAD") == git(repo, "rev-parse", "HEAD")
    return sent


def measure():
    with machine() as host, contextlib.ExitStack() as stack:
        counter = stack.enter_context(ByteCounter(urlsplit(listening(host)).port))
        host.start_service()
        until_gateway(host)
        laptop, repo = Laptop(host, stack), large_repository(host.root / "large")
        laptop.pair(address=counter.url).close()
        first = send(laptop, repo, counter)
        commit_files(repo, {"part-0/new.txt": "".join(f"Line {n}\n" for n in range(200))})
        second = send(laptop, repo, counter)
    size, label = SIZE_MB * 10**6, f"{SIZE_MB} MB repository"
    assert first.bytes > size, "The counter has missed some of the first transfer."
    basis = f"{second.bytes:,} bytes in {second.seconds:.1f} s, after one new commit"
    yield Figure(
        f"{label}: a second session sends", 100 * second.bytes / size, "%", basis, at_most=1
    )
    basis = f"{first.bytes / 1e6:,.0f} MB on the wire"
    yield Figure(f"{label}: the first `run -d`", first.seconds, " s", basis)
    for end, peak in first.peaks.items():
        basis = f"{peak.with_children_mb:.0f} MB with git"
        yield Figure(f"{label}: peak memory of the {end}", peak.own_mb, " MB", basis)
