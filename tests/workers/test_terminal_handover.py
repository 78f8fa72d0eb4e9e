"""A session's logic while it is open in the agent's own interface."""

import pytest

from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Interrupt, Open, Resume, Send
from nucleic.core.transcript.events import ExternalRequested
from nucleic.workers.logic.terminal_handover import LOOK_S
from tests.support.sample_events import BOOT
from tests.support.simulation import Simulation

OPEN = Open(event=ExternalRequested(pid=77, start_time=0, boot_id=BOOT))


def lend(session):
    session.terminals.add(77)
    session.command(OPEN)
    assert (session.status, session.state.is_lent) == ("external", False)
    session.answer_owed()
    assert (session.state.is_lent, session.agent_lives) == (True, False)
    return session


def leave(session):
    session.terminals.clear()
    session.advance(LOOK_S * 1.5)
    session.answer_owed()


@pytest.fixture
def lent():
    session = Simulation().come_up()
    session.finish()
    return lend(session)


def test_it_stays_awake_and_comes_back_with_a_checkpoint_of_its_own(lent):
    lent.advance(1000)
    assert (lent.status, lent.controller.has_left) == ("external", False)
    leave(lent)
    assert (lent.status, lent.events("checkpoint")[-1].turn) == ("idle", 2)
    lent.command(Send(text="next"))
    assert (lent.come_up().launches, lent.prompts[-1]) == ([False, True], "next")


@pytest.mark.parametrize("command", [Send(text="x"), Interrupt(), Resume(), OPEN])
def test_it_takes_no_work_meanwhile(lent, command):
    with pytest.raises(NucleicError) as raised:
        lent.command(command)
    assert (raised.value.code, raised.value.exit_code) == ("session_external", 5)


def test_a_session_at_work_is_not_handed_over():
    with pytest.raises(NucleicError, match="is running"):
        Simulation().come_up().command(OPEN)


def test_a_new_worker_sweeps_nothing_and_starts_no_agent(lent):
    lent.start_worker()
    assert (lent._owed, lent.status) == ([], "external")
    leave(lent)
    assert (lent.status, lent.agent_lives) == ("idle", False)


@pytest.mark.parametrize(("queued", "status"), [(0, "idle"), (1, "interrupted")])
def test_the_visit_takes_over_a_cut_off_turn_but_frees_no_held_queue(queued, status):
    session = Simulation().come_up()
    for _ in range(queued):
        session.command(Send(text="held"))
    session.command(Interrupt())
    session.finish("interrupted")
    leave(lend(session))
    assert (session.status, session.prompts) == (status, ["first"])
