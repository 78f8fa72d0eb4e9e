"""The table of commands. A command's module is imported only when it is used."""

import importlib
import keyword
from collections.abc import Callable

import click

from nucleic.cli.arguments.suggestions import unknown_command
from nucleic.cli.interruptions import BY_COMMAND
from nucleic.cli.invocation import json_option
from nucleic.cli.output.spinner import timed
from nucleic.core.version import VERSION

# Help heading -> command -> its module in `commands/`, which has a function of the same name.
SECTIONS = {
    "Start": {"run": "run", "import": "conversations", "fork": "conversations", "demo": "demo"},
    "Watch": {
        "ls": "ls",
        "show": "show",
        "logs": "logs",
        "attach": "attach",
        "wait": "wait",
        "path": "show",
        "search": "search",
    },
    "Automate": {"workflow": "workflow", "best-of": "best_of", "compare": "best_of", "mcp": "mcp"},
    "Steer": {
        "send": "steer",
        "unsend": "steer",
        "interrupt": "steer",
        "kill": "steer",
        "resume": "steer",
        "handoff": "conversations",
        "open": "open",
    },
    "Decide": {
        "approvals": "approvals",
        "approve": "approvals",
        "deny": "approvals",
        "answer": "approvals",
        "rules": "rules",
        "set": "settings",
        "audit": "audit",
    },
    "Review": {
        "diff": "review",
        "comment": "comment",
        "check": "check",
        "update": "update",
        "rewind": "review",
        "conflicts": "review",
    },
    "Land": {
        "merge": "merge",
        "fetch": "fetch",
        "pr": "pr",
        "rm": "rm",
        "restore": "rm",
        "init": "init",
        "trust": "trust",
    },
    "Diagnose": {
        "usage": "usage",
        "metrics": "metrics",
        "trace": "trace",
        "replay": "replay",
        "report": "report",
        "capture": "capture",
    },
    "Remote": {"web": "web"}
    | dict.fromkeys(("pair", "devices", "hosts", "relay", "gateway"), "remote"),
    "Cluster": {"cluster": "cluster"},
    "Maintain": {
        "service": "service",
        "doctor": "doctor",
        "prune": "maintenance",
        "repair": "maintenance",
        "notify": "doctor",
        "completion": "completion",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}
_OF_THIS_MACHINE = (*SECTIONS["Remote"], "demo")
# These can take minutes in a large repository, so a terminal shows that they are at work.
_LONG_WORK = {
    "merge": "Merging",
    "pr": "Preparing the pull request",
    "rm": "Removing",
    "restore": "Restoring",
    "check": "Checking",
    "update": "Updating",
    "rewind": "Rewinding",
    "conflicts": "Looking for conflicts",
}


def load_command(name: str) -> click.Command:
    module = importlib.import_module(f"nucleic.cli.commands.{_MODULES[name]}")
    command: click.Command = getattr(module, name.replace("-", "_") + "_" * keyword.iskeyword(name))
    command.epilog = _epilog(module.EXAMPLES[name], name)
    for subcommand in getattr(command, "commands", {}).values():
        subcommand.epilog = _epilog(module.EXAMPLES[name], f"{name} {subcommand.name}")
    return command


def _epilog(examples: tuple[str, ...], path: str) -> str | None:
    """The examples that end a command's help. Click does not wrap a block that starts with \\b."""
    lines = [line for line in examples if f"nucleic {path}" in line]
    return "\n  ".join(["\b\nExamples:", *lines]) if lines else None


class LazyGroup(click.Group):
    on_load: Callable[[click.Command], None] | None = None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command = load_command(cmd_name)
        if self.on_load is not None:
            self.on_load(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            raise unknown_command(args[0], _MODULES)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, names in SECTIONS.items():
            with formatter.section(heading):
                summaries = {name: load_command(name).get_short_help_str(66) for name in names}
                formatter.write_dl([(name.ljust(width), text) for name, text in summaries.items()])


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="nucleic", message="%(prog)s %(version)s")
@click.option("--host", metavar="HOST", help="Run the command on a host from `nucleic hosts`.")
@json_option
@click.pass_context
def nucleic(context: click.Context, host: str | None) -> None:
    """Run coding agents side by side, each in a git worktree of its own.

    With no command, opens the dashboard, or without a terminal lists the sessions. SESSION is a
    session's name or id; on a terminal, a unique prefix will do.
    """
    context.obj.host = host
    if host is not None and context.invoked_subcommand == "web":
        context.fail(
            "`web` serves this machine's sessions, so it takes no --host. Run `nucleic pair` on "
            "the host and open its link, or paste its code into the page."
        )
    if host is not None and context.invoked_subcommand in _OF_THIS_MACHINE:
        context.fail(f"`{context.invoked_subcommand}` acts on this machine, so it takes no --host.")
    context.obj.standing = BY_COMMAND.get(context.invoked_subcommand or "")
    # With a host, ssh may be asking for a passphrase on the row that the spinner would take.
    if context.invoked_subcommand in _LONG_WORK and host is None and not context.obj.as_json:
        context.with_resource(timed(context.obj.err, _LONG_WORK[context.invoked_subcommand]))
    if context.invoked_subcommand is not None:
        return
    if context.obj.can_fill_screen:
        from nucleic.cli.dashboard.launch import show_hosts

        show_hosts(host)
    else:
        context.invoke(load_command("ls"))
