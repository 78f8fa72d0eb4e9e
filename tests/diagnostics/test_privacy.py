"""Content stays home: planted strings reach the transcript, and nothing that may be shared."""

import json
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

from nucleic.broker.events import Subscriber
from nucleic.core.limits import ROW_BYTES_MAX
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from tests.diagnostics.otlp_receiver import otlp_receiver
from tests.support.repositories import make_repository
from tests.support.waiting import until

PLACES = ("prompt", "repo", "file", "input", "output", "stderr", "environment", "exception")
PLANTED = {place: f"zqx{place}" for place in PLACES}


def found_in(data):
    return {place for place, secret in PLANTED.items() if secret.encode() in data}


def files_under(*folders):
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def live_through_crashes_and_a_merge(nucleic, name, *, verbose):
    repo = make_repository(nucleic.root / f"{PLANTED['repo']}-{name}")
    # The output's string is put together by the command, so that the input does not hold it.
    steps = [
        f"{PLANTED['prompt']} {name}",
        f"WRITE: {PLANTED['file']}.txt {PLANTED['input']}",
        "RUN: printf 'zqx%s \\033[31m' output",
    ]
    client = nucleic.client_with(NUCLEIC_NOTE=PLANTED["environment"])
    options = {"approve": "auto", "capture": True, "verbose": verbose}
    session = client.run("\n".join(steps), agent="noisy", repo=repo, **options)
    nucleic.signal(nucleic.settle(session).agent_pid)
    nucleic.until(session, lambda now: now.restarts == 1)
    nucleic.signal(nucleic.settle(session).worker_pid)
    nucleic.until(session, lambda now: now.restarts == 2)

    # A file in place of its blobs folder makes the worker raise, with the home's path as the text.
    (nucleic.folder(session) / "blobs").touch()
    nucleic.client.send(session.id, f"BIG: {2 * ROW_BYTES_MAX}")
    nucleic.until(session, lambda now: now.restarts == 3)
    nucleic.settle(session)
    assert [result.outcome for result in nucleic.client.merge(session.id)] == ["landed"]
    return session


@pytest.mark.long
def test_planted_strings_are_in_nothing_that_may_be_shared_unless_verbose_is_on(machine):
    nucleic = machine(home_name=PLANTED["exception"])
    nucleic.expected_failure = "builtins.FileExistsError"
    noisy = nucleic.root / "bin" / "noisy"
    noisy.write_text(f'#!/bin/sh\necho {PLANTED["stderr"]} >&2\nexec claude "$@"\n')
    noisy.chmod(0o755)
    agent = '[agents.noisy]\nprotocol = "claude"\ncommand = ["noisy"]\n'
    with otlp_receiver() as receiver:
        nucleic.configure(f"crash_reports = true\n{agent}{receiver.config}")
        nucleic.start_service()
        bus = Subscriber(Runtime.of(Home.at(nucleic.home)), [b"rows:"])
        quiet = live_through_crashes_and_a_merge(nucleic, "quiet", verbose=False)
        until(lambda: "merge" in {span.name for span in receiver.spans}, "the merge's span")
        received = iter(lambda: bus.receive(0), None)
        published = [msgpack.unpackb(each.payload)["rows"] for each in received]
        bus.close()

        shared = nucleic.root / "shared"
        shared.mkdir()
        nucleic.client.export_capture(quiet.id, shared / "fixtures")
        nucleic.cli("trace", quiet.id, "--export", shared / "perfetto.json")
        nucleic.cli("report")
        commands = [("metrics", "--json"), ("trace", quiet.id, "--json"), ("audit", "export")]
        outputs = {command[0]: nucleic.cli(*command).stdout.encode() for command in commands}
        kept = {name: nucleic.home / name for name in ("logs", "metrics", "ledger", "reports")}
        for name, folder in (kept | {"fixtures": shared / "fixtures", "shared": shared}).items():
            files = files_under(folder)
            names = (str(file.relative_to(folder)).encode() for file in files)
            outputs[f"{name}/"] = b"".join([*names, *(file.read_bytes() for file in files)])
        outputs["otlp"] = b"".join(receiver.bodies)

        assert all(outputs.values())
        assert b"FileExistsError" in outputs["reports/"]
        assert {name: found for name, data in outputs.items() if (found := found_in(data))} == {}
        transcript = (nucleic.folder(quiet) / "transcript.ndjson").read_bytes()
        assert found_in(transcript) == set(PLACES) - {"environment"}
        assert b'"private":{"original"' in transcript
        rows = [json.loads(line) for batch in published for line in batch.splitlines()]
        assert {"turn_started", "tool_finished"} <= {row["kind"] for row in rows}
        assert not any("private" in row for row in rows)

        loud = live_through_crashes_and_a_merge(nucleic, "loud", verbose=True)
        log = nucleic.home / "logs" / f"session-{loud.id}.log"
        assert found_in(log.read_bytes()) == set(PLACES)
        [failure] = [line for line in log.read_bytes().splitlines() if b'"level":"ERROR"' in line]
        assert "exception" in found_in(failure)
        others = [file for file in files_under(*kept.values()) if file != log]
        assert found_in(b"".join([*map(Path.read_bytes, others), *receiver.bodies])) == set()


WATCHED_COMMAND = """
import os, socket, sys
def refuse_the_network(event, args):
    if event == "socket.__new__" and args[1] in (socket.AF_INET, socket.AF_INET6):
        os._exit(99)
sys.addaudithook(refuse_the_network)
from nucleic.cli.main import main
sys.exit(main())
"""


def test_a_default_run_opens_no_network_socket(unstarted):
    nucleic = unstarted
    (nucleic.home / "config.toml").unlink()
    argv = [sys.executable, "-P", "-c", WATCHED_COMMAND, "run", "WRITE: a text\nRUN: rm a"]
    assert subprocess.run(argv, env=nucleic.env, cwd=nucleic.repo).returncode == 3
    assert any(nucleic.of_each_process(lambda process: process.net_connections("unix")).values())
    on_network = nucleic.of_each_process(lambda process: process.net_connections("inet"))
    assert len(on_network) >= 4 and not any(on_network.values())
