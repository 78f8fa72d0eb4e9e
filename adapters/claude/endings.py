"""Reads a turn's outcome from its result.

The `subtype` misleads: a failed API call says `success`.
"""

from datetime import UTC, datetime

from nucleic.adapters import fields
from nucleic.adapters.base import Unusable
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import TurnFinished

LOGIN_FIX = "claude auth login"

_REASON_CHARS_MAX = 2000
_OWN_LIMITS = ("error_max_turns", "error_max_budget_usd")  # Set by flags, so waiting is no help.


def ending(result: Json, api_error: Json, rejection: Json) -> TurnFinished | Unusable:
    """Returns the outcome of a turn's result.

    `api_error` is the message in which Claude explained a failed call, or empty.

    `rejection` is from a `rate_limit_event` of this turn that refused a call, or empty.
    """
    if str(result.get("terminal_reason")).startswith("aborted"):
        return TurnFinished(outcome="interrupted")
    if not result.get("is_error"):
        return TurnFinished(outcome="completed")
    why = reason(result)
    if api_error.get("error") == "authentication_failed" or result.get("api_error_status") == 401:
        return login_refused(why)
    limit = fields.mapping(fields.mapping(api_error.get("api_error_params")).get("rate_limit_info"))
    if result.get("api_error_status") in (None, 429) and result.get("subtype") not in _OWN_LIMITS:
        limit = rejection | limit
    if api_error.get("api_error") == "usage_limit_reached" or limit.get("status") == "rejected":
        return TurnFinished(outcome="limited", reason=why, resets_at=_moment(limit.get("resetsAt")))
    is_429 = result.get("api_error_status") == 429
    return TurnFinished(outcome="failed", reason=why, rate_limited=is_429)


def is_rejection(limit: Json) -> bool:
    """Whether a usage limit refused a call.

    An account that pays for extra usage is told `rejected` too, but its calls go through.
    """
    has_extra_usage = limit.get("overageStatus") in ("allowed", "allowed_warning")
    return limit["status"] == "rejected" and not (has_extra_usage or limit.get("isUsingOverage"))


def login_refused(why: str) -> Unusable:
    return Unusable(f"Claude Code is not logged in, or its login was refused: {why}", LOGIN_FIX)


def reason(result: Json) -> str:
    errors = "\n".join(map(str, fields.items(result.get("errors"))))
    said = fields.text(result.get("result")) or errors or str(result.get("subtype"))
    return cut(said, _REASON_CHARS_MAX)


def _moment(epoch_seconds: object) -> str | None:
    if not (seconds := fields.amount(epoch_seconds)):
        return None
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (OSError, OverflowError, ValueError):
        return None
