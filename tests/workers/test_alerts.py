"""Which changes call for a person."""

import pytest

from nucleic.core.session.alerts import Alert, AlertDetector
from nucleic.core.session.commands import Decide, Interrupt, Resume, Send
from nucleic.core.transcript.calls import Decision
from tests.support.simulation import Simulation


class Watched(Simulation):
    """Looks after each of the controller's steps, as a worker does."""

    def start_worker(self):
        self.alerts = getattr(self, "alerts", [])
        lookout = AlertDetector(self.state)
        super().start_worker()
        tick = self.controller.on_tick

        def tick_and_look():
            tick()
            if alert := lookout.look(self.state, is_paused=self.controller.is_paused):
                self.alerts.append(alert.reason)

        self.controller.on_tick = tick_and_look


def test_it_has_finished_only_when_the_queue_is_done():
    session = Watched().come_up()
    session.command(Send(text="second"))
    session.finish()
    assert session.alerts == []
    session.finish()
    assert session.alerts == ["finished"]


def test_it_has_finished_only_when_the_background_work_is_done():
    session = Watched().come_up()
    session.say(kind="background_changed", tasks=1)
    session.finish()
    assert session.alerts == []
    session.say(kind="background_changed", tasks=0)
    session.answer_owed()
    assert session.alerts == ["finished"]


def test_requests_that_wait_together_call_once():
    session = Watched().come_up()
    session.say(ask="execute")
    session.say(ask="network")
    for request in session.state.pending:
        session.command(Decide(approval=request.id, decision=Decision(allow=True)))
    assert session.alerts == ["waiting"]
    session.say(ask="destructive")
    assert session.alerts == ["waiting", "waiting"]


def test_a_request_that_the_policy_answers_calls_nobody():
    session = Watched().come_up()
    session.say(ask="read_only")
    assert (session.state.approvals, session.alerts) == (1, [])


@pytest.mark.parametrize("outcome", ["completed", "failed", "limited"])
def test_neither_a_new_agent_nor_a_new_worker_says_it_again(outcome):
    session = Watched().come_up()
    session.finish(outcome)
    session.agent_dies()
    session.start_worker()
    session.come_up()
    session.agent_dies()
    session.advance(1)
    session.come_up()
    assert session.alerts == [{"completed": "finished"}.get(outcome, outcome)]


def test_each_failure_calls():
    session = Watched().come_up()
    session.finish("failed")
    session.advance(1)
    session.command(Resume())
    session.finish("failed")
    assert session.alerts == ["failed", "failed"]


def test_an_interruption_calls_unless_the_user_made_it():
    session = Watched(config={"recovery": {"continue": False}}).come_up()
    session.command(Interrupt())
    session.finish("interrupted")
    assert (session.status, session.alerts) == ("interrupted", [])
    session.advance(1)
    session.command(Resume())
    session.agent_dies()
    assert session.alerts == ["interrupted"]


def test_a_limit_that_it_waits_out_calls_nobody():
    session = Watched(resume_on_limit=True).come_up()
    session.finish("limited")
    assert (session.status, session.alerts) == ("limited", [])


def test_a_full_disk_calls_once():
    session = Watched().come_up()
    session.journal.room = 0
    session.say(kind="message", text="one")
    session.advance(5)
    assert session.alerts == ["disk_full"]


@pytest.mark.parametrize(("was_typed", "label"), [(True, "from-the-prompt"), (False, "s1")])
def test_only_a_name_that_was_typed_is_sent(was_typed, label):
    state = Simulation(name="from-the-prompt", name_was_typed=was_typed).state
    assert Alert.about(state, "waiting").text == f"{label} needs you"
