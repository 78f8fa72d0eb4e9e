"""The promises hold for any order of commands, agent output, full disks and crashes."""

import contextlib
import itertools
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from nucleic.core.errors import NucleicError
from nucleic.core.risk import RISKS
from nucleic.core.session.commands import Configure, Decide, Interrupt, Resume, Send
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.state import State
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Decision
from tests.support.simulation import Crash, Simulation

agent_is_ready = precondition(lambda self: self.sim.state.agent_ready and self.sim.agent_lives)
in_a_turn = precondition(lambda self: self.sim.state.turn and self.sim.agent_lives)


class SessionMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.sim = Simulation("prompt-0", config={"recovery": {"max_restarts": 3}}).come_up()
        self.sim.may_park = True
        self.numbers = itertools.count(1)
        self.commands = []
        self.acknowledged = set()

    @contextlib.contextmanager
    def worker(self):
        try:
            yield
        except Crash:
            self.restart()

    def restart(self):
        self.sim.journal.reopen()
        self.sim.start_worker()

    def submit(self, command, command_id=None):
        command_id = command_id or f"id-{next(self.numbers)}"
        self.commands.append((command, command_id))
        if self.sim.controller.has_left:
            self.restart()
        with self.worker(), contextlib.suppress(NucleicError):
            if self.sim.command(command, command_id) and isinstance(command, Send | Decide):
                self.acknowledged.add(command_id)

    @rule(delivery=st.sampled_from(["queue", "steer", "interrupt"]))
    def send(self, delivery):
        self.submit(Send(text=f"prompt-{next(self.numbers)}", delivery=delivery))

    @rule(
        command=st.sampled_from(
            [Interrupt(), Resume(), Configure(approve="edits"), Configure(model="m")]
        )
    )
    def other_command(self, command):
        self.submit(command)

    @precondition(lambda self: self.sim.state.approvals)
    @rule(allow=st.booleans(), back=st.integers(0, 1))
    def decide(self, allow, back):
        approval = f"s1-{self.sim.state.approvals - back}"
        self.submit(Decide(approval=approval, decision=Decision(allow=allow)))

    @precondition(lambda self: self.commands)
    @rule(data=st.data())
    def retry(self, data):
        self.submit(*data.draw(st.sampled_from(self.commands)))

    @agent_is_ready
    @rule(subagent=st.sampled_from([None, "helper"]), risk=st.sampled_from(RISKS[:3]))
    def agent_asks(self, subagent, risk):
        with self.worker():
            self.sim.say(ask=f"{risk}-{next(self.numbers)}", subagent=subagent)

    @agent_is_ready
    @rule(
        message=st.sampled_from(
            [
                {"kind": "text_delta", "text": "word"},
                {"kind": "turn_started"},
                {"kind": "background_changed", "tasks": 1},
                {"kind": "background_changed", "tasks": 0},
            ]
        )
    )
    def agent_says(self, message):
        with self.worker():
            self.sim.say(**message)

    @in_a_turn
    @rule(outcome=st.sampled_from(["completed", "completed", "interrupted", "failed", "limited"]))
    def agent_finishes(self, outcome):
        with self.worker():
            self.sim.finish(outcome)

    @precondition(lambda self: self.sim.agent_lives)
    @rule()
    def agent_dies(self):
        with self.worker():
            self.sim.agent_dies()

    @rule(
        seconds=st.sampled_from([0, 1, 1, 20, 40]),
        slot_is_free=st.sampled_from([True, True, False]),
    )
    def time_passes(self, seconds, slot_is_free):
        self.sim.slot_is_free = slot_is_free
        with self.worker():
            if self.sim.controller.has_left and self.sim.state.is_parked and slot_is_free:
                self.restart()  # As the supervisor does.
            self.sim.advance(seconds)
            self.sim.come_up()

    @rule(steps=st.integers(0, 6))
    def worker_will_crash(self, steps):
        self.sim.steps_to_crash = steps

    @rule(room=st.none() | st.integers(0, 3))
    def disk_has(self, room):
        self.sim.journal.room = room

    @rule()
    def power_is_cut(self):
        journal, sim = self.sim.journal, self.sim
        del journal.rows[journal.synced :]
        sim.boot, sim.agent_lives, journal.room = f"boot-{next(self.numbers)}", False, None
        handed_over = len(sim.written)
        self.restart()
        sim.come_up()
        assert len(sim.written) == handed_over, "it spends money unasked after a reboot"

    @invariant()
    def acknowledged_commands_are_on_disk_once(self):
        durable = self.sim.journal.rows[: self.sim.journal.synced]
        stored = Counter(getattr(row.event, "command_id", None) for row in durable)
        assert all(stored[command_id] == 1 for command_id in self.acknowledged)

    @invariant()
    def no_prompt_is_handed_over_twice(self):
        users = [text.split("\n")[-1] for text in self.sim.prompts]
        assert set(Counter(t for t in users if t.startswith("prompt-")).values()) <= {1}

    @invariant()
    def an_allow_is_on_disk_before_it_is_handed_over_and_goes_once(self):
        durable = [row.event for row in self.sim.journal.rows[: self.sim.journal.synced]]
        calls = {ev.id: ev.summary for ev in durable if isinstance(ev, e.ApprovalRequested)}
        resolved = [ev for ev in durable if isinstance(ev, e.ApprovalResolved)]
        allowed = Counter(calls[ev.id] for ev in resolved if ev.decision == "allow")
        assert len({ev.id for ev in resolved}) == len(resolved)
        assert Counter(m["decide"] for m in self.sim.written if m.get("allow")) <= allowed

    @invariant()
    def the_transcript_is_the_truth(self):
        rows = self.sim.journal.rows
        assert [row.seq for row in rows] == list(range(1, len(rows) + 1))
        assert fold(begin(rows[0]), rows) == self.sim.state
        assert fold(self.sim.state, rows) == self.sim.state
        doubled = [row for row in rows for _ in range(2)]
        assert fold(begin(rows[0]), doubled) == self.sim.state

    def teardown(self):
        """With the faults over, `resume` is enough for every prompt to get an outcome."""
        sim = self.sim
        sim.steps_to_crash, sim.journal.room, sim.slot_is_free = None, None, True
        for _ in range(2 * len(sim.journal.rows) + 10):
            if _is_done(sim.state) and not sim.controller.is_paused:
                break
            self.submit(Resume())
            sim.advance(11)
            sim.come_up()
            for request in sim.state.pending:
                self.submit(Decide(approval=request.id, decision=Decision(allow=False)))
            if sim.agent_lives:
                sim.say(kind="background_changed", tasks=0)
                sim.finish()
        assert sim.status == "idle"
        queued = [row.seq for row in sim.journal.rows if row.kind == "prompt_queued"]
        assert sorted(seq for turn in sim.events("turn_finished") for seq in turn.prompts) == queued


def _is_done(state: State):
    return not (state.agent_active or state.has_work or state.halt or state.reviving)


TestSessionMachine = SessionMachine.TestCase
TestSessionMachine.settings = settings(max_examples=60, stateful_step_count=40)
