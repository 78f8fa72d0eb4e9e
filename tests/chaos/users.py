"""One person at one session: they prompt, answer and follow, and note what they were told."""

import itertools
import json
import random
import threading
import time
import traceback

from nucleic.core.errors import NucleicError

OPEN_PROMPTS_MAX = 3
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


class User:
    def __init__(self, nucleic, name, agent, seed, *, is_sibling, is_sandboxed, pause_s):
        self.name, self.is_sibling, self._is_sandboxed = name, is_sibling, is_sandboxed
        self.id = None
        self.prompts, self.answers, self.followed, self.errors = [], [], [], []
        self._nucleic, self._client, self._agent = nucleic, nucleic.client, agent
        self._pause_s = pause_s
        self._prompt_dice = random.Random(f"{seed} {name} prompts")
        self._answer_dice = random.Random(f"{seed} {name} answers")
        self._numbers = itertools.count(1)
        self._open = set()  # The prompts that the follower has seen queued, and not finished.
        self._is_quiet, self._is_over = threading.Event(), threading.Event()
        self._prompter, self._threads = None, []

    def begin(self):
        self._prompter = self._spawn(self._open_session)

    def keep_prompting(self):
        opening = self._prompter
        self._prompter = self._spawn(lambda: self._prompt_until_quiet(opening))

    def fall_quiet(self):
        self._is_quiet.set()

    def wait_for_prompter(self):
        if self._prompter is not None:
            self._prompter.join()

    def send_sure_prompt(self):
        self._send(SURE_SCRIPT, "queue")

    def leave(self):
        """The follower reads what is left first."""
        self._is_quiet.set()
        self._is_over.set()
        while self._threads:
            self._threads.pop(0).join()

    def _spawn(self, work):
        def guarded():
            try:
                work()
            except Exception:
                self.errors.append(traceback.format_exc())

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    # Prompts.

    def _open_session(self):
        token, text = self._with_token(SURE_SCRIPT if self.is_sibling else self._script())
        self.id = self._nucleic.run(
            text, self._agent, name=self.name, sandbox=self._is_sandboxed
        ).id
        self.prompts.append(token)
        self._spawn(self._follow)

    def _prompt_until_quiet(self, opening):
        opening.join()
        dice = self._prompt_dice
        while self.id and not self._is_quiet.wait(dice.uniform(0, 2 * self._pause_s)):
            if len(self._open) >= OPEN_PROMPTS_MAX:
                continue
            if self.is_sibling:  # Nothing cuts its turns short, so each has to complete.
                self._send(self._script(), "queue")
                continue
            if dice.random() < 0.05:
                self._client.interrupt(self.id)  # The next prompt lets the queue go on.
            self._send(self._script(), *dice.choices([*DELIVERIES], DELIVERIES.values()))

    def _script(self):
        dice = self._prompt_dice
        return "\n".join(dice.choices([*STEPS], STEPS.values(), k=dice.randint(1, 3)))

    def _with_token(self, script):
        token = f"<{self.name}#{next(self._numbers)}>"
        return token, f"{token}\n{script}"

    def _send(self, script, delivery):
        token, text = self._with_token(script)
        self._client.send(self.id, text, delivery=delivery)
        self.prompts.append(token)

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
            self._spawn(lambda d=decision: self._answer(request["id"], d, message, delay_s))

    def _answer(self, approval, decision, message, delay_s):
        time.sleep(delay_s)
        won = True
        try:
            if decision == "allow":
                self._client.approve(approval)
            else:
                self._client.deny(approval, message=message)
        except NucleicError as error:
            if error.code != "already_answered":
                raise
            won = False
        self.answers.append({"approval": approval, "decision": decision, "won": won})
