"""Decides whether a session gets a sandbox, and refuses what cannot be done with or without one."""

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.admission import check_mode as check_mode
from nucleic.operations.caller import Caller
from nucleic.store.config.user_config import Config


def chosen(caller: Caller, config: Config, wanted: bool | None, *, has_worktree: bool) -> bool:
    """Returns whether a new session is sandboxed. If so, a sandbox has just been tried."""
    if not (config.sandbox.default if wanted is None else wanted):
        return False
    if not has_worktree:
        raise NucleicError(
            "bad_argument",
            "A sandbox keeps the agent out of your checkout, so the session needs a worktree.",
            "leave out --no-worktree, or add --no-sandbox",
            Exit.USAGE,
        )
    from nucleic.processes.sandbox.wrapping import require_possible

    require_possible(caller.env, "No session was started")
    return True
