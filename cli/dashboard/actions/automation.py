"""The fields that have a session's work checked, reviewed and landed without a person."""

from typing import Any

from nucleic.cli.dashboard.actions.fields import Choice, Field
from nucleic.core.workflows.plan import DEFAULT_ROUNDS

_NO_YES = ("no", "yes")


class Judging:
    """The fields that a new session and a best-of have in common."""

    def __init__(self) -> None:
        self._check = Field("Check", hint="a command to run in place of the repository's check")
        self._review = Field("Reviewer", hint="an agent that reviews the work once it passes")
        self._rounds = Field("Rounds", hint=f"how many turns it has to pass; {DEFAULT_ROUNDS}")
        self.fields = [self._check, self._review, self._rounds]

    def options(self) -> dict[str, Any]:
        given = {"check": self._check.typed, "review": self._review.typed}
        options = given | {"rounds": self._rounds.number(int, "3")}
        return {name: value for name, value in options.items() if value is not None}


class Automation:
    """One field of the form for a new session, which unfolds the others."""

    def __init__(self) -> None:
        self._unfold = Choice("Automate", _NO_YES, hint="check, review, land, wait, delegate")
        self._judging = Judging()
        self._verify = Choice("Verify", _NO_YES, hint="run the repository's check after each turn")
        self._land = Choice("Land", _NO_YES, hint="merge it once it has passed")
        self._after = Field("After", hint="sessions that must land before it starts")
        self._delegate = Choice("Delegate", _NO_YES, hint="its agent may start other sessions")

    @property
    def fields(self) -> list[Field]:
        more = [self._verify, *self._judging.fields, self._land, self._after, self._delegate]
        return [self._unfold, *(more if self._unfold.value == "yes" else ())]

    def options(self) -> dict[str, Any]:
        """Only those in use, since a host with an older release refuses them."""
        if self._unfold.value == "no":
            return {}
        switches = {"verify": self._verify, "land": self._land, "delegate": self._delegate}
        options: dict[str, Any] = {name: True for name, f in switches.items() if f.value == "yes"}
        if self._after.words:
            options["after"] = self._after.words
        return options | self._judging.options()
