"""Strikes a harness's processes, files and links. Only what hits a live target is counted."""

import contextlib
import fcntl
import json
import random
import signal
import time
from collections import Counter, defaultdict

from nucleic.store.home import Home
from nucleic.store.sessions import listing
from tests.chaos import census, index_faults
from tests.chaos.threads import Threads
from tests.support.waiting import PATIENCE_S, until

# What costs a new Python to replace is struck least, or the cores would do nothing else.
TARGETS = {
    "worker": 28,
    "agent": 32,
    "sandbox": 5,
    "broker": 4,
    "supervisor": 3,
    "gateway": 2,
    "engine": 4,  # It is there only while a workflow has something to do.
    "command server": 3,
    "page's link": 6,
    "sessions index": 6,
    "search index": 3,
}
KINDS = {"kill": 9, "stop": 8, "stop_then_kill": 3}
OF_THE_SERVICE = ("broker", "supervisor", "gateway")
INDEXES = {
    "sessions index": ("index.db", index_faults.kill_sessions_writer),
    "search index": ("search.db", index_faults.kill_search_writer),
}
PHASES = {"worktree": "start-up", "agent": "start-up", "interrupt": "turn", None: "idle"}
STOP_S_MAX = 1.5
STRIKES_PER_S_MAX = 10
RECOVERING_MAX = 5  # With more, the cores would do nothing but start agents.


class Striker:
    """`lasting` names the sessions that stay to the end. Forks and tasks come and go."""

    def __init__(self, nucleic, seed, siblings, lasting, page_link, pace):
        self.faults = pace.faults
        self.overlaps = []  # Agents that were seen alive together in one worktree.
        self.spares_service = False
        self.threads = Threads()
        self._nucleic, self._home = nucleic, Home.at(nucleic.home)
        self._lasting, self._page_link = lasting, page_link
        self._dice = random.Random(f"{seed} faults")
        self._siblings = {session.id for session in siblings}
        self._protected = {pid for s in siblings for pid in (s.worker_pid, s.agent_pid)}
        self._next_at = 0.0

    def strike(self):
        """One blow at most, and now and then a second one at the recovery from it."""
        time.sleep(max(0, self._next_at - time.monotonic()))
        self._next_at = time.monotonic() + self._dice.uniform(0, 2 / STRIKES_PER_S_MAX)
        target = self._pick(TARGETS)
        if target in INDEXES:
            self._strike_index(target)
        elif target != "page's link":
            self._strike_process(target)
        elif self._page_link.cut():
            self._note("cut", target, "service", None, None)

    def ambush(self, find, old_worker=None):
        """Strikes the session that `find` gives, in the first moments of its next worker."""

        def with_new_worker():
            session = find()
            return session if session and session.worker_pid not in (None, old_worker) else None

        session = until(with_new_worker, lambda: f"a new worker for {find()}")
        time.sleep(self._dice.uniform(0, 0.1))
        phase = _phase(self._read(session))
        everyone = self._look([session])
        its_own = [member for member in everyone if member.pid == session.worker_pid]
        its_own += census.agents_in(session.worktree, everyone)
        if its_own:
            self._hit(self._dice.choice(its_own), self._pick(KINDS), phase, session)

    def named(self, name):
        return next((session for session in self._victims() if session.name == name), None)

    def cease(self):
        """Returns once nothing is stopped any more."""
        self.threads.join()

    def _strike_process(self, role):
        kind = "stop" if role in OF_THE_SERVICE and self.spares_service else self._pick(KINDS)
        sessions = until(self._victims_if_few_recover, lambda: f"recovery: {self._victims()}")
        if not (by_phase := self._targets(role, sessions)):
            return
        # The phases that were hit least come first, or the brief ones would hardly be hit at all.
        hits = Counter(fault["phase"] for fault in self.faults if fault["target"] == role)
        phase = self._pick({phase: 1 / (1 + hits[phase]) for phase in sorted(by_phase)})
        member, session = self._dice.choice(by_phase[phase])
        if (role, kind) == ("worker", "kill") and session and session.name in self._lasting:
            self._kill_worker(member, session)
        else:
            self._hit(member, kind, phase, session)

    def _strike_index(self, target):
        name, kill_writer = INDEXES[target]

        def kill_its_writer():
            if kill_writer(self._nucleic):
                self._note("kill_writer", target, "service", None, None)

        kind = self._dice.choice(["kill_writer", *index_faults.DAMAGES])
        if kind == "kill_writer":
            self.threads.spawn(kill_its_writer)
        elif index_faults.DAMAGES[kind](self._nucleic.home / name, self._dice):
            self._note(kind, target, "service", None, None)

    def _pick(self, weights):
        return self._dice.choices([*weights], weights.values())[0]

    def _read(self, session):
        return listing.session(self._home, self._home.session(session.id))

    def _victims(self):
        """`Client.sessions` would also run git for each session whose files have changed."""
        sessions = (s for s in listing.current_sessions(self._home) if s.id not in self._siblings)
        return sorted(sessions, key=lambda session: session.name)

    def _victims_if_few_recover(self):
        victims = self._victims()
        if sum(session.status == "starting" for session in victims) < RECOVERING_MAX:
            return victims
        time.sleep(0.05)
        return None

    def _look(self, sessions):
        everyone = [
            m for m in census.members(self._nucleic) if m.launched_pid not in self._protected
        ]
        for session in sessions:
            if len(agents := census.agents_in(session.worktree, everyone)) > 1:
                self.overlaps.append({"session": session.id, "pids": [a.pid for a in agents]})
        return everyone

    def _targets(self, role, sessions):
        by_pid = {pid: s for s in sessions for pid in (s.worker_pid, s.agent_pid)}
        by_worktree = {session.worktree: session for session in sessions}
        by_phase = defaultdict(list)
        for member in (each for each in self._look(sessions) if each.role == role):
            by_folder = by_worktree.get(member.cwd) if role == "agent" else None
            if session := by_pid.get(member.pid, by_folder):
                by_phase[_phase(session)].append((member, session))
            elif role == "worker":  # The spare, or one on its way to a session.
                by_phase["unassigned"].append((member, None))
            elif role not in ("agent", "sandbox"):  # Such a sandbox is one of git's.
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
        is_hit, stop_s = process.is_alive(), self._dice.uniform(0.05, STOP_S_MAX)

        def end_the_stop():
            time.sleep(stop_s)
            process.signal(afterwards)

        self.threads.spawn(end_the_stop)
        return is_hit

    def _kill_worker(self, member, session):
        tears, ambushes = self._dice.random() < 0.5, self._dice.random() < 0.3
        if tears:
            self._kill_and_tear(member, session)
        else:
            self._hit(member, "kill", _phase(session), session)
        if ambushes:
            self.threads.spawn(lambda: self.ambush(lambda: self._read(session), member.pid))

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
        of_session = {"session": session and session.id, "sandboxed": session and session.sandbox}
        self.faults.append(fault | of_session)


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
