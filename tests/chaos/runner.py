"""One chaos run, from the first session to the evidence that the checker is given."""

import contextlib
import json

from tests.chaos import census, checker
from tests.chaos.faults import Striker
from tests.chaos.users import User
from tests.support.sandboxes import configure_sandbox
from tests.support.waiting import until

CONFIG = "[recovery]\nmax_restarts = 1000000\nbackoff_s = 0.001"
PROMPTS_PER_S = 5
CATCH_UP_S = 90
# After this share of the faults the supervisor and the broker are only stopped, never killed, so
# that they grow old enough for a leak to show.
SERVICE_KILLED_UNTIL = 0.75


class Run:
    def __init__(self, nucleic, seed, sessions, faults):
        self._nucleic, self._client = nucleic, nucleic.client
        self._seed, self._faults_wanted = seed, faults
        sibling_count = max(2, sessions // 5)
        self._users = [
            User(
                nucleic,
                f"{'sibling' if number < sibling_count else 'victim'}-{number}",
                ("claude", "codex")[number % 2],
                seed,
                is_sibling=number < sibling_count,
                is_sandboxed=number % 3 == 1,
                pause_s=sessions / PROMPTS_PER_S,
            )
            for number in range(sessions)
        ]
        self._siblings, self._victims = self._users[:sibling_count], self._users[sibling_count:]
        self._holdings = []

    def carry_out(self):
        configure_sandbox(self._nucleic, CONFIG)
        self._client.start_service()
        with contextlib.ExitStack() as stack:
            stack.callback(self._leave)
            siblings = self._seat_siblings()
            # A worker that is still marking conflicts holds git's pipes, which would hide a leak.
            for sibling in siblings:
                self._nucleic.until_marked(sibling)
            young_workers = {s.sandbox: census.holdings(s.worker_pid) for s in siblings}
            striker = Striker(self._nucleic, self._seed, siblings)
            stack.callback(self._save_faults, striker)
            self._storm(striker)
            self._calm_down()
            strays = self._strays()
            self._weigh_workers(young_workers)
            self._weigh_service()
            after = self._last_turns()
            self._client.stop_service()
        return self._evidence(striker, siblings, after, strays)

    def _seat_siblings(self):
        for user in self._siblings:
            user.begin()
        return self._at_rest(self._siblings)

    def _storm(self, striker):
        """The victims arrive one by one during its first third, so start-up is struck too."""
        for user in self._siblings:
            user.keep_prompting()
        spacing = self._faults_wanted / 3 / max(1, len(self._victims))
        try:
            for number, user in enumerate(self._victims, 1):
                user.begin()
                user.keep_prompting()
                striker.ambush(user.name)
                self._strike_until(striker, number * spacing)
            self._strike_until(striker, self._faults_wanted * SERVICE_KILLED_UNTIL)
            striker.spares_service = True
            self._strike_until(striker, self._faults_wanted)
        finally:
            striker.cease()

    def _strike_until(self, striker, count):
        while len(striker.faults) < count:
            striker.strike()
            self._raise_errors()

    def _calm_down(self):
        """No `resume` and no new prompt: what was acknowledged has to run by itself."""
        for user in self._users:
            user.fall_quiet()
        self._at_rest(self._users)
        self._client.start_service()

    def _last_turns(self):
        for user in self._users:
            user.send_sure_prompt()
        return self._at_rest(self._users)

    def _at_rest(self, users):
        for user in users:
            user.wait_for_prompter()
        self._raise_errors()
        ids = [user.id for user in users]
        sessions = self._client.wait(*ids, through_approvals=True, timeout_s=CATCH_UP_S)
        assert [session for session in sessions if session.status != "idle"] == []
        return sessions

    def _raise_errors(self):
        errors = [f"{user.name}: {error}" for user in self._users for error in user.errors]
        assert not errors, "\n".join(errors)

    def _leave(self):
        for user in self._users:
            user.fall_quiet()
        for user in self._users:
            user.leave()

    def _save_faults(self, striker):
        lines = (json.dumps(fault) + "\n" for fault in striker.faults)
        (self._nucleic.root / "faults.ndjson").write_text("".join(lines))

    # Leaks.

    def _strays(self):
        return _once_clean(lambda: census.strays(self._nucleic), is_clean=lambda found: not found)

    def _weigh_workers(self, young_workers):
        for session in self._client.sessions():
            young = young_workers[session.sandbox]
            self._weigh(
                f"the worker of {session.name}",
                lambda pid=session.worker_pid, young=young: {
                    "old": census.holdings(pid),
                    "young": young,
                },
            )

    def _weigh_service(self):
        """Against new ones that serve the same sessions."""
        before = self._client.service_status()
        old = [census.holdings(pid) for pid in (before.supervisor_pid, before.broker_pid)]
        now = self._client.restart_service()
        pids = {"the supervisor": now.supervisor_pid, "the broker": now.broker_pid}
        for (name, pid), held in zip(pids.items(), old, strict=True):
            self._weigh(name, lambda pid=pid, old=held: {"old": old, "young": census.holdings(pid)})

    def _weigh(self, name, measure):
        weights = _once_clean(measure, is_clean=lambda found: not checker.growth(found))
        self._holdings.append({"process": name, **weights})

    def _evidence(self, striker, siblings, after, strays):
        self._raise_errors()
        nucleic, before = self._nucleic, {session.id: _pids(session) for session in siblings}
        acts = checker.read_journals(nucleic.root / "journal")
        sessions = [
            {
                "id": session.id,
                "name": user.name,
                "is_sibling": user.is_sibling,
                "pids_before": before.get(session.id),
                "pids_after": _pids(session),
                "restarts": session.restarts,
                "acknowledged": user.prompts,
                "answers": user.answers,
                "followed": user.followed,
                "transcript": checker.read_transcript(nucleic.folder(session)),
                "acts": [act for act in acts if act["cwd"] == session.worktree],
            }
            for user, session in zip(self._users, after, strict=True)
        ]
        left = _once_clean(lambda: census.members(nucleic), is_clean=lambda found: not found)
        strays += [f"{member.role} {member.pid} after the service stopped" for member in left]
        return {
            "sessions": sessions,
            "faults": striker.faults,
            "overlaps": striker.overlaps,
            "holdings": self._holdings,
            "strays": strays,
            "sockets": [str(path) for path in nucleic.runtime_base.glob("*/*") if path.is_socket()],
        }


def _pids(session):
    return [session.worker_pid, session.agent_pid]


def _once_clean(measure, is_clean):
    """What is only on its way out is waited for. What stays is left for the checker to judge."""
    latest = None

    def look():
        nonlocal latest
        latest = measure()
        return is_clean(latest)

    with contextlib.suppress(AssertionError):
        until(look, patience_s=15)
    return latest
