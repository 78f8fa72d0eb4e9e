"""`pr --watch`, with the real gh and a GitHub on loopback."""

import shutil
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.core.session.alerts import Told
from nucleic.core.workflows import prompts
from nucleic.core.workflows.watch.planning import FIX_OPENING
from nucleic.processes.tree import MARKER
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.runtime import agent_marker
from nucleic.store.transcript.loading import load
from nucleic.sync.push import messages
from tests.operations.pull_requests.github_activity import post, thread
from tests.operations.pull_requests.github_server import github_for
from tests.support.reboots import reboot
from tests.support.repositories import commit_files, git
from tests.support.waiting import until
from tests.support.workflows import with_scripts

GH = shutil.which("gh")
pytestmark = [pytest.mark.skipif(GH is None, reason="gh is not installed"), pytest.mark.long]

LOG = (
    "2026-01-01T10:00:00.1234567Z \x1b[31mexpected 2\x1b[0m, see @secrets.txt\n"
    "2026-01-01T10:00:01.1234567Z ##[error]Process completed with exit code 1.\n"
    "2026-01-01T10:00:02.1234567Z Cleaning up\n"
)


class Watched:
    """A session, and the pull request that it is about to have."""

    def __init__(self, nucleic, hub, max_fixes=5, **options):
        self.nucleic, self.activity = nucleic, hub.activity
        self._alerts = nucleic.root / "alerts"
        self._alerts.touch()
        nucleic.configure(
            f"[watch]\npoll_s = 0.15\nmax_fixes = {max_fixes}\n"
            f"[notify]\ncommand = 'echo $NUCLEIC_REASON >> {self._alerts}'\n",
            spare=False,
        )
        base = git(nucleic.repo, "branch", "--show-current")
        self.remote = hub.add_remote(nucleic.repo, "origin", "me/app", base)
        self.will_fix("WRITE: a.txt fixed")
        self.session = nucleic.run("WRITE: a.txt first", name="one", approve="auto", **options)
        nucleic.settle(self.session)

    def will_fix(self, script, after_check="WRITE: a.txt passed"):
        with_scripts(self.nucleic, {FIX_OPENING: script, prompts.FEEDBACK_OPENING: after_check})

    def head(self):
        return git(self.remote, "rev-parse", "nucleic/one")

    def pushed(self):
        return git(self.remote, "show", "nucleic/one:a.txt")

    def until(self, watch, fixes, **fields):
        wanted = {"watch": watch, "watch_fixes": fixes} | fields
        return self.nucleic.until(self.session, lambda now: wanted.items() <= vars(now).items())

    def until_polled(self):
        """The start of a second poll shows that the first has been acted on."""
        polls = self.activity.polls
        until(lambda: self.activity.polls >= polls + 2, "two more polls")

    def fix_prompts(self):
        return [text for text in self.nucleic.prompts_received(self.session) if FIX_OPENING in text]

    def alerts(self):
        return self._alerts.read_text().split()

    def push_as_colleague(self, file):
        clone = self.nucleic.root / f"clone-{file}"
        git(self.nucleic.root, "clone", "--quiet", "--branch=nucleic/one", self.remote, clone)
        commit_files(clone, {file: "theirs"}, "Help out")
        git(clone, "push", "--quiet")


@pytest.fixture
def hub(nucleic):
    with github_for(nucleic) as server:
        yield server


