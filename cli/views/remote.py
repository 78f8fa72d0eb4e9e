"""Pairing codes, devices and hosts."""

import io
from collections.abc import Sequence
from urllib.parse import urlsplit

import segno

from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table
from nucleic.sync import Device, Host, Invitation, PageLink
from nucleic.sync.transport.sockets import is_loopback

# A QR code needs these colours, whatever the terminal's theme.
_WHITE_ON_BLACK = "\x1b[97;40m{}\x1b[0m"
_PHONE_GUIDE = "docs/guides/phone.md"


def invitation(screen: Screen, offered: Invitation, scope: str) -> str:
    drawn = io.StringIO()
    segno.make_qr(offered.url or offered.code, error="L").terminal(drawn, compact=True)
    lines = [
        (_WHITE_ON_BLACK if screen.colour else "{}").format(row)
        for row in drawn.getvalue().splitlines()
    ]
    if offered.url is not None:
        lines += ["", "On a phone, scan that. In a browser, open:", ""]
        lines.append(screen.paint(f"  {offered.url}", "bold"))
    lines += ["", "In a terminal on the other device, run:", ""]
    lines += [screen.paint(f"  nucleic hosts add NAME {offered.code}", "bold"), ""]
    until = labels.local_time(offered.expires_at)
    lines.append(
        f"It gives the scope {scope}, once, until {until}, at {_places(offered.addresses)}."
    )
    if all(is_loopback(urlsplit(address).hostname or "") for address in offered.addresses):
        lines.append(screen.paint("Another machine can reach that only by a tunnel.", "yellow"))
    lines += [screen.paint(note, "yellow") for note in about_page(offered)]
    return "\n".join(lines)


def about_page(offered: Invitation) -> list[str]:
    """What stands between a phone and the page."""
    if offered.url is None:
        return [
            "A relay serves no page. For a phone, copy the page to a static host with "
            f"`nucleic web --export DIR`, and set url under [web]. See {_PHONE_GUIDE}."
        ]
    parts = urlsplit(offered.url)
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        return [
            f"A phone or another machine's browser needs HTTPS for the page. See {_PHONE_GUIDE}."
        ]
    return []


def about_page_link(link: PageLink, *, is_opening: bool) -> str:
    opening = "Opening your browser. If nothing appears, open that link yourself.\n"
    return (
        f"{opening if is_opening else ''}It pairs one browser with the scope {link.scope}, until "
        f"{labels.local_time(link.expires_at)}. After that, the page is at {link.address}\n"
        "To stop serving it: nucleic web --off"
    )


def devices(screen: Screen, found: Sequence[Device]) -> str:
    seen = ["connected" if d.connections else f"{labels.age(d.last_seen)} ago" for d in found]
    columns = [
        Column("NAME", [each.name for each in found], ["bold"] * len(found)),
        Column("ID", [each.id for each in found]),
        Column("SCOPE", [each.scope for each in found]),
        Column("LAST SEEN", seen),
        Column("LAG", [labels.count(each.lag_events) for each in found], right=True),
        Column("PUSH", [_pushes(each) for each in found]),
    ]
    problems = [screen.paint(f"{d.name}: {d.push_problem}", "dim") for d in found if d.push_problem]
    return "\n".join([table(screen, columns), *problems])


def _pushes(device: Device) -> str:
    if not device.gets_pushes:
        return "off"
    return "failing" if device.push_problem else "on"


def hosts(screen: Screen, found: Sequence[Host]) -> str:
    states = ["reachable" if each.reachable else "unreachable" for each in found]
    columns = [
        Column("NAME", [each.name for each in found], ["bold"] * len(found)),
        Column("STATE", states, ["green" if each.reachable else "red" for each in found]),
        Column("SCOPE", [each.scope or "" for each in found]),
        Column("ADDRESS", [_places(each.addresses) for each in found], width_min=20),
    ]
    problems = [screen.paint(each.problem, "dim") for each in found if each.problem]
    return "\n".join([table(screen, columns), *problems])


def _places(addresses: Sequence[str]) -> str:
    return ", ".join(
        f"the relay {a.partition('/room/')[0]}" if "/room/" in a else a for a in addresses
    )
