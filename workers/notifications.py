"""Sends an alert on each channel that the user has turned on. A failed one is not retried."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from nucleic.core.model import Json
from nucleic.core.session.alerts import Alert
from nucleic.processes import children
from nucleic.processes.actors import start_thread
from nucleic.processes.tree import MARKER
from nucleic.store.config.user_config import NotifyConfig
from nucleic.store.home import TERMINAL, Home
from nucleic.store.runtime import Runtime
from nucleic.telemetry.log import Private, log
from nucleic.workers.certificates import fallback_roots

TIMEOUT_S = 10.0
UNDER_WAY_MAX = 16

_SENDER = str(Path(__file__).with_name("notification_sender.py"))
_APPLE_SCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "Nucleic"\nend run'
_room = threading.Semaphore(UNDER_WAY_MAX)


def notify(home: Home, config: NotifyConfig, alert: Alert, environment: str | None = None) -> None:
    """Starts sending an alert. It never waits or raises, so that it cannot disturb the session."""
    if alert.reason not in config.on:
        return
    try:
        # Use the session's environment, because a login service's has no access to the desktop.
        env = Runtime.of(home).load_environment(environment or alert.session_id) or dict(os.environ)
        if config.bell:
            ring(env.get(TERMINAL))
        if deliveries := deliveries_for(config, alert, env):
            _deliver_in_background(home, deliveries, alert, env)
    except Exception as error:
        log("notification_failed", "session", session=alert.session_id, error=Private(repr(error)))


def ring(terminal: str | None) -> bool:
    """Rings the terminal's bell if the user still owns it. A closed terminal's name is reused."""
    with contextlib.suppress(OSError):
        descriptor = os.open(terminal or "", os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            is_ours = os.isatty(descriptor) and os.fstat(descriptor).st_uid == os.getuid()
            return is_ours and os.write(descriptor, b"\a") == 1
        finally:
            os.close(descriptor)
    return False


def deliveries_for(config: NotifyConfig, alert: Alert, env: Mapping[str, str]) -> dict[str, Json]:
    deliveries: dict[str, Json] = {}
    if config.desktop and (argv := _desktop_argv(alert.text, env)):
        deliveries["desktop"] = {"argv": argv, "quotes_errors": True}
    if config.command:
        deliveries["command"] = {"argv": ["/bin/sh", "-c", config.command]}
    if config.webhook:
        headers = {"Content-Type": "text/plain; charset=utf-8", "Title": "Nucleic"}
        headers |= {"Tags": alert.reason, **config.webhook_headers}
        deliveries["webhook"] = {"url": config.webhook, "headers": headers, "body": alert.text}
        if config.webhook.startswith("https:"):
            deliveries["webhook"]["roots"] = fallback_roots(env)
    return deliveries


def start_sender(
    deliveries: dict[str, Json], alert: Alert, env: Mapping[str, str], failures: Path | None = None
) -> subprocess.Popen[bytes]:
    told = {"SESSION": alert.session_id, "REASON": alert.reason, "TEXT": alert.text}
    env = {name: value for name, value in env.items() if name != MARKER}
    env |= {f"NUCLEIC_{name}": value for name, value in told.items()}
    sender = children.start([sys.executable, "-I", "-S", _SENDER], "/", env)
    assert sender.stdin is not None
    job = {"timeout_s": TIMEOUT_S, "errands": deliveries, "failures": failures and str(failures)}
    with contextlib.suppress(BrokenPipeError), sender.stdin:
        sender.stdin.write(json.dumps(job).encode())
    return sender


def outcomes_of(sender: subprocess.Popen[bytes]) -> dict[str, str | None]:
    """Returns each channel's error, or None for a success. It is empty if the process died."""
    assert sender.stdout is not None
    try:
        outcomes: dict[str, str | None] = json.loads(sender.stdout.read() or "{}")
        return outcomes
    finally:
        children.dismiss(sender)


def _deliver_in_background(
    home: Home, deliveries: dict[str, Json], alert: Alert, env: Mapping[str, str]
) -> None:
    if not _room.acquire(blocking=False):
        log("notification_dropped", "session", session=alert.session_id)
        return
    try:
        sender = start_sender(deliveries, alert, env, home.failed_notifications)
    except OSError:
        _room.release()
        raise

    def note_failures() -> None:
        outcomes = outcomes_of(sender)
        _room.release()
        for kind in deliveries:
            if outcomes.get(kind, "lost") is not None:
                log("notification_failed", "session", session=alert.session_id, kind=kind)

    start_thread("notification", note_failures)


def _desktop_argv(text: str, env: Mapping[str, str]) -> list[str] | None:
    path = env.get("PATH", os.defpath)
    if program := shutil.which("osascript", path=path):
        return [program, "-e", _APPLE_SCRIPT, "--", text]
    if program := shutil.which("notify-send", path=path):
        # The text goes in the title, where markup is not interpreted.
        return [program, "--app-name=Nucleic", "--", text]
    return None
