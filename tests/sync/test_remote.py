"""A paired device does what the machine itself can."""

import contextlib
import json
import os
import random
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import Home
from nucleic.store.runtime import GATEWAY, Runtime
from nucleic.sync import Remotes
from tests.cli.dashboard.test_dashboard import see_live
from tests.support.remote import Laptop, Tap, free_port, gateway_status, listening, until_gateway
from tests.support.repositories import git
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_S, until


@pytest.fixture
def url(nucleic):
    return listening(nucleic)


@pytest.fixture
def laptop(nucleic, url, closing):
    return Laptop(nucleic, closing)


def follow_to_the_end(follower, session):
    records = []
    until(
        lambda: records.extend(follower.poll(0.1)) or (records and records[-1].seq >= session.seq)
    )
    return records


@pytest.mark.long
def test_from_pairing_to_landing_by_the_commands(nucleic, laptop):
    host = nucleic
    argv = host.argv("pair", "--json", "--name", "tablet")
    with subprocess.Popen(argv, env=host.env, stdout=subprocess.PIPE) as pairing:
        laptop.cli("hosts", "add", "work", json.loads(pairing.stdout.readline())["code"])
        assert (pairing.wait(PATIENCE_S), pairing.stdout.read()) == (0, b"")

    script, work = "WRITE: new.txt hello\nSAY: written", ("--host", "work")
    assert "--repo" in laptop.cli(*work, "run", script, code=2).stderr
    asked = laptop.cli(*work, "run", script, "--repo", host.repo, "--name", "task", code=3)
    [request] = host.client.approvals()
    assert f"nucleic --host work approve {request.id}" in asked.stderr
    laptop.cli(*work, "approve", request.id)
    session = host.settle(host.client.session("task"))
    for command in (("ls", "--json"), ("logs", "task", "--json"), ("diff", "task")):
        assert laptop.cli(*work, *command).stdout == host.cli(*command).stdout != ""
    assert "task landed on trunk" in laptop.cli(*work, "merge", "task").stdout
    assert git(host.repo, "show", "trunk:new.txt") == "hello"

    assert [row.by for row in host.client.audit_export(session=session.id)] == ["device:tablet"]
    [device] = host.json("devices", "ls")
    assert (device["name"], device["scope"]) == ("tablet", "control")
    assert device["last_seen"] > device["paired_at"]
    files = [p for home in (host.home, laptop.home) for p in home.glob("sync/**/*") if p.is_file()]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert not list(laptop.home.glob("sessions/*"))


@pytest.mark.long
def test_a_repositorys_rules_are_kept_and_checked_from_afar(nucleic, laptop):
    laptop.pair()
    rules, there = ("--host", "work", "rules"), ("--repo", nucleic.repo)
    saved = laptop.json(*rules, "add", "deny", "make *", *there)
    assert laptop.json(*rules, "ls", *there) == nucleic.json("rules", "ls") == [saved]
    assert laptop.json(*rules, "check", "make all", *there)["rule_id"] == saved["id"]


@pytest.mark.long
def test_every_reading_gives_what_it_gives_on_the_host(nucleic, laptop):
    remote, local = laptop.pair("view"), nucleic.client
    session = nucleic.run("WRITE: a.txt one\nBIG: 400000\nRUN: touch b")
    local.approve(nucleic.approval(session).id)
    request = nucleic.approval(session)
    Path(os.fsdecode(os.fsencode(session.worktree) + b"/caf\xe9")).write_bytes(b"\xff\xfe\n")
    readings = [
        lambda c: c.sessions(repo=nucleic.repo),
        lambda c: c.session(session.name),
        lambda c: c.wait(session.id),
        lambda c: c.approvals(),
        lambda c: c.proposed_rules(request.id),
        lambda c: c.diff(session.id),
        lambda c: c.usage(),
        lambda c: c.session_at(session.id, 5),
        lambda c: c.service_status(),
        lambda c: list(c.audit_export()),
        lambda c: list(c.events(session.id)),
        lambda c: list(c.events(session.id, last=3)),
        lambda c: list(c.replay(session.id, until=4)),
    ]
    for read in readings:
        assert read(remote) == read(local)
        assert read(local)
    assert remote.trace(session.id).spans
    rule = local.add_rule("deny", "make", repo=nucleic.repo)
    assert (remote.rules(), remote.rules(repo="/")) == ([rule], [])
    assert {"gateway", "worker"} <= {process.role for process in remote.processes()}


