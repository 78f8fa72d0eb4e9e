"""Waits for a reply, and not for the work that follows a turn."""

from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.waiting import watch
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load


def wait_for_reply(caller: Caller, folder: SessionFolder) -> Session:
    def has_replied(session: Session) -> bool:
        if not session.busy:
            return True
        if session.stage != "checkpoint" or session.resumes_on_reset:
            return False
        state = load(folder).state
        goes_on = state.has_work or state.agent_active or state.reviving
        return state.seq == session.seq and not goes_on

    return watch(caller, [folder], lambda now: has_replied(now[0]), None)[0]
