"""One chaos run, from the first session to the evidence that the checker is given."""

import contextlib
import json
from functools import partial

from tests.chaos import census, checker, errands
from tests.chaos.commands import Commands
from tests.chaos.faults import Striker
from tests.chaos.pace import Pace
from tests.chaos.page_link import PageLink
from tests.chaos.users import CATCH_UP_S, User
from tests.support.pages import small_page
from tests.support.remote import until_gateway
from tests.support.sandboxes import configure_sandbox
from tests.support.waiting import until

CONFIG = "[recovery]\nmax_restarts = 1000000\nbackoff_s = 0.001"
FAULTS_PER_PROMPT = 2.5
PROMPTS_PER_S_MIN = 1  # Only a command replaces a dead supervisor, so they cannot wait for faults.
FRONTS = ("client", "page", "commands", "client", "page")
# After this share of the faults the supervisor, the broker and the gateway are only stopped, never
# killed, so that they grow old enough for a leak to show.
SERVICE_KILLED_UNTIL = 0.75


class Run:
    def __init__(self, nucleic, seed, sessions, faults):
        self._nucleic, self._client = nucleic, nucleic.client
        self._seed, self._session_count, self._faults_wanted = seed, sessions, faults
        self._commands, self._pace = Commands(nucleic), Pace()
        self._users, self._holdings = [], []
        self._striker = self._errands = None

    def carry_out(self):
        nucleic = self._nucleic
        configure_sandbox(nucleic, f"{CONFIG}\n{small_page(nucleic)}{errands.set_up(nucleic)}")
        self._client.start_service()
        with contextlib.ExitStack() as stack:
            link = PageLink(nucleic, stack)
            fronts = {"client": self._client, "page": link.client, "commands": self._commands}
            self._make_users(fronts)
            stack.callback(self._leave)
            siblings = self._seat_siblings()
            # A worker that is still marking conflicts holds git's pipes, which would hide a leak.
            for sibling in siblings:
                nucleic.until_marked(sibling)
            young_workers = {s.sandbox: census.holdings(s.worker_pid) for s in siblings}
            lasting = {user.name for user in self._users}
            self._striker = striker = Striker(
                nucleic, self._seed, siblings, lasting, link, self._pace
            )
            self._errands = errands.Errands(nucleic, self._seed, self._users, fronts, self._pace)
            stack.callback(self._save_faults, striker)
            self._storm(striker)
            self._calm_down()
            strays = self._strays()
            self._weigh_workers(young_workers)
            self._weigh_service()
            after = self._last_turns()
            self._errands.look_for_every_user()
            feed = self._feed_once_current(after)
            self._let_followers_catch_up(after)
        evidence = self._evidence(striker, siblings, after) | {"feed": feed}
        self._client.stop_service()
        return evidence | self._left_over(strays)

    def _make_users(self, fronts):
        sibling_count = max(2, self._session_count // 5)
        self._users += [
            User(
                self._nucleic,
                fronts[FRONTS[number % len(FRONTS)]],
                f"{'sibling' if number < sibling_count else 'victim'}-{number}",
                ("claude", "codex")[number % 2],
                self._seed,
                is_sibling=number < sibling_count,
                is_sandboxed=number % 3 == 1,
                pause=self._pause,
            )
            for number in range(self._session_count)
        ]
        self._siblings, self._victims = self._users[:sibling_count], self._users[sibling_count:]

    def _pause(self, share, is_quiet):
        """A user waits while the others send about `share` prompts each."""
        prompts = share * self._session_count
        return self._pace.wait(prompts * FAULTS_PER_PROMPT, is_quiet, prompts / PROMPTS_PER_S_MIN)

    def _seat_siblings(self):
        for user in self._siblings:
            user.begin()
        return self._at_rest(self._siblings)

    def _storm(self, striker):
        """The victims arrive one by one during its first third, so start-up is struck too."""
        for user in self._siblings:
            user.keep_prompting()
        self._errands.begin()
        spacing = self._faults_wanted / 3 / max(1, len(self._victims))
        try:
            for number, user in enumerate(self._victims, 1):
                user.begin()
                user.keep_prompting()
                striker.ambush(partial(striker.named, user.name))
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
        self._errands.finish()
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
        errors = [f"{user.name}: {e}" for user in self._everyone() for e in user.threads.errors]
        for part in filter(None, (self._striker, self._errands)):
            errors += part.threads.errors
        assert not errors, "\n".join(errors)

    def _leave(self):
        for user in self._everyone():
            user.fall_quiet()
        if self._errands:
            self._errands.leave()
        for user in self._everyone():
            user.leave()

    def _everyone(self):
        return [*self._users, *(self._errands.forks if self._errands else ())]

    def _let_followers_catch_up(self, sessions):
        for user, session in zip(self._users, sessions, strict=True):
            self._nucleic.until_marked(session)
            user.catch_up()

    def _feed_once_current(self, sessions):
        now = {session.id: session.status for session in sessions}
        return _once_clean(lambda: self._errands.feed, is_clean=lambda feed: feed == now)

    def _save_faults(self, striker):
        lines = (json.dumps(fault) + "\n" for fault in striker.faults)
        (self._nucleic.root / "faults.ndjson").write_text("".join(lines))

    # Leaks.

    def _strays(self):
        return _once_clean(
            lambda: census.strays(self._nucleic) + census.unowned_worktrees(self._nucleic),
            is_clean=lambda found: not found,
        )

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
        old = [census.holdings(pid) for pid in self._service_pids().values()]
        self._client.restart_service()
        for (name, pid), held in zip(self._service_pids().items(), old, strict=True):
            self._weigh(name, lambda pid=pid, old=held: {"old": old, "young": census.holdings(pid)})

    def _service_pids(self):
        now = self._client.service_status()
        pids = {"the supervisor": now.supervisor_pid, "the broker": now.broker_pid}
        return pids | {"the gateway": until_gateway(self._nucleic).pid}

    def _weigh(self, name, measure):
        weights = _once_clean(measure, is_clean=lambda found: not checker.growth(found))
        self._holdings.append({"process": name, **weights})

    def _evidence(self, striker, siblings, after):
        self._raise_errors()
        nucleic, before = self._nucleic, {session.id: _pids(session) for session in siblings}
        acts = checker.read_journals(nucleic.root / "journal")
        after = [*after, *(self._client.session(fork.id) for fork in self._errands.forks)]
        sessions = [
            {
                "id": session.id,
                "name": user.name,
                "is_sibling": user.is_sibling,
                "pids_before": before.get(session.id),
                "pids_after": _pids(session),
                "restarts": session.restarts,
                "parent": user.parent,
                "first_files": user.first_files,
                "acknowledged": user.prompts,
                "unsure": user.unsure,
                "hand_offs": user.hand_offs,
                "answers": user.answers,
                "followed": user.followed,
                "transcript": checker.read_transcript(nucleic.folder(session)),
                "acts": [act for act in acts if act["cwd"] == session.worktree],
            }
            for user, session in zip(self._everyone(), after, strict=True)
        ]
        return {
            "sessions": sessions,
            "faults": striker.faults,
            "workflows": self._errands.workflows,
            "lookups": self._errands.lookups,
            "commands": self._commands.counts,
            "overlaps": striker.overlaps,
            "holdings": self._holdings,
        }

    def _left_over(self, strays):
        nucleic = self._nucleic
        left = _once_clean(lambda: census.members(nucleic), is_clean=lambda found: not found)
        return {
            "strays": strays + [f"{m.role} {m.pid} after the service stopped" for m in left],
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
