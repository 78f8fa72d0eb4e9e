"""How fast curl downloads through a sandbox's proxy, beside curl outside fetching the same file.

The server is on loopback, so nothing but the proxy slows the download. Inside, curl is told to use
the proxy even for loopback. Both speeds are curl's own figures.
"""

import shlex
import statistics
import subprocess

from benchmarks.figures import Figure, machine
from tests.sandbox.servers import read_head
from tests.support.proxies import serving
from tests.support.sandboxes import configure_sandbox, output_of, run_sandboxed
from tests.support.tools import tool

ROUNDS = 7
BLOCK = bytes(4 << 20)
BLOCKS = 256


def send_file(client):
    read_head(client)
    client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (BLOCKS * len(BLOCK)))
    for _ in range(BLOCKS):
        client.sendall(BLOCK)


def speed_mb_s(output):
    size, speed = map(float, output.split())
    assert size == BLOCKS * len(BLOCK), output
    return speed / 1e6


def measure():
    curl = [str(tool("curl")), "-sS", "-o", "/dev/null", "-w", "%{size_download} %{speed_download}"]
    ways = {"CONNECT": ["--proxytunnel"], "plain HTTP": []}
    direct, proxied = [], {way: [] for way in ways}
    with serving(send_file) as port, machine() as harness:
        configure_sandbox(harness, hosts=[f"127.0.0.1:{port}"])
        session = harness.settle(run_sandboxed(harness, "hello"))
        curl += ["--noproxy", "", f"http://127.0.0.1:{port}/"]
        for _ in range(ROUNDS):
            direct.append(speed_mb_s(subprocess.check_output(curl, env={}, text=True)))
            for way, flags in ways.items():
                output = output_of(harness, session, shlex.join([*curl, *flags]))
                proxied[way].append(speed_mb_s(output))
                harness.until_marked(session)
    outside = statistics.median(direct)
    for way, speeds in proxied.items():
        inside = statistics.median(speeds)
        basis = f"{inside:,.0f} MB/s against {outside:,.0f} MB/s"
        what = f"Sandbox: download by {way}, as a share of the direct speed"
        yield Figure(what, inside / outside, "", basis, at_least=0.5)