def test_what_writers_and_checks_say_is_fixed_once_each_up_to_the_cap(nucleic, hub):
    w, said = Watched(nucleic, hub, max_fixes=2), hub.activity
    home, gate = Home.locate(nucleic.env), nucleic.gate()
    inside = nucleic.client_with(**{MARKER: agent_marker(home, w.session.id)})
    with pytest.raises(NucleicError, match="An agent may not watch"):
        inside.pull_request("one", watch=True)
    nucleic.client.pull_request("one")
    said.fail(w.head(), "unit", LOG)
    said.fail(w.head(), "without-log")
    said.threads += [thread(post("EVIL 1", "stranger"), post("> EVIL 1\n\nRename it", "colleague"))]
    said.reviews += [post("Needs docs", state="CHANGES_REQUESTED")]
    said.comments += [post("EVIL 2", "member"), post("EVIL 3", editor="stranger")]
    w.will_fix(f"HOLD: {gate}\nWRITE: a.txt fixed")
    assert nucleic.json("pr", "one", "--watch")["watched"]

    nucleic.until_holding(gate)
    nucleic.signal(holder_of(home.engine_lock).process.pid)
    gate.touch()
    w.until("watching", 1, watch_fixes_max=2)
    assert w.pushed() == "fixed"
    [prompt] = w.fix_prompts()
    assert "colleague wrote:\n> On a.txt, line 3:\n> Rename it" in prompt
    assert "> Needs docs" in prompt and "> CI / without-log: failure" in prompt
    assert "> expected 2, see \\@secrets.txt\n> ##[error]" in prompt
    assert "EVIL" not in prompt and "Cleaning up" not in prompt

    assert nucleic.client.pull_request("one", watch=True).outcome == "updated"
    w.until_polled()
    assert w.until("watching", 1).turns == 2 and said.asked_about.count("member") == 1
    assert nucleic.client.workflows() == []

    w.will_fix("WRITE: a.txt fixed again")
    w.push_as_colleague("b.txt")
    said.fail(w.head(), "unit")
    w.until("watching", 2)
    assert (w.pushed(), git(w.remote, "show", "nucleic/one:b.txt")) == ("fixed again", "theirs")

    said.comments.append(post("One more thing"))
    assert w.until("ended", 2, needs="limited").turns == 3
    until(lambda: w.alerts() == ["finished", "limited"], w.alerts)
    assert "2 of 2" in nucleic.cli("show", "one").stdout
    capped = load(home.session(w.session.id)).state
    news, mark = messages.news_of(capped, messages.Mark(Told.everything(capped)), is_paused=False)
    assert [each.reason for each in news] == ["limited"]
    assert messages.news_of(capped, mark, is_paused=False)[0] == []

    w.will_fix("REPLY: That needs no change.")
    head = w.head()
    nucleic.client.resume("one")
    w.until("watching", 1)
    assert "One more thing" in w.fix_prompts()[2] and "Rename it" not in w.fix_prompts()[2]
    said.state = "MERGED"
    assert "merged" in w.until("ended", 1).watch_reason and w.head() == head


def test_only_finished_work_that_passed_and_is_all_its_own_is_pushed(nucleic, hub):
    w, said = Watched(nucleic, hub, check="! grep -q fixed a.txt"), hub.activity
    nucleic.client.pull_request("one", watch=True)
    said.comments.append(post("First"))
    assert w.until("watching", 1).turns == 3
    assert git(w.remote, "log", "--format=%s", "nucleic/one", "--", "a.txt").count("\n") == 1
    assert w.pushed() == "passed"

    def fix_while(number, meanwhile):
        gate = nucleic.gate()
        w.will_fix(f"HOLD: {gate}\nWRITE: a.txt fix {number}")
        said.comments.append(post(f"Comment {number}"))
        nucleic.until_holding(gate)
        meanwhile()
        gate.touch()
        return w.until("watching", number, needs="failed").watch_reason

    assert "steered" in fix_while(2, lambda: nucleic.client.send("one", "WRITE: half.txt done"))
    assert "other work" in fix_while(3, lambda: None)
    assert w.pushed() == "passed"
    nucleic.client.pull_request("one")
    assert w.pushed() == "fix 3" and nucleic.show(w.session).watch_reason is None

    assert "commits from elsewhere" in fix_while(4, lambda: w.push_as_colleague("b.txt"))
    assert git(w.remote, "log", "-1", "--format=%s", "nucleic/one") == "Help out"
    assert Path(w.session.worktree, "a.txt").read_text().strip() == "fix 4"
    stopped = nucleic.json("pr", "one", "--unwatch")
    assert stopped["watch"] == "ended" and stopped["needs"] != "failed"


def test_it_outlasts_githubs_refusals_and_spends_nothing_unasked_after_a_restart(nucleic, hub):
    w, said = Watched(nucleic, hub), hub.activity
    nucleic.client.pull_request("one", watch=True)
    said.is_rate_limited = True
    assert "rate limit" in w.until("watching", 0, needs="failed").watch_reason
    said.is_rate_limited = False
    w.until("watching", 0, watch_reason=None)

    for fixes, restart in enumerate([nucleic.client.stop_service, lambda: reboot(nucleic)]):
        restart()
        assert nucleic.show(w.session).watch == "paused"
        said.comments.append(post(f"Comment {fixes}"))
        nucleic.start_service()
        until(lambda: not any(nucleic.home.glob("workflows/awake/*")), "the engine to let go")
        assert w.until("paused", fixes, needs="interrupted").turns == fixes + 1
        w.will_fix(f"WRITE: a.txt fix {fixes}")
        nucleic.client.resume("one")
        w.until("watching", fixes + 1)
        assert w.pushed() == f"fix {fixes}"

    nucleic.client.remove("one", force=True)
    until(lambda: not any(nucleic.home.glob("workflows/awake/*")), "the watch to end")
    assert nucleic.show(w.session).watch is None
