"""Says which uses of a quick command are left to the process that the user started."""

from collections.abc import Sequence

from nucleic.cli.arguments.parsing import read_command_line
from nucleic.cli.group import load_command, nucleic
from nucleic.cli.thin_client import SERVED

# These stay until Ctrl-C, may have ssh ask for a passphrase, or may name a file such as /dev/fd/63.
_OPTIONS = ("follow", "waits", "all_hosts", "attachments")
# Without these a command asks on the terminal, which only its foreground process should read.
_ASKED_FOR = ("requests", "answers")


def needs_own_process(arguments: Sequence[str]) -> bool:
    name, *rest = arguments
    if name not in SERVED:
        return True
    command = load_command(name)
    line = read_command_line(command, rest)
    # Click keeps the help option that it makes here, so it must be given the usual names.
    settings = nucleic.context_settings
    with command.make_context(name, line.arguments, resilient_parsing=True, **settings) as context:
        given = context.params
    return (
        bool(line.host_options)
        or any(map(given.get, _OPTIONS))
        or any(not given[each] for each in _ASKED_FOR if each in given)
        or given.get("text") == "-"
    )
