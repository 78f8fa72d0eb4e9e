"""One agent floods text deltas, and each reader takes them as fast as it can.

The clock runs from the agent's first write until the reader has the last delta. For Nucleic that is
a follower, after the adapter, the transcript and the broker. Every reader must get all, in order.
"""

import json
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks import agent, peers
from benchmarks.figures import Figure, machine

LINES = 200_000
LINES_FOR_ACPX = 20_000
ROUNDS = 5


def rate(texts, ended_ns, count):
    assert texts[1:count] == [f"{number} " for number in range(1, count)], "lines were lost"
    return count / (ended_ns - int(texts[0])) * 1e9


def read_lines(process, count, text_of):
    texts = []
    with process:
        for line in process.stdout:
            if (text := text_of(json.loads(line))) is not None:
                texts.append(text)
                if len(texts) == count:
                    ended = time.monotonic_ns()
    return rate(texts, ended, count)


def claude_text(message):
    is_delta = (
        message["type"] == "stream_event" and message["event"]["type"] == "content_block_delta"
    )
    return message["event"]["delta"]["text"] if is_delta else None


def bare(harness):
    return read_lines(agent.on_a_bare_pipe(harness, f"STREAM: {LINES} 0"), LINES, claude_text)


def sdk(harness):
    reader, program = Path(__file__).with_name("sdk_reader.py"), agent.install(harness, "claude")
    argv = [peers.SDK_PYTHON, "-P", reader, program, f"STREAM: {LINES} 0", str(LINES)]
    return rate(*json.loads(peers.output_of(argv, harness)), LINES)


def acpx(harness, verb):
    """`prompt` goes through a session's owner, which stores it. `exec` only passes lines on."""

    def text_of(message):
        update = message.get("params", {}).get("update", {})
        is_delta = update.get("sessionUpdate") == "agent_message_chunk"
        return update["content"]["text"] if is_delta else None

    prompt = f"STREAM: {LINES_FOR_ACPX} 0"
    program = agent.install(harness, "acp")
    peers.output_of(peers.acpx(program, "sessions", "new"), harness)
    argv = peers.acpx(program, "--format", "json", "--ttl", "1", verb, prompt)
    streams = {**dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL), "stdout": subprocess.PIPE}
    process = subprocess.Popen(argv, env=harness.env, cwd=harness.repo, **streams)
    return read_lines(process, LINES_FOR_ACPX, text_of)


def ours(harness, session):
    texts = []
    with harness.client.follow(session.id, last=0) as follower:
        harness.client.send(session.id, f"STREAM: {LINES} 0")
        while len(texts) < LINES:
            records = follower.poll(60)
            assert records, "the flood stalled"
            texts += [record.event.text for record in records if record.kind == "text_delta"]
        ended = time.monotonic_ns()
    harness.settle(session)
    return rate(texts, ended, LINES)


def measure():
    with machine() as harness:
        harness.configure(agent.config(harness))
        claude, acp = (
            harness.settle(harness.run("hello", f"streaming-{name}")) for name in ("claude", "acp")
        )
        readers = {
            "claude": lambda: ours(harness, claude),
            "bare": lambda: bare(harness),
            "sdk": lambda: sdk(harness),
            "acp": lambda: ours(harness, acp),
            "acpx": lambda: acpx(harness, "prompt"),
            "exec": lambda: acpx(harness, "exec"),
        }
        rounds = [{name: read() for name, read in readers.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(each[name] for each in rounds) for name in readers}
    for own, peer, title, target in (
        ("claude", "bare", "a bare read and `json.loads`", 1 / 2),
        ("claude", "sdk", "the Claude Agent SDK's parsing", 1.5),
        ("acp", "acpx", "an acpx session, over ACP", 10),
        ("acp", "exec", "`acpx exec`, which stores nothing", None),
    ):
        basis = f"{rates[own]:,.0f} against {rates[peer]:,.0f} lines/s"
        yield Figure(f"Flood: speed against {title}", rates[own] / rates[peer], "x", basis, target)
