"""What the end of one of Codex's turns means for the session."""

from datetime import UTC, datetime, timedelta

from nucleic.adapters.base import Unusable
from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import cut
from nucleic.core.transcript.events import TurnFinished

LOGIN_FIX = "codex login"
Ending = TurnFinished | Unusable

_LIMITS = (
    "usageLimitExceeded",
    "apiKeySpendLimitExceeded",
    "projectSpendLimitExceeded",
    "organizationSpendLimitExceeded",
)


def ending_of(turn: Json, resets_at: str | None) -> Ending:
    """Returns a turn's outcome. It never raises, because an unreadable turn must still end."""
    status, error = turn.get("status"), turn.get("error")
    if status in ("completed", "interrupted"):
        return TurnFinished(outcome=status)
    error = error if isinstance(error, dict) else {}
    reason, info = explanation(error), error.get("codexErrorInfo")
    if info == "unauthorized" or _http_status(info) == 401:
        return Unusable(f"Codex is not logged in, or its key was refused: {reason}", LOGIN_FIX)
    if reason.startswith("Missing environment variable"):
        return Unusable(reason, "Export that variable, then resume the session.")
    if info in _LIMITS:
        return TurnFinished(outcome="limited", reason=reason, resets_at=resets_at)
    fix = "Send /compact or /new." if info == "contextWindowExceeded" else None
    is_429 = _http_status(info) == 429
    return TurnFinished(outcome="failed", reason=reason, fix=fix, rate_limited=is_429)


def explanation(error: Json) -> str:
    parts = [error.get("message") or "Codex gave no reason", error.get("additionalDetails")]
    return cut(": ".join(str(part) for part in parts if part), PREVIEW_CHARS_MAX)


def reset_time(rate_limits: Json) -> str | None:
    """Returns when all exhausted rate limits will have reset.

    The error gives that only as prose.
    """
    windows = [rate_limits.get("primary"), rate_limits.get("secondary")]
    times = [each.get("resetsAt") for each in windows if each and each["usedPercent"] >= 100]
    if not times or None in times:
        return None
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=max(times))
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _http_status(info: object) -> object:
    details = next(iter(info.values()), None) if isinstance(info, dict) else None
    return details.get("httpStatusCode") if isinstance(details, dict) else None
