"""Stays with a session until its work ends, as `run` and `send --wait` do."""

from nucleic.cli import ctrl_c
from nucleic.cli.invocation import Invocation
from nucleic.cli.looking import note_finish_shown
from nucleic.cli.main import INTERRUPTED
from nucleic.cli.output.spinner import spinning
from nucleic.cli.views import labels, sessions
from nucleic.core.errors import Exit
from nucleic.core.session.info import Session


def see_through(call: Invocation, session: Session, before: Session | None = None) -> int:
    """`before` is the session as it stood before the prompt was sent, if it existed."""
    try:
        with ctrl_c.unmasked():
            return (_follow if call.can_ask else _wait_for_reply)(call, session, before)
    except KeyboardInterrupt:
        if call.as_json:
            raise  # It is reported as an error, with what the command has said of the session.
        say_detached(call, session)
        return INTERRUPTED


def say_detached(call: Invocation, session: Session) -> None:
    call.tell(f"Detached; nothing was stopped. Come back with: nucleic attach {session.name}")


def say_why_not_idle(call: Invocation, session: Session) -> None:
    if session.exit_code != Exit.DONE and not call.as_json:
        requests = call.client.approvals(session.id) if session.status == "waiting" else []
        call.err.line(sessions.why_not_idle(call.err, session, requests, call.for_host))
    elif session.rounds:
        call.tell(sessions.loop_outcome(session))
    elif labels.status(session) != session.status:  # It is idle, but that is not the whole truth.
        call.tell(f"{session.name} is {labels.status(session)}. See: nucleic show {session.name}")


def _follow(call: Invocation, session: Session, before: Session | None) -> int:
    from nucleic.cli.live.view import LiveView

    since = (before.seq or 0) if before else 0
    ended = LiveView(call, session, since=since, stays=False).run()
    if ended is None:
        raise KeyboardInterrupt
    note_finish_shown(call, ended)
    if ended.exit_code != Exit.DONE or not ended.rounds:  # The view has shown how its loop ended.
        say_why_not_idle(call, ended)
    if ended.exit_code == Exit.DONE:
        call.tell(sessions.footer(ended))
        call.tell(f"Follow up with: nucleic attach {ended.name}")
        if (ended.lines_added or ended.lines_removed) and not ended.landed:
            land = "" if ended.in_place else f", and land it with: nucleic merge {ended.name}"
            call.tell(f"Review it with: nucleic diff {ended.name}{land}")
        if call.host is None and ended.cluster:
            call.tell(f"Get its files as a branch with: nucleic fetch {ended.name}")
        elif call.host is None:
            call.tell(f'See its files with: cd "$(nucleic path {ended.name})"')
    return ended.exit_code


def _wait_for_reply(call: Invocation, session: Session, before: Session | None) -> int:
    def activity() -> str:
        return labels.activity(call.client.session(session.id, brief=True))

    with spinning(call.err, activity):
        ended = call.client.wait_for_reply(session.id)
    if not call.as_json and _took_a_turn(before, ended) and (reply := call.client.reply(ended.id)):
        call.out.line(call.out.paint(reply))
    shown_seq = ended.finished_seq
    if ended.busy:  # The next command in a script may need the checkpoint.
        with spinning(call.err, activity):
            (ended,) = call.client.wait(session.id)
    if call.as_json:
        call.out.json(call.client.session(ended.id).to_dict())
    if ended.finished_seq == shown_seq:  # Otherwise someone has sent it another prompt meanwhile.
        note_finish_shown(call, ended)
    say_why_not_idle(call, ended)
    return ended.exit_code


def _took_a_turn(before: Session | None, after: Session) -> bool:
    """If not, the latest reply is to an earlier prompt."""
    return before is None or after.turns != before.turns or before.status in ("running", "waiting")
