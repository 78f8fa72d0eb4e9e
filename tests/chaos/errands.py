"""What goes on beside the users all through a storm: forks, workflows, searches and a feed."""

import itertools
import json
import random
import threading
import time

from nucleic.api import NucleicError
from tests.chaos import checker
from tests.chaos.threads import Threads
from tests.chaos.users import CATCH_UP_S, keyword_of
from tests.support.repositories import commit_files, git
from tests.support.sandboxes import shared_folder
from tests.support.workflows import APPROVE, subjects, toml_of

# Each errand is done once, and then again after a pause of this many faults.
FAULTS_PER_FORK = 50
FAULTS_PER_WORKFLOW = 100
FAULTS_PER_LOOKUP = 8
TASKS = {
    "first": {"after": [], "sandbox": True},
    "second": {"after": ["first"], "review": "reviewer"},
    "third": {"after": []},
}
# A continuation only quotes its prompt, so these agents have one script for any prompt.
SCRIPTS = {"tasker": "RUN: sh task.sh", "reviewer": APPROVE}
FILES = {
    "task.sh": 'echo "done" > "${PWD##*/}.txt"\n',
    "check.sh": "ls ./flow*.txt\n",
}


def set_up(nucleic):
    """Returns the tables of config.toml that the workflows need."""
    commit_files(nucleic.repo, FILES)
    tables = []
    for agent, script in SCRIPTS.items():
        (file := shared_folder(nucleic) / f"{agent}.json").write_text(json.dumps({"": script}))
        tables += [f"[agents.{agent}]", 'protocol = "claude"', 'command = ["claude"]']
        tables += [f'env = {{NUCLEIC_FAKE_SCRIPTS = "{file}"}}']
    return "\n".join(tables)


class Errands:
    def __init__(self, nucleic, seed, users, fronts, pace):
        self.forks, self.workflows, self.lookups, self.feed = [], [], [], {}
        self.threads = Threads()
        self._nucleic, self._client = nucleic, nucleic.client
        self._users, self._fronts, self._pace = users, fronts, pace
        self._dice = random.Random(f"{seed} errands")
        self._is_quiet, self._is_over = threading.Event(), threading.Event()
        self._repeating = []

    def begin(self):
        self.threads.spawn(self._watch)
        self._repeating = [
            self.threads.spawn(lambda: self._repeat(self._fork, FAULTS_PER_FORK)),
            self.threads.spawn(lambda: self._repeat(self._run_workflow, FAULTS_PER_WORKFLOW)),
            self.threads.spawn(lambda: self._repeat(self._look_up, FAULTS_PER_LOOKUP)),
        ]

    def finish(self):
        self._is_quiet.set()
        for thread in self._repeating:
            thread.join()

    def leave(self):
        self._is_quiet.set()
        self._is_over.set()
        self.threads.join()

    def look_for_every_user(self):
        for user in self._users:
            for token in (user.prompts[0], user.prompts[-1]):
                self._note("search", user, lambda t=token: _found_by(self._client, t))

    def _repeat(self, errand, faults_between):
        for number in itertools.count(1):
            errand(number)
            if not self._pace.wait(faults_between, self._is_quiet):
                return

    def _some_user(self):
        return self._dice.choice([user for user in self._users if user.prompts])

    def _fork(self, number):
        """The fork is used and struck like any session, then handed over, and then removed."""
        parent = self._some_user() if self.forks else self._users[0]  # That one has had a turn.
        self.forks.append(fork := parent.forked(f"fork-{number}"))
        fork.begin()
        fork.keep_prompting()
        self._pace.wait(FAULTS_PER_FORK, self._is_quiet)
        fork.retire()

    def _run_workflow(self, number):
        front, name = self._fronts[self._dice.choice(["client", "page"])], f"flow{number}"
        tasks = {task: {"prompt": task.title()} | keys for task, keys in TASKS.items()}
        text = toml_of(tasks, name=name, agent="tasker", check="sh check.sh")
        flow = front.start_workflow(text, repo=str(self._nucleic.repo))
        flow = self._client.wait_for_workflow(flow.id, timeout_s=3 * CATCH_UP_S)
        repo, ids = self._nucleic.repo, [each for task in flow.tasks for each in task.sessions]
        changed = git(repo, "diff", "--name-only", flow.base_commit, flow.branch).split()
        self.workflows.append(
            {
                "name": name,
                "status": flow.status,
                "reasons": [task.reason for task in flow.tasks],
                "after": {task: keys["after"] for task, keys in TASKS.items()},
                "commits": [subject.lower() for subject in subjects(self._nucleic, flow)],
                "files": {path: git(repo, "show", f"{flow.branch}:{path}") for path in changed},
                "transcripts": [
                    checker.read_transcript(self._nucleic.home / "sessions" / each) for each in ids
                ],
            }
        )

    def _look_up(self, _number):
        """A client remembers names, so only a new one has to ask the index."""
        front = self._dice.choice([self._nucleic.client_with(), *self._fronts.values()])
        user = self._some_user()
        token = self._dice.choice([user.prompts[-1], self._dice.choice(user.prompts)])
        self._note("search", user, lambda: _found_by(front, token))
        self._note("name", user, lambda: [front.session(user.name).id])

    def _note(self, kind, user, find):
        lookup = {"kind": kind, "wanted": user.id, "began": time.time(), "found": [], "error": None}
        try:
            lookup["found"] = find()
        except NucleicError as error:
            lookup["error"] = error.code
        self.lookups.append(lookup | {"ended": time.time()})

    def _watch(self):
        """Keeps the list of sessions from one feed, as the page does."""
        with self._fronts["page"].watch() as watcher:
            while not self._is_over.is_set():
                if changes := watcher.poll(0.2):
                    kept = {id: now for id, now in self.feed.items() if id not in changes.gone}
                    self.feed = kept | {session.id: session.status for session in changes.sessions}


def _found_by(front, token):
    return [hit.session for hit in front.search(keyword_of(token)) if hit.kind == "prompt_queued"]
