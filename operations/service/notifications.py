"""Shows the notification settings, and sends a test notification."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from nucleic.core.session.alerts import Alert
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import config_or_defaults
from nucleic.operations.doctor.findings import Verdict, warning
from nucleic.operations.results import Finding, NotificationSettings
from nucleic.store.config.user_config import load_config
from nucleic.store.home import TERMINAL
from nucleic.workers import notifications

_TRIAL = Alert("finished", "test", "A test of notifications")
# osascript succeeds even when macOS shows nothing.
_IF_NOT_SHOWN = "if nothing appeared, allow notifications from Script Editor in System Settings"


def settings(caller: Caller) -> NotificationSettings:
    config = load_config(caller.home).notify
    return NotificationSettings(on=list(config.on), bell=config.bell)


def send_test(caller: Caller) -> list[Finding]:
    config = load_config(caller.home).notify
    findings = []
    if config.bell:
        has_rung = notifications.ring(caller.env.get(TERMINAL))
        findings.append(_sent("bell") if has_rung else _skipped("bell", "there is no terminal"))
    deliveries = notifications.deliveries_for(config, _TRIAL, caller.env)
    if config.desktop and "desktop" not in deliveries:
        findings.append(_skipped("desktop", "neither notify-send nor osascript is on the PATH"))
    if deliveries:
        failures = caller.home.failed_notifications
        sender = notifications.start_sender(deliveries, _TRIAL, caller.env, failures)
        outcomes = notifications.outcomes_of(sender)
        fix = f"correct it, or turn it off, under [notify] in {caller.home.config_file}"
        for channel in deliveries:
            finding = _sent(channel)
            if (failure := outcomes.get(channel, "the process that sends it died")) is not None:
                finding = replace(finding, level="problem", message=f"Failed: {failure}.", fix=fix)
            elif channel == "desktop" and deliveries[channel]["argv"][0].endswith("osascript"):
                finding = replace(finding, fix=_IF_NOT_SHOWN)
            findings.append(finding)
    return findings


def recent_failures(caller: Caller) -> Iterator[Verdict]:
    """The doctor's check for failed notifications, which a worker has no other way to report."""
    config = config_or_defaults(caller.home).notify
    for channel in ("desktop", "command", "webhook"):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            cause = (caller.home.failed_notifications / channel).read_text("utf-8", "replace")
            if getattr(config, channel):
                yield warning(
                    f"The latest {channel} notification failed: {cause}.",
                    "correct it or turn it off under [notify], then try it with: nucleic notify",
                )


def _sent(channel: str) -> Finding:
    return Finding(check=channel, level="ok", message="Sent.", fix=None)


def _skipped(channel: str, cause: str) -> Finding:
    fix = f"if you do not need it, set {channel} = false under [notify]"
    return Finding(check=channel, level="warning", message=f"Not sent: {cause}.", fix=fix)
