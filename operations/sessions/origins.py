"""What a session is given when Nucleic itself starts it, beyond the options of `run`."""

from dataclasses import dataclass

from nucleic.core.limits import NAME_CHARS_MAX
from nucleic.core.transcript.values import Membership


@dataclass(frozen=True, kw_only=True)
class Origin:
    workflow: Membership | None = None
    parent: str | None = None
    shared_budgets: tuple[str, ...] = ()
    read_only: bool = False
    is_delegated: bool = False  # The agent of `parent` asked for it.
    # The engine asks for it, and its agent's login and its sandbox were tried at the start.
    is_vetted: bool = False
    name: str | None = None  # Unlike a name that the user types, it gets a number if it is taken.
    name_was_typed: bool = False  # The user typed its parts, so a notification may show it.


def joined_name(*parts: str) -> str:
    """Joins names into one. The earlier parts are shortened first, leaving room for a number."""
    *first, last = parts
    last = last[: NAME_CHARS_MAX // 2]
    return f"{'-'.join(first)[: NAME_CHARS_MAX - len(last) - 6].rstrip('.-')}-{last}".rstrip(".")
