"""Finds the request that the user means by an id or by a session."""

from dataclasses import dataclass

from nucleic.api import Approval
from nucleic.cli.invocation import Invocation
from nucleic.cli.views import labels
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line, revealed
from nucleic.store.home import SESSION_ID


@dataclass(frozen=True)
class Meant:
    id: str  # Only this is ever answered, so a request that comes later cannot take its place.
    summary: str | None = None  # Set if the request was found by its session.


def meant_by(call: Invocation, word: str) -> Meant:
    if _is_request_id(call, word):
        return Meant(word)
    match waiting_in(call, word):
        case [request]:
            return Meant(request.id, _summary(request))
        case requests:
            listed = "".join(f"\n  {each.id}  {_summary(each)}" for each in requests)
            raise NucleicError(
                "ambiguous_approval",
                f"Nothing was changed, because {word} has {len(requests)} requests:{listed}",
                Advice("name them by id; see them in full with: ", NextCommand("approvals", word)),
                Exit.REFUSED,
            )


def waiting_in(call: Invocation, word: str) -> list[Approval]:
    """Returns the session's requests, or the one with this id. It raises if there is none."""
    if _is_request_id(call, word):
        found = [each for each in call.client.approvals(word.rpartition("-")[0]) if each.id == word]
        cause = f"{word} is not waiting"
    else:
        found, cause = call.client.approvals(_session(call, word)), f"{word} has no request waiting"
    if not found:
        fix = Advice("see what is waiting with: ", NextCommand("approvals"))
        message = f"Nothing was changed, because {cause}."
        raise NucleicError("nothing_waiting", message, call.for_host(fix), Exit.REFUSED)
    return found


def _is_request_id(call: Invocation, word: str) -> bool:
    """A name such as parser-2 has the same shape, but does not begin with a session's id."""
    session, _, number = word.rpartition("-")
    if not (SESSION_ID.fullmatch(session) and number.isdecimal()):
        return False
    try:
        return call.client.resolve(session, prefix=False) == session
    except NucleicError as error:
        if error.code not in ("unknown_session", "ambiguous_session"):
            raise
        return False


def _session(call: Invocation, word: str) -> str:
    try:
        return call.resolve(word)
    except NucleicError as error:
        if error.code != "unknown_session":
            raise
        fix = Advice("list the ids with: ", NextCommand("approvals"))
        message = f"No approval has the id {word!r}, and no session has that name."
        raise NucleicError("unknown_approval", message, call.for_host(fix)) from None


def _summary(request: Approval) -> str:
    return one_line(revealed(labels.request(request)))
