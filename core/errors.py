"""Errors that a person can act on."""

from enum import IntEnum
from typing import Any

from nucleic.core.advice import from_wire, to_wire


class Exit(IntEnum):
    """The `nucleic` command's exit codes."""

    DONE = 0
    ERROR = 1
    USAGE = 2
    WAITING = 3
    HALTED = 4
    REFUSED = 5
    TIMED_OUT = 124
    INTERRUPTED = 130


class NucleicError(Exception):
    """What failed and why (`message`), what to type next (`fix`), and a stable `code`."""

    def __init__(self, code: str, message: str, fix: str, exit_code: int = Exit.ERROR) -> None:
        super().__init__(code, message, fix, exit_code)
        self.code = code
        self.message = message
        self.fix = fix
        self.exit_code = int(exit_code)

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "fix": self.fix}


def error_to_wire(error: NucleicError) -> dict[str, Any]:
    """The error as it is sent to another process or machine."""
    return error.to_dict() | {"exit_code": error.exit_code, "fix_parts": to_wire(error.fix)}


def error_from_wire(sent: object) -> NucleicError | None:
    """Returns None if that is no error."""
    match sent:
        case {
            "code": str(code),
            "message": str(message),
            "fix": str(fix),
            "exit_code": int(status),
            **more,
        }:
            # A shell sees only the last byte, and a refusal must never look like a success.
            status = status if 0 < status < 256 else Exit.ERROR
            return NucleicError(code, message, from_wire(fix, more.get("fix_parts")), status)
    return None
