"""A person is called by each channel, with nothing open and nothing given away."""

import contextlib
import json
import os
import pty
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import certifi
import pytest

from nucleic.core.session.alerts import Alert
from nucleic.workers import notifications
from tests.support.proxies import tls_proxy
from tests.support.terminal import Terminal
from tests.support.waiting import until

SECRET = "zebrafinch"


@pytest.fixture
def webhook(machine):
    """Takes a POST as ntfy does. `/hang` never answers, and `/moved` redirects."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            server.posts.append((self.path, dict(self.headers), body))
            if self.path == "/hang":
                released.wait()
            with contextlib.suppress(OSError):
                self.send_response(302 if self.path == "/moved" else 200)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.release = [], released.set
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        released.set()
        server.shutdown()


def recorder(nucleic, program):
    """Puts a program on the PATH that writes down its arguments, one on each line."""
    calls, script = nucleic.root / f"{program}.calls", nucleic.root / "bin" / program
    calls.touch()
    script.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> {calls}\n')
    script.chmod(0o755)
    return lambda: calls.read_text().splitlines()


@pytest.mark.long
def test_every_channel_calls_once_with_no_content_and_no_supervisor(webhook, nucleic):
    desktop, command = recorder(nucleic, "notify-send"), recorder(nucleic, "mine")
    nucleic.configure(
        "[notify]\n"
        """command = 'mine "$NUCLEIC_SESSION|$NUCLEIC_REASON|$NUCLEIC_TEXT"'\n"""
        f'webhook = "{webhook.url}/topic"\nwebhook_headers = {{ Authorization = "Bearer t" }}'
    )
    gate = nucleic.gate()
    session = nucleic.run(f"SAY: {SECRET}\nHOLD: {gate}\nRUN: touch {SECRET}")
    assert SECRET in session.name
    nucleic.until_holding(gate)
    nucleic.signal(nucleic.client.service_status().supervisor_pid)
    gate.touch()
    until(lambda: webhook.posts and desktop() and command())
    assert not nucleic.client.service_status().running
    nucleic.client.approve(nucleic.approval(session).id)
    until(lambda: (len(webhook.posts), len(desktop()), len(command())) == (2, 6, 2))

    told = {"waiting": f"{session.id} needs you", "finished": f"{session.id} has finished"}
    assert command() == [f"{session.id}|{reason}|{text}" for reason, text in told.items()]
    assert desktop() == [a for text in told.values() for a in ("--app-name=Nucleic", "--", text)]
    posts = [(path, h["Tags"], h["Authorization"], body) for path, h, body in webhook.posts]
    assert posts == [("/topic", reason, "Bearer t", text) for reason, text in told.items()]
    assert SECRET not in json.dumps(webhook.posts)


def test_a_worker_that_leaves_at_once_still_calls_and_waits_for_nobody(webhook, nucleic):
    nucleic.configure(f'sleep_after_s = 0\n[notify]\nwebhook = "{webhook.url}/hang"')
    session = nucleic.run("hello", name="parser")
    until(lambda: webhook.posts)
    nucleic.until(session, lambda now: now.worker_pid is None)
    nucleic.ask(session, "again")
    until(lambda: len(webhook.posts) == 2)
    webhook.release()
    assert [body for _, _, body in webhook.posts] == ["parser has finished"] * 2


def test_the_supervisor_calls_about_a_worker_that_keeps_dying(webhook, nucleic):
    nucleic.configure(
        f'[recovery]\nmax_restarts = 0\n[notify]\non = ["failed"]\nwebhook = "{webhook.url}"'
    )
    session = nucleic.run("hello")
    nucleic.signal(nucleic.settle(session).worker_pid)
    until(lambda: webhook.posts)
    assert [body for _, _, body in webhook.posts] == [f"{session.id} has failed"]


@pytest.mark.long
def test_the_bell_rings_where_the_session_was_started(nucleic):
    stay_open = ["/bin/sh", "-c", '"$@"; read line', "sh"]
    argv = stay_open + nucleic.argv("run", "-d", "hello", "--agent", "claude")
    with contextlib.closing(Terminal(argv, nucleic.env, nucleic.repo)) as terminal:
        until(lambda: terminal.text and b"\a" in terminal.raw)
        assert [session.status for session in nucleic.client.sessions()] == ["idle"]


def test_the_bell_is_written_to_terminals_alone(tmp_path):
    (file := tmp_path / "file").touch()
    master, slave = pty.openpty()
    with open(master, "rb", 0) as screen, open(slave):
        rung = [notifications.ring(name) for name in (None, str(file), "/gone", os.ttyname(slave))]
        assert rung == [False, False, False, True]
        assert select.select([screen], [], [], 10)[0] and screen.read(9) == b"\a"
    assert file.read_bytes() == b""


def test_notify_says_how_each_channel_fared(webhook, unstarted):
    desktop = recorder(unstarted, "osascript")
    unstarted.configure(f'[notify]\ncommand = "exit 3"\nwebhook = "{webhook.url}/moved"')
    findings = unstarted.json("notify", code=1)
    assert {each["check"]: each["message"] for each in findings} == {
        "bell": "Not sent: there is no terminal.",
        "desktop": "Sent.",
        "command": "Failed: it exited with code 3.",
        "webhook": "Failed: it answered with status 302.",
    }
    assert [path for path, _, _ in webhook.posts] == ["/moved"]
    assert desktop()[-2:] == ["--", "A test of notifications has finished"]


def test_a_channel_that_hangs_is_given_up(webhook, monkeypatch):
    monkeypatch.setattr(notifications, "TIMEOUT_S", 0.2)
    deliveries = {
        "command": {"argv": ["/bin/sh", "-c", "sleep 1000"]},
        "webhook": {"url": f"{webhook.url}/hang", "headers": {}, "body": ""},
    }
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    sender = notifications.start_sender(deliveries, Alert("failed", "s1", "s1"), env)
    outcomes = notifications.outcomes_of(sender)
    assert outcomes["command"] == "it took over 0.2 s"
    assert outcomes["webhook"] is not None


def test_a_failed_osascript_is_explained_by_the_doctor_until_one_succeeds(nucleic):
    def told():
        return [each.message for each in nucleic.client.doctor() if each.check == "notify"]

    recorder(nucleic, "osascript")
    (nucleic.root / "bin" / "osascript").write_text("#!/bin/sh\necho 'Not allowed.' >&2; exit 1")
    nucleic.configure("sleep_after_s = 0")
    nucleic.settle(nucleic.run("hello"))
    cause = "it exited with code 1 (Not allowed)."
    assert until(told, patience_s=15) == [f"The latest desktop notification failed: {cause}"]
    assert f"Failed: {cause}" in [each.message for each in nucleic.client.test_notifications()]
    recorder(nucleic, "osascript")
    assert "Script Editor" in nucleic.client.test_notifications()[-1].fix
    assert told() == []


@pytest.mark.parametrize("has_roots", [False, True])
def test_a_webhook_trusts_certifi_only_if_python_has_no_roots(
    webhook, unstarted, closing, monkeypatch, has_roots
):
    bundle, system_roots = unstarted.root / "bundle.pem", unstarted.root / "system.pem"
    port = closing.enter_context(tls_proxy(webhook.server_port, "localhost", bundle))
    if has_roots:
        system_roots.write_bytes(Path(certifi.where()).read_bytes())
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    unstarted.configure(f'[notify]\nwebhook = "https://localhost:{port}/topic"')
    client = unstarted.client_with(SSL_CERT_FILE=str(system_roots), SSL_CERT_DIR="/nowhere")
    assert client.test_notifications()[-1].level == ("problem" if has_roots else "ok")
    assert len(webhook.posts) == (0 if has_roots else 1)
