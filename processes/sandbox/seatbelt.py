"""Turns a profile into a policy for Seatbelt, which makes sandboxes on macOS.

It has not been run on a Mac. docs/reference/macos.md lists what is untried.
"""

from collections.abc import Sequence

from nucleic.processes.sandbox.profile import Profile

PROGRAM = "/usr/bin/sandbox-exec"

# Everything else is denied, which includes Apple Events, launchd, the pasteboard and `open`.
_SERVICES = (
    "com.apple.system.opendirectoryd.libinfo",  # The names of users and groups.
    "com.apple.system.opendirectoryd.membership",
    "com.apple.bsd.dirhelper",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.trustd.agent",  # The verification of TLS certificates.
    "com.apple.FSEvents",
)
_KEYCHAIN_SERVICES = ("com.apple.SecurityServer", "com.apple.securityd.xpc")
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow sysctl-read (sysctl-name-prefix "kern.proc.pid."))
(allow ipc-posix-sem pseudo-tty)
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* (regex #"^/dev/(u?random|fd)$"))
(allow file-read* file-write-data file-ioctl
  (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+)$"))
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))"""
_TIOCSTI = 0x80017472


def arguments(
    profile: Profile, ports: Sequence[int], served_port: int | None, terminal: str | None = None
) -> list[str]:
    """`ports` are those of loopback that it may connect to. `terminal` is a device that it may use.

    Paths go in as parameters, so that no character in one can change the policy.
    """
    paths = profile.outermost_first()
    has_keychain = any("/Library/Keychains" in path for path, access in paths if access != "none")
    services = (*_SERVICES, *(_KEYCHAIN_SERVICES if has_keychain else ()))
    rules = [_BASE, *(f'(allow mach-lookup (global-name "{name}"))' for name in services)]
    values = []
    # Of the rules that match, the last one decides.
    for number, (path, access) in enumerate(paths):
        values.append(f"-DPATH_{number}={path}")
        inside = f'(subpath (param "PATH_{number}"))'
        if access == "write":
            rules.append(f"(allow file-read* file-write* network-bind network-outbound {inside})")
            # If the folder itself could be moved, its read-only parts would move out of reach.
            # A file, such as a login, could be replaced with a link that the next sandbox follows.
            itself = f'(literal (param "PATH_{number}"))'
            rules.append(f"(deny file-write-unlink {itself})")
        else:
            rules.append(f"(deny file-read-data file-write* network-outbound {inside})")
            rules += [f"(allow file-read* {inside})"] * (access == "read")
    if terminal is not None:
        values.append(f"-DTERMINAL={terminal}")
        rules.append('(allow file-read* file-write-data file-ioctl (literal (param "TERMINAL")))')
    rules.append(f"(deny file-ioctl (ioctl-command {_TIOCSTI}))")
    rules += (f'(allow network-outbound (remote ip "localhost:{port}"))' for port in ports)
    if served_port is not None:
        rules.append(f'(allow network-bind network-inbound (local ip "localhost:{served_port}"))')
        rules.append(f'(allow network-outbound (remote ip "localhost:{served_port}"))')
    return [*values, "-p", "\n".join(rules)]
