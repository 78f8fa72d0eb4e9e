"""Reads a person's typed lines as the answer to one request."""

from collections.abc import Callable, Sequence
from functools import partial

from nucleic.api import Approval, Client, Rule

Submission = Callable[[], object]


class Asking:
    def __init__(self, client: Client, request: Approval, rules: Sequence[Rule] = ()) -> None:
        """`rules` are those that "always" would save. They are shown with the request."""
        self.request = request
        self._rules = rules
        self._client = client
        self._answers: list[str] = []
        self._was_unclear = False

    @property
    def prompt(self) -> str:
        if self.request.kind != "question":
            return "Allow? [y/n] "
        total = len(self.request.questions)
        return f"Answer {len(self._answers) + 1} of {total}: " if total > 1 else "Answer: "

    @property
    def hint(self) -> str:
        if self.request.kind == "question":
            return "a number or your own words · /deny declines"
        why = " · n REASON says why" if "deny_with_message" in self.request.options else ""
        always = " · a always" if self._rules else ""
        lead = "Type only: " if self._was_unclear else ""
        return f"{lead}y allows{always} · n denies{why} · s denies and stops · then Enter"

    def take(self, line: str) -> Submission | None:
        """Takes a typed line. Returns the call that answers, or None if there is no answer yet."""
        line = line.strip()
        if not line:
            return None
        return self._answer(line) if self.request.kind == "question" else self._verdict(line)

    def _verdict(self, line: str) -> Submission | None:
        word, _, rest = line.partition(" ")
        deny = partial(self._client.deny, self.request.id)
        match word.lower().rstrip(",:"), rest.strip():
            case "y" | "yes", "":
                return partial(self._client.approve, self.request.id)
            case "a" | "always", "" if self._rules:
                return partial(self._client.approve_always, self.request.id)
            case "n" | "no", why:
                return partial(deny, message=why or None)
            case "s" | "stop", "":
                return partial(deny, stop=True)
            case _:
                self._was_unclear = True
                return None

    def _answer(self, line: str) -> Submission | None:
        questions = self.request.questions
        if line == "/deny":
            return partial(self._client.deny, self.request.id)
        if questions:
            question = questions[len(self._answers)]
            line = chosen(line, question["choices"], question["multiple"])
        self._answers.append(line)
        if len(self._answers) < len(questions):
            return None
        return partial(self._client.answer, self.request.id, *self._answers)


def chosen(line: str, choices: list[str], multiple: bool) -> str:
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    numbers = line.replace(",", " ").split() if multiple else [line]
    if numbers and all(number in by_number for number in numbers):
        return ", ".join(by_number[number] for number in numbers)
    return line
