"""`nucleic web`."""

import click
from click.core import ParameterSource

from nucleic.cli.commands.remote import scope_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.cli.views import remote
from nucleic.sync.results import Scope

EXAMPLES = {
    "web": (
        "nucleic web",
        "nucleic web --no-open --scope view",
        "nucleic web --off",
        "nucleic web --export site",
    )
}


@click.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="The port on 127.0.0.1. Default: the last one used.",
)
@click.option("--no-open", is_flag=True, help="Print the link without opening a browser.")
@scope_option
@click.option("--off", is_flag=True, help="Stop serving the page on that port.")
@click.option(
    "--export",
    type=click.Path(),
    metavar="DIR",
    help="Copy the page's files to a new folder, for a static host.",
)
@json_option
@click.pass_obj
def web(
    call: Invocation, port: int | None, no_open: bool, scope: Scope, off: bool, export: str | None
) -> None:
    """Open the sessions in a browser on this machine.

    The service serves the page on 127.0.0.1 until you turn it off. The link pairs one browser, so
    keep it private. For a phone, use `nucleic pair`.
    """
    context = click.get_current_context()
    given = [
        n for n in context.params if context.get_parameter_source(n) != ParameterSource.DEFAULT
    ]
    if (off or export is not None) and len(given) > 1:
        raise click.UsageError("--off and --export each go alone.")
    if off:
        call.remotes().stop_page()
        _print(call, {"url": None}, "The page is off. Browsers stay paired: nucleic devices ls")
    elif export is not None:
        folder = call.remotes().export_page(export)
        text = f"Copied the page to {folder}. Publish it over HTTPS, and set url under [web]."
        _print(call, {"folder": folder}, text)
    else:
        with spinning(call.err, lambda: "Starting the gateway"):
            link = call.remotes().serve_page(scope, port=port, open_browser=not no_open)
        _print(call, link.to_dict(), link.url)
        call.tell(remote.about_page_link(link, is_opening=not no_open))


def _print(call: Invocation, result: object, text: str) -> None:
    if call.as_json:
        call.out.json(result)
    else:
        call.out.line(text)
