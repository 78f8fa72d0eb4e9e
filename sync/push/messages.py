"""Decides what a device has yet to be told, and merges that into one push. It does no I/O."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from nucleic.core.session.alerts import Reason, Told, change_between
from nucleic.core.session.fold import CUT_OFF_BY
from nucleic.core.session.info import BUSY, Session
from nucleic.core.session.state import State

Kind = Literal["approval", "failed", "finished", "test"]

_MOST_URGENT_FIRST: tuple[Kind, ...] = ("approval", "failed", "finished")
_KINDS: dict[Reason, Kind] = {"waiting": "approval", "finished": "finished"}  # The rest are failed.
_PLAINTEXT_BYTES = 256


@dataclass(frozen=True)
class Mark:
    """How much one device has been told about one session, or about one workflow."""

    told: Told = field(default_factory=Told)
    request_seq: int = 0  # The `seq` of the latest request that it was told of.
    ended_at: str | None = None  # The time of the workflow's ending that it was told of.
    watch_need: Reason | None = None  # What the session's watch needs, as it was told.
    placed_requests: tuple[str, ...] = ()  # For a session on the cluster: those it was told of.


@dataclass(frozen=True)
class News:
    reason: Reason
    session: str | None = None
    approval: str | None = None
    workflow: str | None = None


@dataclass(frozen=True, kw_only=True)
class Push:
    kind: Kind
    host: str
    session: str | None = None
    approval: str | None = None
    workflow: str | None = None
    count: int = 1

    @property
    def plaintext(self) -> bytes:
        """JSON with spaces after it, so that every push has the same size."""
        return json.dumps(vars(self)).encode().ljust(_PLAINTEXT_BYTES)


def everything(state: State, *, is_paused: bool) -> Mark:
    return Mark(Told.everything(state, is_paused=is_paused), state.seq, None, _watch_need(state))


def news_of(state: State, mark: Mark, *, is_paused: bool) -> tuple[list[News], Mark]:
    """Returns what is true now and came after `mark`, and the mark for when that has been told."""
    requests = [request for request in state.waiting if request.seq > mark.request_seq]
    pause, told = mark.told.pause(is_paused)
    ending, told = told.ending(state)
    if state.halt is not None and state.halt.reason == CUT_OFF_BY["shutdown"]:
        ending = None  # The user stopped the service, and needs no push about that.
    news = [News("waiting", state.id, request.id) for request in requests]
    need = _watch_need(state)
    reasons = (pause, ending, None if need == mark.watch_need else need)
    news += [News(reason, state.id) for reason in reasons if reason is not None]
    request_seq = max((request.seq for request in requests), default=mark.request_seq)
    return news, Mark(told, request_seq, watch_need=need)


def news_of_placed(
    session: Session, requests: Sequence[str], mark: Mark
) -> tuple[list[News], Mark]:
    """As `news_of`, for a session on the cluster. `requests` has the ids of those that wait."""
    news = [News("waiting", session.id, id) for id in requests if id not in mark.placed_requests]
    is_paused = session.health == "disk_full"
    pause, told = mark.told.pause(is_paused)
    ending, finished = change_between(None, session), session.finished_seq or 0
    if session.status == "idle":
        # Unlike a halt, a finish is still the same one after a check or a restart.
        now = replace(told, turns_completed=finished, halt=None)
        ending = ending if finished > told.turns_completed else None
    elif session.status in (*BUSY, "waiting"):
        now, ending = replace(told, halt=None), None
    else:
        now = Told(finished, (session.status, str(finished)), is_paused)
        now = told if session.resumes_on_reset else now
        ending = None if now == told else ending
    news += [News(reason, session.id) for reason in (pause, ending) if reason is not None]
    return news, Mark(now, placed_requests=tuple(requests))


def _watch_need(state: State) -> Reason | None:
    """A pause is left out, as the user has stopped the service or restarted the machine."""
    return state.watch.need if state.watch and state.watch.status != "paused" else None


def merged(host: str, news: Sequence[News]) -> Push:
    kinds: list[Kind] = [_KINDS.get(each.reason, "failed") for each in news]
    kind = min(kinds, key=_MOST_URGENT_FIRST.index)
    if len({(each.session, each.workflow) for each in news}) > 1:
        return Push(kind=kind, host=host, count=len(news))
    first = news[kinds.index(kind)]
    return Push(
        kind=kind,
        host=host,
        session=first.session,
        approval=first.approval,
        workflow=first.workflow,
        count=len(news),
    )
