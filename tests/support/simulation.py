"""A session's real logic in a ports that a test controls: agent, clock, disk and crashes."""

import itertools
import json
from unittest import mock

from nucleic.adapters.base import Adapter, Asked, Launch, Received, ResumeRefused, Withdrawn
from nucleic.approvals.assessment import Assessment, Part, PathContext
from nucleic.approvals.network import judge_connection
from nucleic.approvals.policy import Policy, judge
from nucleic.core.destinations import Destination
from nucleic.core.risk import RISKS
from nucleic.core.session.fold import begin, fold
from nucleic.core.session.spending import Budget, Spent
from nucleic.core.session.status import status_of
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Capabilities
from nucleic.core.transcript.records import decode, stamp, stored_form, timestamp
from nucleic.store.config.user_config import Config
from nucleic.store.files import DiskFull
from nucleic.workers.logic.controller import SessionController
from nucleic.workers.logic.network_requests import Attempt
from nucleic.workers.logic.ports import Launched, Ports
from tests.support.sample_events import BOOT, started


class Crash(BaseException):
    """The worker is dead. Nothing in it may catch this."""


class Puppet(Adapter):
    """A backend whose wire format is the reports themselves."""

    capabilities = Capabilities(steering=True, resume=True)
    login_fix = install_fix = "nothing"

    def argv(self):
        return ["puppet"]

    def _start(self):
        pass

    def _prompt(self, text, nonce, parts):
        text = "\n\n".join([*(part.data.decode() for part in parts), text])
        self._write({"prompt": text, "nonce": nonce})

    _steer = _prompt

    def _decide(self, key, decision):
        self._write({"decide": key, "allow": decision.allow})

    def _interrupt(self):
        self._write({"interrupt": True})

    def _unreadable(self, head):
        pass

    def _translate(self, message):
        match message:
            case {"ask": key}:
                request = e.Request(
                    tool="Bash", summary=key, input={}, subagent=message.get("subagent")
                )
                self._report(Asked(key, request))
            case {"withdraw": key}:
                self._report(Withdrawn(key))
            case {"received": nonce}:
                self._report(Received(nonce))
            case {"refuse": reason}:
                self._report(ResumeRefused(reason))
            case {"throw": _}:
                raise RuntimeError("a bug in the adapter")
            case _:
                self._report(e.KINDS[message["kind"]].model_validate(message))


class MemoryJournal:
    def __init__(self, simulation, events):
        self._simulation = simulation
        self.rows = []
        self.room = None  # How many more rows fit, if the disk is filling up.
        self._add(events, None)
        self.synced = len(self.rows)
        self.reopen()

    def reopen(self):
        self.state = fold(begin(self.rows[0]), self.rows)

    def record(self, events, private=None):
        for stored, event in enumerate(events):
            self._simulation.step()
            if self.room == 0:
                raise DiskFull(stored)
            self.room = None if self.room is None else self.room - 1
            self._add([event], private)
            self.state = fold(self.state, self.rows[-1:])

    def sync(self):
        self._simulation.step()
        self.synced = len(self.rows)

    def event_at(self, seq):
        return self.rows[seq - 1].event

    def events_after(self, seq):
        return self.rows[seq:]

    def _add(self, events, private):
        for event in events:
            record = stamp("s1", len(self.rows) + 1, timestamp(self._simulation.time()), event)
            self.rows.append(decode(stored_form(record, private)[:-1]))


