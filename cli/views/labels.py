"""The words and colours for stages, statuses and amounts, the same in every view."""

from datetime import UTC, datetime

from nucleic.api import Approval
from nucleic.core.session.info import Need, Session
from nucleic.core.session.needs import BLOCKS_LANDING
from nucleic.core.session.stages import stage_label
from nucleic.core.text.excerpts import is_long, last_lines

_STATUS_STYLES = {
    "queued": "dim",
    "starting": "cyan",
    "running": "cyan",
    "waiting": "bold yellow",
    "idle": "green",
    "interrupted": "yellow",
    "limited": "yellow",
    "failed": "red",
    "stopped": "dim",
    "archived": "dim",
}

_MERGE_REFUSALS = {
    "conflict": "merge conflict",
    "unresolved": "merge conflict",
    "check_failed": "check failed",
    "setup_failed": "setup failed",
    "commit_failed": "commit failed",
}


# Each of these completes "It needs ...".
NEED_WORDS: dict[Need, str] = {
    "approval": "answer",
    "repair": "repair",
    "failed": "fix",
    "limited": "resume",
    "interrupted": "resume",
    "conflict": "fix",
    "merge_refused": "fix",
    "check_failed": "fix",
    "review": "review",
}


def need(session: Session) -> str:
    """Says what the session needs from a person, and how long it has waited for that."""
    if session.needs is None:
        return ""
    return f"{NEED_WORDS[session.needs]} {age(session.needs_since)}".rstrip()


def need_style(session: Session) -> str:
    return "bold green" if session.needs == "review" else status_style(session)


def host(session: Session) -> str:
    """Names the node of a session on the cluster. It is empty for any other session."""
    return (session.host or "(cluster)") if session.cluster else ""


def host_style(session: Session) -> str:
    return "red" if session.health == "unreachable" else ""


def connection(host: str) -> str:
    return f"wants to connect to {host}"


def request(approval: Approval) -> str:
    """Says what a request is for. The text is the agent's, so reveal it before it is shown."""
    if approval.kind == "network":
        return connection(approval.summary)
    return f"{approval.tool}: {approval.summary}"


def activity(session: Session) -> str:
    if session.stage is None or session.health != "ok":
        return status(session).capitalize()
    if session.stage == "dependencies" and session.after:
        return f"Waits for {', '.join(session.after)} to land"
    return in_round(stage_label(session.stage), session.rounds)


def in_round(activity: str, rounds: int | None) -> str:
    return f"{activity} (round {rounds})" if rounds and rounds > 1 else activity


def status(session: Session) -> str:
    passed = {"check passed": session.verdict == "passed", "approved": session.review == "approved"}
    notes = _warnings(session) or [note for note, is_so in passed.items() if is_so]
    return f"{session.status} ({', '.join(notes)})" if notes else session.status


def status_style(session: Session) -> str:
    if session.health != "ok":
        return "bold red"
    if session.status == "idle" and _warnings(session):
        is_broken = session.merge_refusal or session.needs in BLOCKS_LANDING
        return "red" if is_broken else "yellow"
    return _STATUS_STYLES.get(session.status, "")


def _warnings(session: Session) -> list[str]:
    """Returns the warnings to show beside the status, such as a refused merge."""
    if session.health != "ok":
        return [session.health.replace("_", " ")]
    if session.status == "archived":
        return []
    refusal = session.merge_refusal
    notes = [_MERGE_REFUSALS.get(refusal, "merge refused")] if refusal else []
    notes += ["conflict"] if session.needs == "conflict" and "merge conflict" not in notes else []
    notes += ["check failed"] if session.verdict == "failed" and refusal != "check_failed" else []
    notes += ["rejected"] if session.review == "rejected" else []
    notes += [f"{session.refused_calls} refused"] if session.refused_calls else []
    return notes + (["files left out"] if session.left_out else [])


def count(number: int | None) -> str:
    if number is None:
        return ""
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def size(added: int | None, removed: int | None) -> str:
    return f"+{count(added)} -{count(removed)}" if added or removed else ""


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def cost(usd: float | None, is_estimate: bool = False) -> str:
    if usd is None:
        return ""
    return "~" * is_estimate + (f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}")


def spending(session: Session) -> str:
    amounts = ((session.tokens_in, "in"), (session.tokens_out, "out"))
    tokens = ", ".join(f"{count(n)} {way}" for n, way in amounts if n is not None)
    return joined(tokens and f"tokens {tokens}", cost(session.cost_usd, session.cost_is_estimate))


def age(stamp: str | None) -> str:
    if stamp is None:
        return ""
    seconds = max(0, int((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()))
    for unit, length_s in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length_s:
            return f"{seconds // length_s}{unit}"
    return f"{seconds}s"


def local_time(stamp: str | None) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S}" if stamp else ""


def output_tail(output: str) -> str:
    return "\n".join(["…"] * is_long(output) + last_lines(output))


def joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
