"""Works out what the configuration and the rules say about one sandbox's connections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from nucleic.approvals.network import request_for
from nucleic.approvals.policy import Verdict
from nucleic.core.destinations import Destination, HostList, refusal_text
from nucleic.core.limits import NETWORK_NOTICES_MAX
from nucleic.core.text.display import one_line
from nucleic.core.transcript.events import Request

NOT_LISTED = "it is not an allowed host"


@dataclass(frozen=True)
class HostNeeds:
    """What a sandboxed program is known to connect to."""

    own: HostList  # Such as an agent's API, without which it cannot work.
    unneeded: HostList  # Such as its telemetry.

    def names(self, destination: Destination, listed: Sequence[str]) -> bool:
        return self.own.names(destination) or HostList(listed).names(destination)


@dataclass(frozen=True)
class Standing:
    # "open" passes with no record, and "unneeded" is refused with none. The rest are as in a rule.
    outcome: Literal["open", "unneeded", "allow", "ask", "deny"]
    verdict: Verdict | None = None

    @property
    def passes(self) -> bool:
        return self.outcome in ("open", "allow")


def standing_of(
    destination: Destination,
    needs: HostNeeds,
    listed: Sequence[str],
    judge: Callable[[Request], Verdict],
) -> Standing:
    if needs.own.allows(destination):
        return Standing("open")
    verdict = judge(request_for(destination))
    # While the rules cannot be read, a deny rule may be among them.
    if verdict.decision != "deny" and not verdict.trouble and HostList(listed).allows(destination):
        return Standing("open")
    if verdict.decision != "allow" and needs.unneeded.allows(destination):
        return Standing("unneeded")
    return Standing(verdict.decision, verdict)


def why_refused(
    destination: Destination, verdict: Verdict | None, listed: Sequence[str], reason: str
) -> str:
    opening = f"The sandbox refused a connection to {destination.subject}, because"
    if verdict is not None and verdict.trouble:
        return f"{opening} the rules cannot be read. {verdict.trouble}"
    if verdict is not None and verdict.decision == "deny" and verdict.rule is not None:
        pattern = one_line(verdict.rule.pattern, 60)
        return f"{opening} your rule denies {pattern}. That rule comes before [sandbox] hosts."
    return refusal_text(destination, reason, destination.entry, listed)


class Reported:
    """Lets each refused host be reported once, and only so many hosts in all."""

    def __init__(self) -> None:
        self._subjects: set[str] = set()

    def is_new(self, destination: Destination) -> bool:
        has_room = len(self._subjects) < NETWORK_NOTICES_MAX
        return has_room and destination.subject not in self._subjects

    def if_new(self, destination: Destination, text: str) -> list[str]:
        if not self.is_new(destination):
            return []
        self._subjects.add(destination.subject)
        is_last = len(self._subjects) == NETWORK_NOTICES_MAX
        return [text, *["Further refused hosts will not be reported."] * is_last]
