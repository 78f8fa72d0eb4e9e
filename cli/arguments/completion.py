"""What the Tab key offers. It reads files alone, so it never starts the service."""

import shlex
from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem, shell_complete

from nucleic.api import Client, NucleicError
from nucleic.cli.group import LazyGroup
from nucleic.cli.main import INTERRUPTED
from nucleic.cli.thin_client import COMPLETION_VARIABLE
from nucleic.core.text.display import cut, one_line, revealed

_HELP_CHARS_MAX = 60

Offers = Iterable[tuple[str, str]]  # A word, and what it stands for.
_Completer = Callable[[click.Context, str], list[CompletionItem]]


def _sessions(client: Client) -> Offers:
    for session in client.sessions():
        is_one_word = shlex.quote(session.name) == session.name  # Bash would insert it unquoted.
        yield session.name if is_one_word else session.id, session.status


def _removed(client: Client) -> Offers:
    for session in client.sessions(status="archived"):
        yield session.name if shlex.quote(session.name) == session.name else session.id, "removed"


def _workflows(client: Client) -> Offers:
    """An older workflow whose name was used again is offered by its id."""
    names: set[str] = set()
    for workflow in client.workflows():
        yield workflow.id if workflow.name in names else workflow.name, workflow.status
        names.add(workflow.name)


def _groups(client: Client) -> Offers:
    return {session.group: "" for session in client.sessions() if session.group}.items()


def _agents(client: Client) -> Offers:
    return ((agent.name, "") for agent in client.agents() if agent.installed)


def _approvals(client: Client) -> Offers:
    return ((a.id, f"{a.session_name}: {a.summary[:200]}") for a in client.approvals())


def _rules(client: Client) -> Offers:
    return ((rule.id or "", f"{rule.effect} {rule.pattern}") for rule in client.rules())


def _hosts(_client: Client) -> Offers:
    from nucleic.sync import Remotes

    return ((host.name, "") for host in Remotes().hosts())


def _devices(_client: Client) -> Offers:
    from nucleic.sync import Remotes

    return ((device.name, device.scope) for device in Remotes().devices())


_BY_PARAMETER: dict[str | None, Callable[[Client], Offers]] = {
    "session": _sessions,
    "sessions": _sessions,
    "other": _sessions,
    "after": _sessions,
    "removed": _removed,
    "reference": _workflows,
    "group": _groups,
    **dict.fromkeys(("agent", "agents", "review", "fallbacks"), _agents),
    "approval": _approvals,
    "requests": _approvals,
    "ids": _rules,
    "host": _hosts,
    "on_host": _hosts,
    "device": _devices,
}


def complete(root: LazyGroup, instruction: str) -> int:
    # Click reads the line by itself here, so it must be told that any command takes --host.
    host, given_host = click.Option(["--host", "on_host"], hidden=True), set[click.Command]()

    def on_load(command: click.Command) -> None:
        for each in {command, *getattr(command, "commands", {}).values()} - given_host:
            each.params.append(host)
            given_host.add(each)
        _teach(command)

    root.on_load = on_load
    _teach(root)
    try:
        return shell_complete(root, {}, "nucleic", COMPLETION_VARIABLE, instruction)
    except KeyboardInterrupt:  # A traceback would land in the line that is being typed.
        return INTERRUPTED
    finally:
        root.on_load = None
        for command in given_host:
            command.params.remove(host)


def _teach(command: click.Command) -> None:
    """A parameter's name says what it takes, so that no command has to."""
    for parameter in command.params:
        if parameter.name in _BY_PARAMETER:
            parameter.shell_complete = _offering(_BY_PARAMETER[parameter.name])  # type: ignore[method-assign,assignment]
        elif parameter.metavar in ("PATH", "DIR", "FILE"):
            parameter.shell_complete = _offering_paths(parameter)  # type: ignore[method-assign,assignment]
    for subcommand in getattr(command, "commands", {}).values():
        _teach(subcommand)


def _offering_paths(parameter: click.Parameter) -> _Completer:
    paths = click.Path(file_okay=parameter.metavar == "FILE")
    return lambda context, start: paths.shell_complete(context, parameter, start)


def _offering(offers: Callable[[Client], Offers]) -> _Completer:
    def items(context: click.Context, start: str) -> list[CompletionItem]:
        is_remote = context.find_root().params.get("host") or context.params.get("on_host")
        if context.parent and is_remote and offers is not _hosts:
            return []  # This machine's would be the wrong ones, and Tab must not wait for a link.
        try:
            found = [(word, what) for word, what in offers(Client()) if word.startswith(start)]
        except NucleicError:
            return []
        return [
            CompletionItem(word, help=cut(one_line(revealed(what)), _HELP_CHARS_MAX))
            for word, what in found
        ]

    return items
