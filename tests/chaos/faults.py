"""Strikes a harness's processes and transcripts. Only what hits a live target is counted."""

import contextlib
import fcntl
import json
import random
import signal
import threading
import time
from collections import Counter, defaultdict

from tests.chaos import census
from tests.support.waiting import PATIENCE_S, until

TARGETS = {"worker": 36, "agent": 44, "broker": 10, "supervisor": 10}
KINDS = {"kill": 9, "stop": 8, "stop_then_kill": 3}
PHASES = {"worktree": "start-up", "agent": "start-up", "interrupt": "turn", None: "idle"}
STOP_S_MAX = 1.5
RECOVERING_MAX = 3  # With more, the cores would do nothing but start Python.


class Striker:
    def __init__(self, nucleic, seed, siblings):
        self.faults = []
        self.overlaps = []  # Agents that were seen alive together in one worktree.
        self.spares_service = False
        self._nucleic, self._client = nucleic, nucleic.client
        self._dice = random.Random(f"{seed} faults")
        self._siblings = {session.id for session in siblings}
        self._protected = {pid for s in siblings for pid in (s.worker_pid, s.agent_pid)}
        self._timers = []

    def strike(self):
        """One blow at most, and now and then a second one at the recovery from it."""
        time.sleep(self._dice.uniform(0, 0.3))
        until(self._has_room, lambda: f"sessions to recover: {self._recovering()}")
        role, kind = self._pick(TARGETS), self._pick(KINDS)
        if role in ("broker", "supervisor") and self.spares_service:
            kind = "stop"
        by_phase = self._targets(role)
        if not by_phase:
            return
        # The phases that were hit least come first, or the brief ones would hardly be hit at all.
        hits = Counter(fault["phase"] for fault in self.faults if fault["target"] == role)
        phase = self._pick({phase: 1 / (1 + hits[phase]) for phase in sorted(by_phase)})
        member, session = self._dice.choice(by_phase[phase])
        if session is not None and role == "worker" and kind == "kill":
            self._kill_worker(member, session)
        else:
            self._hit(member, kind, phase, session)

    def ambush(self, name, old_worker=None):
        """Strikes a session in the first moments of its next worker."""

        def with_new_worker():
            named = (session for session in self._victims() if session.name == name)
            return next((s for s in named if s.worker_pid not in (None, old_worker)), None)

        session = until(with_new_worker, f"a new worker for {name}")
        time.sleep(self._dice.uniform(0, 0.1))
        phase = _phase(self._client.session(session.id, brief=True))
        everyone = self._look([session])
        its_own = [member for member in everyone if member.pid == session.worker_pid]
        its_own += census.agents_in(session.worktree, everyone)
        if its_own:
            self._hit(self._dice.choice(its_own), self._pick(KINDS), phase, session)

    def cease(self):
        """Returns once nothing is stopped any more."""
        for timer in self._timers:
            timer.join()

    def _pick(self, weights):
        return self._dice.choices([*weights], weights.values())[0]

    def _victims(self):
        sessions = (s for s in self._client.sessions() if s.id not in self._siblings)
        return sorted(sessions, key=lambda session: session.name)

    def _recovering(self):
        return [session for session in self._victims() if session.status == "starting"]

    def _has_room(self):
        if len(self._recovering()) < RECOVERING_MAX:
            return True
        time.sleep(0.1)
        return False

    def _look(self, sessions):
        everyone = [
            m for m in census.members(self._nucleic) if m.launched_pid not in self._protected
        ]
        for session in sessions:
            if len(agents := census.agents_in(session.worktree, everyone)) > 1:
                self.overlaps.append({"session": session.id, "pids": [a.pid for a in agents]})
        return everyone

    def _targets(self, role):
        sessions = self._victims()
        by_worker = {session.worker_pid: session for session in sessions}
        by_worktree = {session.worktree: session for session in sessions}
        by_phase = defaultdict(list)
        for member in self._look(sessions):
            session = by_worker.get(member.pid) or by_worktree.get(member.cwd)
            if member.role != role:
                continue
            if session is not None:
                by_phase[_phase(session)].append((member, session))
            elif role == "worker":  # The spare, or one on its way to a session.
                by_phase["unassigned"].append((member, None))
            elif role != "agent":  # An agent with no session is a login probe.
                by_phase["service"].append((member, None))
        return by_phase

    def _hit(self, member, kind, phase, session):
        process = member.identity
        if not process.is_alive() or (kind != "kill" and member.is_stopped):
            return
        if kind == "kill":
            process.signal(signal.SIGKILL)
            assert process.wait(PATIENCE_S)
        elif not self._stop(process, signal.SIGCONT if kind == "stop" else signal.SIGKILL):
            return
        self._note(kind, member.role, phase, session, member.launched_pid)

    def _stop(self, process, afterwards):
        process.signal(signal.SIGSTOP)
        timer = threading.Timer(self._dice.uniform(0.05, STOP_S_MAX), process.signal, [afterwards])
        is_hit = process.is_alive()
        timer.start()
        self._timers.append(timer)
        return is_hit

    def _kill_worker(self, member, session):
        tears, ambushes = self._dice.random() < 0.5, self._dice.random() < 0.3
        if tears:
            self._kill_and_tear(member, session)
        else:
            self._hit(member, "kill", _phase(session), session)
        if ambushes:
            self.ambush(session.name, member.pid)

    def _kill_and_tear(self, member, session):
        """Races the next worker for the lock. Holding it proves that there is no writer."""
        folder, process = self._nucleic.folder(session), member.identity
        row = {"session": session.id, "seq": session.seq + 1, "time": session.updated_at}
        line = json.dumps(row | {"kind": "message", "text": "torn"}, separators=(",", ":"))
        # The most tempting tail lacks nothing but its LF.
        tail = line[: self._dice.choice([len(line), self._dice.randrange(1, len(line))])]
        with (folder / "lock").open() as lock:
            if not process.is_alive():
                return
            process.signal(signal.SIGKILL)
            self._note("kill", "worker", _phase(session), session, member.pid)
            if _lock_after(process, lock):
                with (folder / "transcript.ndjson").open("a") as transcript:
                    transcript.write(tail)
                # Not left to `close`: a child that another thread forks shares the descriptor.
                fcntl.flock(lock, fcntl.LOCK_UN)
                self._note("tear", "transcript", "recovery", session, None)
        assert process.wait(PATIENCE_S)

    def _note(self, kind, target, phase, session, pid):
        fault = {"kind": kind, "target": target, "phase": phase, "pid": pid, "time": time.time()}
        self.faults.append(fault | {"session": session and session.id})


def _lock_after(dying, lock):
    while True:
        was_gone = not dying.is_alive()
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if was_gone:
            return False


def _phase(session):
    return PHASES.get(session.stage, session.stage)
