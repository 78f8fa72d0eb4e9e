"""`nucleic demo`."""

import click

from nucleic.cli.invocation import Invocation

EXAMPLES = {"demo": ("nucleic demo", "nucleic demo --web")}


@click.command()
@click.option("--web", is_flag=True, help="Show stand-ins in a browser instead, until Ctrl-C.")
@click.option("--no-open", is_flag=True, help="With --web, print the link and open no browser.")
@click.pass_obj
def demo(call: Invocation, web: bool, no_open: bool) -> int:
    """Watch three stand-in agents work, and one survive a crash.

    It needs no agent and no account, runs in a throwaway folder, and leaves nothing behind. On a
    terminal, it then lets you try the dashboard on stand-ins.
    """
    if web:
        from nucleic.cli.demo.in_browser import show_page

        return show_page(call.out, open_browser=not no_open)
    if no_open:
        raise click.UsageError("--no-open goes with --web.")
    from nucleic.cli.demo.scenario import perform

    return perform(call.out, offers_dashboard=call.can_fill_screen)
