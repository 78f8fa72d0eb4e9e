"""Notices a command or an edit that ran though Nucleic was not asked, or did not allow it."""

from collections import deque
from collections.abc import Container

from nucleic.core.transcript.events import ToolFinished, ToolStarted

_REMEMBERED_MAX = 1_000


class UnaskedCalls:
    def __init__(self, tools: Container[str]) -> None:
        self._tools = tools
        self._open: dict[str, ToolStarted] = {}
        self._asked: deque[tuple[str, str | None]] = deque(maxlen=_REMEMBERED_MAX)

    def started(self, call: ToolStarted) -> None:
        if call.tool in self._tools:
            # The input can be large.
            self._open[call.tool_id] = call.model_copy(update={"input": {}})
            if len(self._open) > _REMEMBERED_MAX:
                del self._open[next(iter(self._open))]

    def asked(self, key: str, tool_id: str | None) -> None:
        self._asked.append((key, tool_id))

    def not_allowed(self, key: str) -> None:
        """Forgets a request that was not allowed.

        If the call runs anyway, because a hook of the agent's approved it first, it counts as
        unasked.
        """
        for entry in [entry for entry in self._asked if entry[0] == key]:
            self._asked.remove(entry)

    def finished(self, end: ToolFinished) -> ToolStarted | None:
        """Returns the call if it ran unasked.

        One that failed with no exit code may never have run.
        """
        call = self._open.pop(end.tool_id, None)
        ran = end.status == "ok" or (end.status == "failed" and end.exit_code is not None)
        if call is None or not ran or any(end.tool_id == each for _, each in self._asked):
            return None
        return call