class Simulation:
    """Plays the host, the workspace, the slots and the clock."""

    def __init__(self, prompt="first", journal=None, config=None, **setup):
        self.now = 1000.0
        self.epoch = 1_800_000_000
        self.steps_to_crash = None
        self.boot = BOOT
        self.config = Config.model_validate(config or {})
        self.journal = journal or MemoryJournal(
            self, [started(**setup), e.PromptQueued(text=prompt)]
        )
        self.rules = []
        self.terminals = set()
        self.others_spent = {}  # By day.
        self.is_held = False
        self.is_marking_conflicts = False
        self.setup_slot = mock.Mock()
        self.slot_is_free = True
        self.holds_slot = False
        self.retry_after_s = 0.05
        self.may_park = False
        self.agent_lives = False
        self.launches = []  # Whether each one resumed.
        self.written = []
        self._ids = itertools.count(1)
        self.start_worker()

    # What a test does.

    def start_worker(self):
        self.steps_to_crash, self._owed, self.holds_slot = None, [], False
        ports = Ports(
            self.journal,
            self,
            self,
            self,
            self,
            self.setup_slot,
            lambda: self.is_held,
            self,
            lambda: self.config,
            self,
            lambda lent: lent.pid in self.terminals,
        )
        self.controller = SessionController(ports)
        pid = next(self._ids)
        self.controller.on_start(
            e.WorkerStarted(pid=pid, start_time=0, boot_id=self.boot, version="")
        )

    def answer_owed(self):
        """Lets the host and the workspace finish what they were asked."""
        while self._owed:
            self._owed.pop(0)()

    def answer_one(self):
        self._owed.pop(0)()

    def come_up(self):
        self.answer_owed()
        if self.agent_lives and not self.state.agent_ready:
            known = self.launches[-1] and self.state.native_id
            self.say(kind="agent_ready", native_id=known or f"conversation-{next(self._ids)}")
        return self

    def say(self, **message):
        self.controller.on_agent_output(json.dumps(message).encode() + b"\n")

    def finish(self, outcome="completed", **fields):
        self.say(kind="turn_finished", outcome=outcome, **fields)
        self.answer_owed()

    def command(self, command, command_id=None):
        return self.controller.on_command(command_id or f"command-{next(self._ids)}", command)

    def connect(self, requester, authority):
        """Returns a list that gets the answer. Nothing may pass before its row is on disk."""
        answers = []

        def answer(allow):
            unsynced = self.journal.rows[self.journal.synced :]
            assert not (allow and any(row.kind == "approval_resolved" for row in unsynced))
            answers.append(allow)

        self.controller.on_connection(Attempt(requester, Destination.parse(authority, 443), answer))
        return answers

    def agent_dies(self, code=-9):
        self.end(code)
        self.answer_owed()

    def advance(self, seconds):
        """Time passes, and the controller gets only the ticks that it asked for."""
        until = self.now + seconds
        while self.controller.wake_at <= until and not self.controller.has_left:
            assert self.controller.wake_at > self.now, "it would spin"
            self.now = self.controller.wake_at
            self.controller.on_tick()
        self.now = until

    @property
    def state(self):
        return self.journal.state

    @property
    def status(self):
        return status_of(self.state)

    @property
    def prompts(self):
        return [message["prompt"] for message in self.written if "prompt" in message]

    def events(self, kind):
        return [row.event for row in self.journal.events_after(0) if row.kind == kind]

    # The ports.

    def step(self):
        if self.steps_to_crash == 0:
            raise Crash
        if self.steps_to_crash is not None:
            self.steps_to_crash -= 1

    def launch(self, state, *, resume):
        self.step()
        assert not self.agent_lives, "two agents share a session"
        self.agent_lives = True
        self.launches.append(resume)
        return Launched(
            Puppet(Launch(("puppet",), "/", "new", model=state.wanted_model)),
            next(self._ids),
            "account",
        )

    def before_turn(self, state):
        pass

    def write(self, data):
        self.step()
        self.written += map(json.loads, data.splitlines())

    def end(self, code=0):
        def gone():
            self.agent_lives = False
            self.controller.on_agent_gone(code, "")

        if not any(owed.__name__ == "gone" for owed in self._owed):
            self._owed.append(gone)

    def resume_marking_conflicts(self, state):
        pass

    def missing(self, state):
        return None

    def start(self, job, state):
        done = {
            "create": e.WorktreeReady(admin_dir="/admin"),
            "set_up": e.SetupFinished(exit_code=0),
            "checkpoint": e.Checkpoint(turn=state.turns, commit="c"),
            "brief": e.BriefWritten(text="the brief"),
        }
        self._owed.append(lambda: self.controller.on_job_done([done[job]]))

    def judge(self, state, request):
        """A call's risk is its key, up to any dash."""
        if request.approval_kind == "network":
            return judge_connection(request, self.rules, PathContext("/", "/", "/"))
        risk = request.summary.partition("-")[0]
        part = Part("tool", risk if risk in RISKS else "unknown", request.summary, "")
        policy = Policy(state.approve, self.rules, state.planning)
        return judge(
            request.tool, Assessment("opaque", (part,)), PathContext("/", "/", "/"), policy
        )

    def version(self):
        return tuple(self.rules)

    def set_for(self, day):
        return Budget()

    def spent_by_others(self, day):
        return self.others_spent.get(day, Spent())

    def try_take(self, since, limit):
        self.holds_slot = self.holds_slot or self.slot_is_free
        return self.holds_slot

    def take(self, since):
        self.holds_slot = True

    def release(self):
        self.holds_slot = False

    def can_park(self):
        return self.may_park and not self.holds_slot

    def park(self):
        self.step()

    def monotonic(self):
        return self.now

    def time(self):
        return self.epoch + self.now
