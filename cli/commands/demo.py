"""`nucleic demo`."""

import click

from nucleic.cli.invocation import Invocation

EXAMPLES = {"demo": ("nucleic demo",)}


@click.command()
@click.pass_obj
def demo(call: Invocation) -> int:
    """Watch three stand-in agents work, and one survive a crash.

    It needs no agent and no account, runs in a throwaway folder, and leaves nothing behind. On a
    terminal, it then lets you try the dashboard on stand-ins.
    """
    from nucleic.cli.demo.scenario import perform

    return perform(call.out, offers_dashboard=call.can_fill_screen)
