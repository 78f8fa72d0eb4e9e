"""Waits until the agent has replied, without waiting for the checkpoint that follows the turn."""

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
        has_more_work = state.has_work or state.agent_active or state.reviving
        has_more_work = has_more_work or state.awaits_verdict
        return state.seq == session.seq and not has_more_work

    return watch(caller, [folder], lambda now: has_replied(now[0]), None)[0]