@pytest.mark.long
def test_neither_an_environment_nor_a_private_member_crosses(nucleic, laptop):
    nucleic.env["ONLY_ON_THE_HOST"] = "host-value"
    remote = laptop.pair()
    session = remote.run("ENV: ONLY_ON_THE_HOST\nENV: ONLY_ON_THE_DEVICE", repo=nucleic.repo)
    with remote.follow(session.id) as follower:
        followed = follow_to_the_end(follower, nucleic.settle(session))
    said = nucleic.client.reply(session.id)
    assert "host-value" in said and "yes" not in said

    assert b'"private"' in (nucleic.folder(session) / "transcript.ndjson").read_bytes()
    assert not any(b'"private"' in r.line for r in (*followed, *remote.replay(session.id)))
    for local_only in (lambda: remote.replay(session.id, raw=True), remote.stop_service):
        with pytest.raises(NucleicError) as raised:
            local_only()
        assert raised.value.code == "local_only"


@pytest.fixture
def login_shell(unstarted, monkeypatch):
    """A test names this first, so that the service inherits it."""
    shell = unstarted.root / "shell"
    shell.write_text(
        '#!/bin/sh\necho Welcome\nexport FROM_LOGIN=login-value\nexec /bin/sh "$2" "$3"'
    )
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))


def test_after_a_reboot_commands_get_a_login_shells_environment(login_shell, nucleic, laptop):
    remote = laptop.pair()
    Runtime.of(Home.at(nucleic.home)).environment_file(GATEWAY).unlink()
    session = nucleic.settle(remote.run("ENV: FROM_LOGIN", repo=nucleic.repo))
    assert "login-value" in remote.reply(session.id)


def test_a_coalesced_follower_gets_the_same_text_in_fewer_events(nucleic, laptop):
    remote = laptop.pair("view")
    session = nucleic.settle(nucleic.run("STREAM: 300 0"))
    with remote.follow(session.id, since=2, coalesced=True) as follower:
        joined = follow_to_the_end(follower, session)
    whole = list(nucleic.client.events(session.id, since=2))

    def parts(records):
        text = "".join(r.event.text for r in records if r.kind == "text_delta")
        return text, [r for r in records if r.kind != "text_delta"]

    assert parts(joined) == parts(whole)
    assert len(joined) < len(whole) - 290


@pytest.mark.long
def test_a_20_mb_diff_arrives_whole(nucleic, laptop):
    laptop.pair("view")
    session = nucleic.settle(nucleic.run("hello"))
    text = random.Random(1).randbytes(10_000_000).hex("\n", 50)
    Path(session.worktree, "large.txt").write_text(text)
    patch = laptop.cli("--host", "work", "diff", session.id).stdout
    assert len(patch) > 20_000_000
    assert patch == nucleic.client.diff(session.id).patch


@pytest.mark.long
def test_of_a_local_and_a_remote_answer_one_wins(nucleic, laptop):
    remote, rounds = laptop.pair("approve"), 8
    session = nucleic.run("\n".join(f"RUN: touch f{number}" for number in range(rounds)))
    start = threading.Barrier(2)

    def wins(answer, request):
        start.wait()
        try:
            answer(request.id)
        except NucleicError as error:
            return error.code
        return "won"

    winners = []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(rounds):
            answers, request = (nucleic.client.deny, remote.approve), nucleic.approval(session)
            outcomes = list(pool.map(wins, answers, [request] * 2))
            assert sorted(outcomes) == ["already_answered", "won"]
            winners.append(("user", "device:laptop")[outcomes.index("won")])
    nucleic.settle(session)
    assert [row["by"] for row in nucleic.events(session, "approval_resolved")] == winners
    made = [Path(session.worktree, f"f{number}").exists() for number in range(rounds)]
    assert made == [winner != "user" for winner in winners]


