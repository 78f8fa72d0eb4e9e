"""One person at one session: they prompt, answer and follow, and note what they were told."""

import contextlib
import itertools
import json
import os
import random
import re
import threading
import time

from nucleic.core.errors import NucleicError
from tests.chaos.threads import Threads
from tests.support.waiting import until

CATCH_UP_S = 90
OPEN_PROMPTS_MAX = 3
OTHER_AGENT = {"claude": "codex", "codex": "claude"}
DELIVERIES = {"queue": 16, "steer": 2, "interrupt": 1}
STEPS = {
    "RUN: touch ran": 6,
    "WRITE: notes.txt hello": 2,
    "RUN: touch ran\nALSO: RUN: sleep 0.2 > slept": 2,
    "STREAM: 8 80": 6,
    "STREAM: 100 0": 1,
    "SAY: hello": 2,
    "BIG: 300000": 0.2,  # Over the size of a row, so it goes to a blob.
}
# Every session's last turn, and a sibling's first. Its request is always allowed.
SURE_SCRIPT = "RUN: touch surely\nSAY: hello"


def keyword_of(token):
    """A word that only this prompt has, for a search to find."""
    return re.sub(r"\W", "q", token)


class User:
    """`front` is what they use: a `Client`, the page's link or real commands."""

    def __init__(self, nucleic, front, name, agent, seed, *, is_sibling, is_sandboxed, pause):
        self.name, self.is_sibling, self._is_sandboxed = name, is_sibling, is_sandboxed
        self.id = self.parent = self.first_files = None
        self.prompts, self.answers, self.followed, self.hand_offs = [], [], [], []
        self.unsure = []  # The prompts of commands that said that their outcome is unknown.
        self.threads = Threads()
        self._nucleic, self._client, self._agent = nucleic, front, agent
        self._seed, self._pause = seed, pause
        self._prompt_dice = random.Random(f"{seed} {name} prompts")
        self._answer_dice = random.Random(f"{seed} {name} answers")
        self._numbers = itertools.count(1)
        self._open = set()  # The prompts that the follower has seen queued, and not finished.
        self._is_quiet, self._is_over = threading.Event(), threading.Event()
        self._prompter = None

    def forked(self, name):
        """Returns the user of a session that `begin` will fork from this one."""
        kind = {"is_sibling": False, "is_sandboxed": self._is_sandboxed, "pause": self._pause}
        fork = User(self._nucleic, self._client, name, None, self._seed, **kind)
        fork.parent = self.id
        return fork

    def begin(self):
        self._prompter = self.threads.spawn(self._open_session)

    def keep_prompting(self):
        opening = self._prompter
        self._prompter = self.threads.spawn(lambda: self._prompt_until_quiet(opening))

    def fall_quiet(self):
        self._is_quiet.set()

    def wait_for_prompter(self):
        if self._prompter is not None:
            self._prompter.join()

    def send_sure_prompt(self):
        self._send(SURE_SCRIPT, "queue")

    def retire(self):
        """Has the other agent take one turn, and then removes the session."""
        self.fall_quiet()
        self.wait_for_prompter()
        self._come_to_rest()
        while not self._hand_over():
            self._come_to_rest()
        self.send_sure_prompt()
        self._come_to_rest()
        removal = None
        while removal is None:
            with _unless_unknown():
                removal = self._client.remove(self.id, force=True)
        self.catch_up()
        self.leave()

    def catch_up(self):
        """Gives the follower time, since its link may be down. The checker judges what it saw."""
        last = self._nucleic.client.session(self.id, brief=True).seq
        with contextlib.suppress(AssertionError):
            until(lambda: self.followed and self.followed[-1]["seq"] >= last)

    def leave(self):
        """The follower reads what is left first."""
        self._is_quiet.set()
        self._is_over.set()
        self.threads.join()

    # Prompts.

    def _open_session(self):
        token, text = self._with_token(SURE_SCRIPT if self.is_sibling else self._script())
        if self.parent:
            session = self._client.fork(self.parent, text, name=self.name)
            self.first_files = os.listdir(session.worktree)
        else:
            place = {"repo": str(self._nucleic.repo), "sandbox": self._is_sandboxed}
            session = self._client.run(text, agent=self._agent, name=self.name, **place)
        self.id, self._agent = session.id, session.agent
        self.prompts.append(token)
        self.threads.spawn(self._follow)

    def _prompt_until_quiet(self, opening):
        opening.join()
        dice = self._prompt_dice
        while self.id and self._pause(dice.uniform(0, 2), self._is_quiet):
            if len(self._open) >= OPEN_PROMPTS_MAX:
                continue
            if self.is_sibling:  # Nothing cuts its turns short, so each has to complete.
                self._send(self._script(), "queue")
                continue
            if dice.random() < 0.05:
                with _unless_unknown():
                    self._client.interrupt(self.id)  # The next prompt lets the queue go on.
            if dice.random() < 0.05:
                self._hand_over()
            self._send(self._script(), *dice.choices([*DELIVERIES], DELIVERIES.values()))

    def _hand_over(self):
        try:
            self._client.handoff(self.id, OTHER_AGENT[self._agent])
        except NucleicError as error:
            if error.code != "session_busy":
                raise
            return False
        self._agent = OTHER_AGENT[self._agent]
        self.hand_offs.append(self._agent)
        return True

    def _come_to_rest(self):
        [now] = self._client.wait(self.id, through_approvals=True, timeout_s=CATCH_UP_S)
        assert now.status == "idle", now

    def _script(self):
        dice = self._prompt_dice
        return "\n".join(dice.choices([*STEPS], STEPS.values(), k=dice.randint(1, 3)))

    def _with_token(self, script):
        token = f"<{self.name}#{next(self._numbers)}>"
        return token, f"{token}\n{keyword_of(token)}\n{script}"

    def _send(self, script, delivery):
        """Sends a new prompt after each one whose outcome is unknown, as a person would."""
        while True:
            token, text = self._with_token(script)
            with _unless_unknown():
                self._client.send(self.id, text, delivery=delivery)
                return self.prompts.append(token)
            self.unsure.append(token)

    # Following, and answering what it shows.

    def _follow(self):
        with self._client.follow(self.id) as follower:
            while True:
                was_over = self._is_over.is_set()
                records = follower.poll(0.5)
                if was_over and not records:
                    return
                for record in records:
                    self._see(json.loads(record.line))

    def _see(self, row):
        self.followed.append(row)
        if row["kind"] == "prompt_queued":
            self._open.add(row["seq"])
        elif row["kind"] == "turn_finished":
            self._open -= set(row["prompts"])
        elif row["kind"] == "history_inherited":
            self._open.clear()
        elif row["kind"] == "approval_requested":
            self._consider(row)

    def _consider(self, request):
        dice = self._answer_dice
        if "surely" in request["summary"]:
            decisions, delay_s = ["allow"], 0
        else:
            rivals = ["allow", "deny"]  # At the same moment, and only one may win.
            [decisions] = dice.choices([["allow"], ["deny"], rivals], [5, 2, 2])
            delay_s = dice.uniform(0, 0.8)
        message = dice.choice([None, "Not that one."])
        for decision in decisions:
            self.threads.spawn(lambda d=decision: self._answer(request["id"], d, message, delay_s))

    def _answer(self, approval, decision, message, delay_s):
        time.sleep(delay_s)
        won = None
        while won is None:  # An unknown outcome is noted too, and the answer is given again.
            with _unless_unknown():
                won = self._is_first_to(decision, approval, message)
            self.answers.append({"approval": approval, "decision": decision, "won": won})

    def _is_first_to(self, decision, approval, message):
        try:
            if decision == "allow":
                self._client.approve(approval)
            else:
                self._client.deny(approval, message=message)
        except NucleicError as error:
            if error.code != "already_answered":
                raise
            return False
        return True


@contextlib.contextmanager
def _unless_unknown():
    """A command whose server or gateway is killed may say that it is not known how far it got."""
    try:
        yield
    except NucleicError as error:
        if error.code != "outcome_unknown":
            raise
