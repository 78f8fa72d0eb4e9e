"""What every command is handed: the client, the two output streams, and how to report."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import click

from nucleic.api import Client
from nucleic.cli.main import INTERRUPTED
from nucleic.cli.output.screen import Screen
from nucleic.core.errors import Exit, NucleicError
from nucleic.store.home import TERMINAL

if TYPE_CHECKING:
    from nucleic.sync import Remotes

Command = TypeVar("Command", bound=Callable[..., object])


def json_option(command: Command) -> Command:
    return click.option("--json", is_flag=True, expose_value=False, help="Print JSON.")(command)


@dataclass(frozen=True)
class Standing:
    """Where things stand after Ctrl-C, and what to type next."""

    message: str
    fix: str


_NOT_BEGUN = Standing("The command had not begun, so nothing was changed.", "run it again")


@dataclass
class Invocation:
    out: Screen
    err: Screen
    as_json: bool
    host: str | None = None
    at_exit: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    # A command keeps this true as it goes. A function is called only after Ctrl-C, to find out.
    standing: Standing | Callable[[KeyboardInterrupt], Standing] | None = _NOT_BEGUN
    _last_notice: str | None = None

    @cached_property
    def client(self) -> Client:
        return self.new_client(self.hear)

    def new_client(self, on_notice: Callable[[str], None]) -> Client:
        if self.host is not None:
            return self.at_exit.enter_context(self.remotes(on_notice).connect(self.host))
        env = {name: value for name, value in os.environ.items() if name != TERMINAL}
        with contextlib.suppress(OSError):
            env[TERMINAL] = os.ttyname(2)
        return Client(env=env, on_notice=on_notice)

    def remotes(self, on_notice: Callable[[str], None] | None = None) -> "Remotes":
        from nucleic.sync import Remotes

        return Remotes(on_notice=on_notice or self.tell, may_prompt=self.can_ask)

    def for_host(self, advice: str) -> str:
        """With `--host` in each command that it names, if this one had that."""
        if self.host is None:
            return advice
        from nucleic.sync.device.next_steps import for_host

        return for_host(advice, self.host)

    @property
    def can_ask(self) -> bool:
        return _stdin_is_terminal() and self.out.is_terminal and not self.as_json

    @property
    def can_fill_screen(self) -> bool:
        """Textual draws on stderr, so that must be the terminal too."""
        return self.can_ask and self.err.is_terminal and os.environ.get("TERM") != "dumb"

    def resolve(self, session: str) -> str:
        """A prefix is for people: in a script, a later session could make it ambiguous."""
        by_hand = self.out.is_terminal or (_stdin_is_terminal() and self.err.is_terminal)
        return self.client.resolve(session, prefix=by_hand)

    def resolve_all(self, sessions: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(map(self.resolve, sessions)))

    def tell(self, text: str) -> None:
        """Progress for a person. With --json, stderr is kept for errors."""
        if not self.as_json:
            self.err.line(self.err.paint(self.for_host(text), "dim"))

    def hear(self, notice: str) -> None:
        """Tells a notice, or shows it beside the spinner if it is the progress of a transfer."""
        from nucleic.cli.output import transfers

        if self.err.is_spinning and transfers.is_progress(notice):
            self.err.progress = None if transfers.is_complete(notice) else notice
        elif notice != self._last_notice:  # Each session of `best-of` gives the same ones.
            self._last_notice = notice
            self.tell(notice)

    def warn(self, text: str) -> None:
        if not self.as_json:
            self.err.line(f"{self.err.paint('warning:', 'bold yellow')} {self.err.paint(text)}")

    def report_interrupt(self, interrupt: KeyboardInterrupt) -> int:
        try:
            standing = self.standing(interrupt) if callable(self.standing) else self.standing
        except Exception:  # Ctrl-C may have cut off an import that finding out depends on.
            standing = Standing("It is not known how far the command got.", "see with: nucleic ls")
        if standing is None:
            return INTERRUPTED
        message, fix = f"Interrupted. {standing.message}", self.for_host(standing.fix)
        if self.as_json:
            self.report(NucleicError("interrupted", message, fix, Exit.INTERRUPTED))
        else:
            self.err.line(self.err.paint(message))
            self.err.line(f"{self.err.paint(' next:', 'bold')} {self.err.paint(fix)}")
        return INTERRUPTED

    def report(self, error: NucleicError) -> int:
        if self.as_json:
            self.err.json({"error": error.to_dict()})
        else:
            self.err.line(error_text(self.err, error))
        return error.exit_code


def error_text(screen: Screen, error: NucleicError) -> str:
    text = f"{screen.paint('error:', 'bold red')} {screen.paint(error.message)}"
    if error.fix:
        text += f"\n{screen.paint('  fix:', 'bold')} {screen.paint(error.fix)}"
    return text


def _stdin_is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