@pytest.mark.long
def test_a_stalled_device_delays_nobody_and_its_lag_shows(nucleic, url, laptop, closing):
    tap, flowing = closing.enter_context(contextlib.closing(Tap(url))), threading.Event()
    closing.callback(flowing.set)
    slow, quick = laptop.pair(address=tap.url), Laptop(nucleic, closing, "quick").pair()
    session = nucleic.settle(nucleic.run("hello"))
    Path(session.worktree, "large.txt").write_text("A line that fills every buffer.\n" * 400_000)
    with slow.follow(session.id, since=session.seq) as stalled, ThreadPoolExecutor(1) as pool:
        tap.down = lambda frame: flowing.wait() and [frame]
        assert stalled.poll(0) == []
        diff = pool.submit(slow.diff, session.id)
        quick.send(session.id, "STREAM: 500 0")
        [after] = quick.wait(session.id)
        behind = after.seq - session.seq

        def lags():
            return {d.name: d.lag_events for d in Remotes(env=nucleic.env).devices()}

        until(lambda: lags() == {"laptop": behind, "quick": 0}, lags)
        metrics = quick.metrics()
        assert (metrics.total("sync_lag_events"), metrics.total("sync_clients")) == (behind, 2)
        assert metrics.total("sync_frames_total") > 0 and not diff.done()
        flowing.set()
        assert follow_to_the_end(stalled, after) == list(
            quick.events(session.id, since=session.seq)
        )
        assert diff.result().lines_added == 400_000


@pytest.mark.long
def test_the_gateway_is_off_until_configured_and_follows_the_config(nucleic):
    assert "[sync]" in nucleic.cli("pair", code=5).stderr
    assert nucleic.client.service_status().gateway_pid is None
    listening(nucleic)
    first = until_gateway(nucleic)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    nucleic.client.start_service()
    assert nucleic.client.service_status().gateway_pid == first.pid
    nucleic.signal(first.pid)
    until_gateway(nucleic, other_than=first.pid)
    assert nucleic.client.metrics().total("process_restarts_total", process="gateway") == 1
    nucleic.configure("")
    until(lambda: nucleic.client.service_status().gateway_pid is None)
    assert gateway_status(nucleic) is None


def test_a_host_can_listen_on_ipv6(nucleic, closing):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    nucleic.configure(f'[sync]\nlisten = "[::1]:{free_port()}"')
    assert Laptop(nucleic, closing).pair().service_status().gateway_pid


@pytest.mark.long
def test_a_port_in_use_is_explained(nucleic, closing):
    tap = closing.enter_context(contextlib.closing(Tap(None)))
    nucleic.configure(f'[sync]\nlisten = "{tap.url.removeprefix("ws://")}"')
    assert "Cannot listen on" in nucleic.cli("pair", code=1).stderr
    assert [f.level for f in nucleic.client.doctor() if f.check == "sync"] == ["problem"]


@pytest.mark.long
def test_several_machines_are_shown_together_and_a_silent_one_holds_up_nothing(
    nucleic, url, laptop, closing
):
    remote = laptop.pair("approve")
    known = (laptop.home / "sync" / "hosts" / "work.json").read_text()
    silent = closing.enter_context(contextlib.closing(Tap(url)))
    silent.up = lambda frame: []
    for name, address in {"asleep": silent.url, "off": f"ws://127.0.0.1:{free_port()}"}.items():
        (laptop.home / "sync" / "hosts" / f"{name}.json").write_text(known)
        laptop.rewrite_host(name, addresses=[address])
    session = nucleic.run("RUN: touch it", name="far-away")
    nucleic.approval(session)

    with contextlib.closing(Terminal(nucleic.argv(), laptop.env, "/", 140, rows=40)) as dashboard:
        dashboard.see("far-away", "off cannot be reached", "touch it")
        see_live(dashboard, "$ touch it")
        dashboard.type("y")
        remote.wait(session.id, through_approvals=True)
        dashboard.type("q")
        assert dashboard.exit_code() == 0
    assert nucleic.events(session, "approval_resolved")[0]["by"] == "device:laptop"

    argv = nucleic.argv("ls", "--all-hosts")
    with contextlib.closing(Terminal(argv, laptop.env, "/")) as listing:
        listing.see("local\nNo sessions.", "work\nNAME", "far-away", "off  unreachable")
    laptop.cli("hosts", "rm", "asleep")
    done = laptop.cli("ls", "--all-hosts", "--json")
    assert [(row["host"], row["name"]) for row in json.loads(done.stdout)] == [("work", "far-away")]
    assert json.loads(done.stderr)["error"]["host"] == "off"
    states = {host.name: (host.reachable, host.scope) for host in laptop.remotes.hosts(probe=True)}
    assert states == {"off": (False, None), "work": (True, "approve")}
