"""`nucleic service`."""

import os
from collections.abc import Callable

import click

from nucleic.cli.interrupted_workflows import name_interrupted_workflows
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.core.session.info import ServiceStatus

EXAMPLES = {"service": ("nucleic service install", "nucleic service restart")}


@click.group()
def service() -> None:
    """Start, stop, install or inspect the background service.

    Commands that need the service start it by themselves.
    """


@service.command()
@json_option
@click.pass_obj
def start(call: Invocation) -> None:
    """Start the service, unless it is running."""
    _change(call, call.client.start_service, "Starting the service")
    _name_orphans(call)


@service.command()
@json_option
@click.pass_obj
def stop(call: Invocation) -> None:
    """Stop the service, and every worker and agent."""
    _change(call, call.client.stop_service, "Stopping the service")
    if call.as_json:
        return
    if cut_off := call.client.sessions(status="interrupted"):
        call.tell(f"Interrupted: {', '.join(session.name for session in cut_off)}")
        call.tell("Go on with: nucleic resume --interrupted")
    name_interrupted_workflows(call)


@service.command()
@json_option
@click.pass_obj
def restart(call: Invocation) -> None:
    """Restart the service. Running turns continue."""
    _change(call, call.client.restart_service, "Restarting the service")


@service.command()
@json_option
@click.pass_obj
def status(call: Invocation) -> None:
    """Say whether the service is running."""
    _print(call, call.client.service_status())
    _name_orphans(call)


@service.command()
@json_option
@click.pass_obj
def run(call: Invocation) -> None:
    """Run the service in the foreground, until TERM or Ctrl-C."""

    def announce() -> None:
        if call.as_json:
            call.out.json({"ready": True, **call.client.service_status().to_dict()})
        else:
            call.out.line("The service is ready.")

    call.client.run_service(announce)


@service.command()
@click.option("--print", "print_only", is_flag=True, help="Show the file, and change nothing.")
@json_option
@click.pass_obj
def install(call: Invocation, print_only: bool) -> None:
    """Start the service at login, with systemd or launchd. Running turns continue."""
    with spinning(call.err, lambda: "Installing the service"):
        login = call.client.login_service() if print_only else call.client.install_service()
    if call.as_json:
        call.out.json(login.to_dict())
    elif print_only:
        call.tell(f"This would be written to {login.file}")
        call.out.write(os.fsencode(login.text or ""))  # Byte for byte, in any locale.
    else:
        done = f"The service is running, and {login.manager} starts it at login: {login.file}"
        call.out.line(call.out.paint(done))
        for caveat in login.caveats:
            paint = call.err.paint
            call.err.line(f"{paint('warning:', 'bold yellow')} {paint(caveat.message)}")
            call.err.line(f"{paint('    fix:', 'bold')} {paint(caveat.fix)}")


@service.command()
@json_option
@click.pass_obj
def uninstall(call: Invocation) -> None:
    """Stop starting the service at login. Running turns continue."""
    with spinning(call.err, lambda: "Uninstalling the service"):
        login = call.client.uninstall_service()
    if call.as_json:
        call.out.json(login.to_dict())
    else:
        call.out.line("The service does not start at login. A command that needs it starts it.")


def _name_orphans(call: Invocation) -> None:
    orphans = [] if call.as_json else call.client.orphans()
    for orphan in orphans:
        call.tell(orphan.message)
    if orphans:
        call.tell("Nothing was deleted. See what to do with: nucleic doctor")


def _change(call: Invocation, change: Callable[[], ServiceStatus], doing: str) -> None:
    with spinning(call.err, lambda: doing):
        after = change()
    _print(call, after)


def _print(call: Invocation, state: ServiceStatus) -> None:
    if call.as_json:
        call.out.json(state.to_dict())
    elif state.running:
        pids = f"supervisor pid {state.supervisor_pid}, broker pid {state.broker_pid or 'none'}"
        pids += f", gateway pid {state.gateway_pid}" if state.gateway_pid else ""
        call.out.line(call.out.paint(f"The service is running: version {state.version}, {pids}."))
    else:
        call.out.line("The service is not running.")
