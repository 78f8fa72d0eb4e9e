"""Sessions, checks and reviewers with random outcomes, for the pure engine to work on.

The sessions are real transcripts in memory, so their part of the loop is the product's own fold.
A step is decided at one moment and performed at a later one, as on the engine's threads.
"""

import itertools
from collections import Counter
from dataclasses import replace

from nucleic.core.session import fold as session_fold
from nucleic.core.session.spending import Excess
from nucleic.core.session.status import describe
from nucleic.core.transcript import events as ev
from nucleic.core.transcript.records import stamp, timestamp
from nucleic.core.transcript.values import AgentSpec, Membership, Place
from nucleic.core.workflows import entries as e
from nucleic.core.workflows import fold, planning, status
from nucleic.core.workflows.attempt_steps import ending_of
from nucleic.core.workflows.state import Seen, Surroundings, sessions_to_watch
from nucleic.core.workflows.steps import Step

BRANCH = "workflow/w"
PLACE = Place(repo="/r", git_dir="/r/.git", worktree="/w", branch="b", base="b", base_commit="c")
AGENT = AgentSpec(name="a", protocol="claude", command=("a",))
MEMBERSHIP = Membership(workflow="w", name="w", judged="until_ended")


class World:
    def __init__(self, plan, max_running, dice):
        self.dice, self.max_running = dice, max_running
        self.boot, self.excess, self.is_kind, self.kills = "boot0", None, False, 0
        self._clock, self._trees = itertools.count(), itertools.count()
        started = e.Started(id="w", of_kind="file", plan=plan, boot_id=self.boot, branch=BRANCH)
        self.log = [self._timed(started)]
        self.state = fold.begin(self.log[0])
        self.sessions, self.tree_of, self.under_way = {}, {}, {}
        # What really happened, whatever the log says.
        self.landings = []
        self.passed = set()  # Each is a gate, the command or reviewer, and a tree.
        self.sent_back = Counter()

    # The engine.

    def around(self):
        watched = sessions_to_watch(self.state) & self.sessions.keys()
        seen = {id: Seen.of(describe(self.sessions[id]), self.sessions[id]) for id in watched}
        return Surroundings(seen, self.boot, self.max_running, self.excess)

    def advance(self):
        for _ in range(100):
            around = self.around()
            due = planning.next_steps(self.state, around, self.under_way)
            assert due == planning.next_steps(self.state, around, self.under_way)
            if not (decisions := [each for each in due if not isinstance(each, Step)]):
                break
            self.record(*decisions)
        else:
            raise AssertionError(f"the decisions never end: {decisions}")
        now = status.status_of(self.state, around)
        if not (due or self.under_way or self.state.rested) and now not in ("running", "waiting"):
            self.record(e.Rested(status=now))
            assert status.status_of(self.state, around) == now
        for step in due:
            assert step.key not in self.under_way
            if step.action in ("start", "start_review", "deliver", "land"):
                assert not self.state.is_paused(self.boot), "it goes on while it is paused"
            is_new = step.action == "start" and step.session_id not in self.sessions
            assert not (is_new and self.excess), "it starts a task over budget"
            self.under_way[step.key] = (step, self.state, around)

    def perform_one(self):
        step, state, around = self.under_way.pop(self.dice.choice(sorted(self.under_way)))
        attempt = state.attempts[step.session_id]
        task = state.tasks.get(attempt.planned.task)

        def end(outcome, **more):
            return ending_of(state, attempt, around.sessions.get(attempt.session), outcome, **more)

        entry = getattr(self, f"_{step.action}")(step, state, attempt, task, end)
        if self.kills and self.dice.random() < 0.15:
            self.kills -= 1  # The engine dies after the step's effect, and before its entry.
            self.under_way.clear()
        elif entry is not None:
            self.record(entry)

    def record(self, *entries):
        timed = [self._timed(each) for each in entries]
        self.log += timed
        self.state = fold.fold(self.state, timed)

    def described(self):
        return status.describe(self.state, self.around(), {}, 0)

    # The steps.

    def _start(self, step, state, attempt, task, end):
        if attempt.session not in self.sessions:
            if self._chance(0.05):
                return end("failed", reason="The agent is not logged in.")
            assert {*task.after} <= {name for name, _ in self.landings}
            self._create(attempt.session, MEMBERSHIP)
        return e.SessionCreated(session=attempt.session, created=attempt.session)

    def _read_work(self, step, state, attempt, task, end):
        tree, seq = self.tree_of[attempt.session], self.sessions[attempt.session].loop.work_seq
        size = {"files_changed": int(tree != "base"), "lines_added": len(tree)}
        work = e.Work(seq=seq, tree=tree, checkpoint_tree=tree, **size)
        return e.WorkRead(session=attempt.session, work=work)

    def _check(self, step, state, attempt, task, end):
        if self.tree_of[attempt.session] != attempt.work.tree:
            return e.WorkLapsed(session=attempt.session)
        return self._judged(attempt, "check", task.check)

    def _start_review(self, step, state, attempt, task, end):
        if attempt.review.reviewer not in self.sessions:
            if self.tree_of[attempt.session] != attempt.work.tree:
                return e.WorkLapsed(session=attempt.session)
            self._create(attempt.review.reviewer, Membership(workflow="w", is_reviewer=True))
        return e.SessionCreated(session=attempt.session, created=attempt.review.reviewer)

    def _read_review(self, step, state, attempt, task, end):
        if self.sessions[attempt.review.reviewer].turns_completed == 0 or self._chance(0.05):
            return end("failed", reason="There is no verdict.")
        return self._judged(attempt, "review", task.review)

    def _land(self, step, state, attempt, task, end):
        session, tree = self.sessions[attempt.session], self.tree_of[attempt.session]
        if tree != attempt.work.tree:
            return e.WorkLapsed(session=attempt.session)
        is_same = self.state.generation == state.generation and self.state.paused is None
        if not (is_same and session.awaits_verdict) or session.has_work or session.agent_active:
            return None
        if self._chance(0.2):
            objection = e.Objection(gate="landing", reason="It conflicts.", needs_target=True)
            return e.Judged(session=attempt.session, gate="landing", objection=objection)
        assert task.review is None or ("review", task.review, tree) in self.passed
        assert not (task.review and task.is_checked) or ("check", task.check, tree) in self.passed
        assert tree != "base"
        self.landings.append((task.name, attempt.session))
        self.note(attempt.session, ev.Landed(target=BRANCH, commit=tree, strategy="squash"))
        return end("landed", commit=tree)

    def _send_back(self, step, state, attempt, task, end):
        assert attempt.rounds - attempt.rounds_before < task.rounds
        if attempt.objection.needs_target:
            self.tree_of[attempt.session] = self._new_tree()
        return e.SentBack(
            session=attempt.session, prompt="Fix it.", tree=self.tree_of[attempt.session]
        )

    def _deliver(self, step, state, attempt, task, end):
        command_id, session = f"round/{attempt.rounds}", self.sessions[attempt.session]
        if session.stopped:
            return None
        if command_id not in session.commands:
            self.sent_back[attempt.session] += 1
            self.note(attempt.session, ev.PromptQueued(text="Fix it.", command_id=command_id))
        return e.Delivered(session=attempt.session)

    def _settle(self, step, state, attempt, task, end):
        ending = attempt.ending
        outcome = ending.outcome if ending and ending.outcome != "replaced" else "paused"
        self.note(
            attempt.session,
            ev.LoopEnded(outcome=outcome, work_seq=ending.work_seq if ending else 0),
        )

    def _reopen(self, step, state, attempt, task, end):
        session = self.sessions[attempt.session]
        if not session.loop.is_on:
            self.note(attempt.session, ev.LoopResumed(membership=MEMBERSHIP))
        self.note(attempt.session, ev.SessionResumed(), ev.AgentReady(native_id="n"))
        is_chosen = step.action == "choose"
        return e.Reopened(
            session=attempt.session,
            generation=state.generation,
            is_chosen=is_chosen,
        )

    _choose = _reopen

    def _kill(self, step, state, attempt, task, end):
        if attempt.session in self.sessions:
            self.note(attempt.session, ev.SessionStopped())
        return e.Halted(session=attempt.session, generation=state.generation)

    def _remove(self, step, state, attempt, task, end):
        if step.other in self.sessions:
            assert step.other != attempt.session or self.sessions[step.other].landings
            self.note(step.other, ev.SessionStopped(), ev.SessionArchived())
        return e.Removed(session=attempt.session, removed=step.other)

    # The agents.

    def able_to_work(self):
        """A session that a step holds starts no turn."""
        held = {key for key, (s, *_) in self.under_way.items() if s.action in ("check", "land")}
        return sorted(id for id, s in self.sessions.items() if s.has_work and id not in held)

    def take_turn(self):
        id = self.dice.choice(self.able_to_work())
        if self.sessions[id].continuation_due:
            self.note(id, ev.PromptQueued(text="Go on.", origin="recovery"))
        if not self._chance(0.15):
            self.tree_of[id] = self._new_tree()
        outcome = "failed" if self._chance(0.05) else "completed"
        turn = ev.TurnStarted(prompt=self.sessions[id].queue[0].seq)
        taken = ev.Checkpoint(turn=1, tree=self.tree_of[id], files_changed=1)
        self.note(id, turn, ev.TurnFinished(outcome=outcome), taken)

    # The user, and the machine.

    def disturb(self):
        own = sorted(id for id in self.state.attempts.keys() & self.sessions.keys())
        own = [id for id in own if not self.sessions[id].stopped]
        match self.dice.choice(["stop", "resume", "edit", "reboot", "budget", "session"]):
            case "stop":
                self.record(e.Paused(by="user"))
            case "resume":
                self.resume()
            case "edit":
                tasks = list(self.state.plan.tasks)
                at = self.dice.randrange(len(tasks))
                key = self.dice.choice(["prompt", "check", "review"])
                tasks[at] = tasks[at].model_copy(update={key: self._new_tree()})
                self.resume(self.state.plan.model_copy(update={"tasks": tuple(tasks)}))
            case "reboot":
                self.boot += "'"
                self.under_way.clear()
                for id in self.sessions:
                    self.note(id, ev.WorkerLeft(reason="reboot"))
            case "budget":
                self.excess = Excess(scope="shared", unit="usd", budget=1, spent=1)
            case "session" if own:
                self._meddle(self.dice.choice(own))

    def _meddle(self, id):
        match self.dice.choice(["send", "interrupt", "kill", "files"]):
            case "send":
                self.note(id, ev.PromptQueued(text="Also this."))
            case "interrupt":
                self.note(id, ev.InterruptRequested())
            case "kill":
                self.note(id, ev.SessionStopped())
            case "files":
                self.tree_of[id] = self._new_tree()

    def resume(self, plan=None):
        self.excess = None
        command_id = f"resume{len(self.log)}"
        self.record(
            e.Resumed(command_id=command_id, boot_id=self.boot, plan=plan or self.state.plan)
        )

    def note(self, id, *events):
        for event in events:
            state = self.sessions[id]
            self.sessions[id] = session_fold.fold(
                state, [stamp(id, state.seq + 1, self._now(), event)]
            )

    def _create(self, id, membership):
        started = ev.SessionStarted(
            name=id, agent=AGENT, place=PLACE, boot_id="b", workflow=membership
        )
        state = session_fold.begin(stamp(id, 1, self._now(), started))
        self.sessions[id], self.tree_of[id] = (
            replace(state, admin_dir="/a", agent_ready=True),
            "base",
        )
        self.note(id, ev.PromptQueued(text="Do it."))

    def _judged(self, attempt, gate, by):
        if self._chance(0.3):
            objection = e.Objection(gate=gate, reason="No.", feedback="No.")
            return e.Judged(session=attempt.session, gate=gate, objection=objection)
        self.passed.add((gate, by, attempt.work.tree))
        return e.Judged(session=attempt.session, gate=gate)

    def _chance(self, of_misfortune):
        return not self.is_kind and self.dice.random() < of_misfortune

    def _new_tree(self):
        return f"tree{next(self._trees)}"

    def _now(self):
        return timestamp(next(self._clock))

    def _timed(self, entry):
        return entry.model_copy(update={"time": self._now()})
