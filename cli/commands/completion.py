"""`nucleic completion`."""

import click
from click.shell_completion import get_completion_class

from nucleic.cli.invocation import Invocation
from nucleic.cli.thin_client import COMPLETION_VARIABLE

EXAMPLES = {
    "completion": (
        'eval "$(nucleic completion bash)"   # in ~/.bashrc',
        'eval "$(nucleic completion zsh)"    # in ~/.zshrc, after compinit',
        "nucleic completion fish > ~/.config/fish/completions/nucleic.fish",
    )
}


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_obj
def completion(call: Invocation, shell: str) -> None:
    """Print the script that makes Tab complete in your shell.

    It completes commands, flags, sessions, and the ids of approvals and rules.
    """
    dialect = get_completion_class(shell)
    assert dialect is not None
    root = click.get_current_context().find_root().command
    call.out.write(dialect(root, {}, "nucleic", COMPLETION_VARIABLE).source())
