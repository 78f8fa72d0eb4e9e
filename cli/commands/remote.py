"""`nucleic pair`, `devices`, `hosts`, `relay` and `gateway`."""

import os
from typing import get_args

import click

from nucleic.cli.arguments.parsing import ValueIsOptional
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.cli.views import remote
from nucleic.core.addresses import host_and_port, joined
from nucleic.store.home import Home
from nucleic.sync import Remotes
from nucleic.sync.host import stdio
from nucleic.sync.relay import server as relaying
from nucleic.sync.results import Scope
from nucleic.sync.transport.limits import CODE_LIFE_S

EXAMPLES = {
    "pair": ("nucleic pair --listen", "nucleic pair --scope approve --name tablet"),
    "devices": ("nucleic devices ls", "nucleic devices revoke tablet"),
    "hosts": (
        "nucleic hosts add work ssh://me@box",
        "nucleic hosts add work nucleic1-CODE",
        "nucleic hosts ls",
        "nucleic hosts rm work",
    ),
    "relay": ("nucleic relay --listen 0.0.0.0:7421",),
    "gateway": ("nucleic gateway --scope view",),
}

scope_option = click.option(
    "--scope",
    type=click.Choice(get_args(Scope)),
    default="control",
    help="What the device may do. Default: control.",
)


@click.command()
@scope_option
@click.option(
    "--name", metavar="NAME", help="The device's name in the audit ledger. Default: its own."
)
@click.option(
    "--timeout",
    type=float,
    default=CODE_LIFE_S,
    metavar="SECONDS",
    help=f"How long the code lasts. Default: {CODE_LIFE_S:g}.",
)
@click.option(
    "--listen",
    cls=ValueIsOptional,
    metavar="[ADDRESS]",
    help="Listen for devices from now on, and save that in config.toml. Default: 0.0.0.0:7420.",
)
@json_option
@click.pass_obj
def pair(
    call: Invocation, scope: Scope, name: str | None, timeout: float, listen: str | None
) -> None:
    """Let another device control this machine's sessions.

    Prints a code, and waits for the device to use it. The code works once, and only while this
    runs. Whoever has it gets the scope, so pass it on privately.
    """
    with spinning(call.err, lambda: "Starting the gateway"):
        where = False if listen is None else listen or True
        invitation = call.remotes().invite(scope, name=name, life_s=timeout, listen=where)
    with invitation:
        if call.as_json:
            call.out.json(
                {
                    "code": invitation.code,
                    "url": invitation.url,
                    "scope": scope,
                    "expires_at": invitation.expires_at,
                }
            )
        elif call.out.is_terminal:
            call.out.line(remote.invitation(call.out, invitation, scope))
        else:
            call.out.line(invitation.code)
            for note in remote.about_page(invitation):
                call.tell(note)
        with spinning(call.err, lambda: "Waiting for the device"):
            device = invitation.wait()
    call.tell(f"Paired with {device.name}. To end that: nucleic devices revoke {device.name}")


@click.group()
def devices() -> None:
    """List or revoke the devices that control this machine."""


@devices.command("ls")
@json_option
@click.pass_obj
def list_devices(call: Invocation) -> None:
    """List the paired devices, with their scopes and connections."""
    found = call.remotes().devices()
    if call.as_json:
        call.out.json([device.to_dict() for device in found])
    elif found:
        call.out.line(remote.devices(call.out, found))
    else:
        call.tell("No device is paired. Pair one with: nucleic pair")


@devices.command()
@click.argument("device")
@json_option
@click.pass_obj
def revoke(call: Invocation, device: str) -> None:
    """Revoke a device, by name or id. Its connections are cut."""
    revoked = call.remotes().revoke(device)
    if call.as_json:
        call.out.json(revoked.to_dict())
    else:
        call.out.line(f"Revoked {revoked.name}.")


@click.group()
def hosts() -> None:
    """Add, list or forget the machines that this one controls."""


@hosts.command()
@click.argument("name")
@click.argument("code", metavar="CODE|URL|ssh://HOST")
@click.option("--address", metavar="URL", help="Use this address instead of the one in the code.")
@click.option(
    "--program", metavar="COMMAND", help="Over SSH, the command that runs `nucleic` on the host."
)
@json_option
@click.pass_obj
def add(call: Invocation, name: str, code: str, address: str | None, program: str | None) -> None:
    """Add a host, by a code or link from `nucleic pair`, or over SSH.

    A CODE of - is read from stdin.
    """
    code = read_prompt(call, code).strip()
    host = call.remotes().add_host(name, code, address=address, program=program)
    if call.as_json:
        call.out.json(host.to_dict())
    else:
        call.out.line(f"Added {name}, with the scope {host.scope}. Try: nucleic --host {name} ls")


@hosts.command("ls")
@json_option
@click.pass_obj
def list_hosts(call: Invocation) -> None:
    """List the hosts, and try to reach each one."""
    with spinning(call.err, lambda: "Trying each host"):
        found = Remotes().hosts(probe=True)
    if call.as_json:
        call.out.json([host.to_dict() for host in found])
    elif found:
        call.out.line(remote.hosts(call.out, found))
    else:
        call.tell("No hosts. Add one with: nucleic hosts add NAME ssh://HOST")


@hosts.command()
@click.argument("host")
@json_option
@click.pass_obj
def rm(call: Invocation, host: str) -> None:
    """Forget a host. To end this device's access, revoke it on the host."""
    call.remotes().remove_host(host)
    if call.as_json:
        call.out.json({"name": host})
    else:
        call.out.line(f"Forgot {host}.")


@click.command()
@click.option(
    "--listen",
    default="127.0.0.1:7421",
    metavar="HOST:PORT",
    help="The address to listen on. Default: 127.0.0.1:7421.",
)
@json_option
@click.pass_obj
def relay(call: Invocation, listen: str) -> None:
    """Connect hosts and devices that cannot reach each other.

    It sees only ciphertext, stores nothing, and runs until TERM or Ctrl-C.
    """

    def announce(bound: tuple[str, int]) -> None:
        if call.as_json:
            call.out.json({"ready": True, "url": f"ws://{joined(*bound)}"})
        else:
            call.out.line(f"The relay is ready at ws://{joined(*bound)}")

    try:
        address = host_and_port(listen)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--listen") from None
    relaying.serve(address, announce)


@click.command()
@scope_option
def gateway(scope: Scope) -> None:
    """Serve one device on stdin and stdout. SSH runs this."""
    if not stdio.has_pipes():
        raise click.UsageError("This is for SSH to run. On the device, use: nucleic hosts add")
    stdio.serve(Home.locate(os.environ), dict(os.environ), scope)
