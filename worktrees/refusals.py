"""The error that says why work was not landed."""

from collections.abc import Sequence

from nucleic.core.errors import Exit, NucleicError

_NAMED_MAX = 20


class Refusal(NucleicError):
    def __init__(
        self, code: str, message: str, fix: str, files: Sequence[str] = (), output: str = ""
    ) -> None:
        super().__init__(code, message, fix, Exit.REFUSED)
        self.files = tuple(files)
        self.output = output


def named(files: Sequence[str]) -> str:
    more = len(files) - _NAMED_MAX
    return ", ".join(files[:_NAMED_MAX]) + (f" and {more} more" if more > 0 else "")
