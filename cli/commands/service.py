"""`nucleic service`."""

from collections.abc import Callable

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.spinner import spinning
from nucleic.core.info import ServiceStatus


@click.group(invoke_without_command=True, subcommand_metavar="COMMAND")
@click.pass_context
def service(context: click.Context) -> None:
    """Start, stop or ask after the background service.

    Commands that need the service start it by themselves.
    """
    if context.invoked_subcommand is None:
        context.fail(f"Name what to do: {', '.join(service.commands)}.")


@service.command()
@json_option
@click.pass_obj
def start(call: Invocation) -> None:
    """Start the service, unless it is running."""
    _change(call, call.client.start_service, "Starting the service")


@service.command()
@json_option
@click.pass_obj
def stop(call: Invocation) -> None:
    """Stop the service, and every worker and agent."""
    _change(call, call.client.stop_service, "Stopping the service")


@service.command()
@json_option
@click.pass_obj
def restart(call: Invocation) -> None:
    """Replace the service. Turns run on."""
    _change(call, call.client.restart_service, "Restarting the service")


@service.command()
@json_option
@click.pass_obj
def status(call: Invocation) -> None:
    """Say whether the service is running."""
    _print(call, call.client.service_status())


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


def _change(call: Invocation, change: Callable[[], ServiceStatus], doing: str) -> None:
    with spinning(call.err, lambda: doing):
        after = change()
    _print(call, after)


def _print(call: Invocation, state: ServiceStatus) -> None:
    if call.as_json:
        call.out.json(state.to_dict())
    elif state.running:
        pids = f"supervisor pid {state.supervisor_pid}, broker pid {state.broker_pid or 'none'}"
        call.out.line(call.out.paint(f"The service is running: version {state.version}, {pids}."))
    else:
        call.out.line("The service is not running.")
