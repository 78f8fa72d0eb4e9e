"""The stand-in agents, with a `STREAM:` step that costs next to nothing. Usage: agent.py PROTOCOL

`STREAM: n 0` renders its deltas first, and then writes them as fast as they are read. The first
holds the time at which that began. `STREAM: n ms` keeps that pace, and each holds its own time.
"""

import json
import random
import subprocess
import sys
import time
from importlib import import_module
from unittest import mock

from nucleic.fake_clis import stdio
from nucleic.fake_clis.lane import Lane
from nucleic.fake_clis.wire import Reply


def stream(lane, argument):
    count, gap_ms = map(int, argument.split())
    reply, wire = Reply(None), lane._wire
    with lane._lock:
        wire.reply_started(reply)
        with mock.patch.object(stdio, "write") as write:
            wire.reply_delta(reply, "@@")
    line = write.call_args.args[0].replace(b"%", b"%%").replace(b"@@", b"%d ")
    if gap_ms:
        due = time.monotonic() + random.random() * gap_ms / 1000
        for _ in range(count):
            due += gap_ms / 1000
            time.sleep(max(0, due - time.monotonic()))
            if lane._cut_short():
                break
            stdio.write(line % time.monotonic_ns())
    else:
        rest = b"".join(line % number for number in range(1, count))
        stdio.write(line % time.monotonic_ns())
        stdio.write(rest)
    with lane._lock:
        wire.reply_finished(reply, "streamed", False)


def install(harness, protocol):
    """Gives the program's path. The SDK leaves out two flags that the stand-in insists on."""
    flags = "--print --permission-prompt-tool=stdio" if protocol == "claude" else ""
    program = harness.root / "bin" / f"streaming-{protocol}"
    program.write_text(f'#!/bin/sh\nexec {sys.executable} -P {__file__} {protocol} {flags} "$@"\n')
    program.chmod(0o755)
    return program


def config(harness):
    tables = (
        f'[agents.streaming-{protocol}]\nprotocol = "{protocol}"\n'
        f'command = ["{install(harness, protocol)}"]\n'
        for protocol in ("claude", "acp")
    )
    return "".join(tables)


def on_a_bare_pipe(harness, prompt):
    """Starts the Claude stand-in with nothing but a pipe, and gives its process."""
    flags = ["--verbose", "--input-format=stream-json", "--output-format=stream-json"]
    argv, pipe = [harness.root / "bin" / "streaming-claude", *flags], subprocess.PIPE
    process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=harness.env, cwd=harness.repo)
    message = {"type": "user", "uuid": "1", "message": {"role": "user", "content": prompt}}
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.close()
    return process


if __name__ == "__main__":
    Lane._stream = stream
    import_module(f"nucleic.fake_clis.{sys.argv.pop(1)}").main()
