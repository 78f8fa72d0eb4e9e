"""What is open in each of Codex's threads: the main conversation, and one for each subagent."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nucleic.adapters.codex import tools
from nucleic.adapters.codex.link import Link
from nucleic.adapters.codex.tools import Tool
from nucleic.adapters.fields import string
from nucleic.core.limits import MIB
from nucleic.core.model import Json
from nucleic.core.transcript.events import (
    BackgroundChanged,
    Message,
    TextDelta,
    ToolFinished,
    ToolStarted,
)

THREADS_MAX = 256
OPEN_TOOLS_MAX = 256  # In one thread.
PARTIAL_CHARS_MAX = 1 * MIB


@dataclass
class OpenTool:
    tool: Tool
    in_turn: bool
    denied: bool = False


@dataclass
class Partial:
    """A message so far. Codex never completes one that a steer or an interrupt cuts off."""

    item_id: object
    parts: list[str] = field(default_factory=list)
    chars: int = 0


class Thread:
    def __init__(self, link: Link, thread_id: str, subagent: str | None) -> None:
        self.id = thread_id
        self.subagent = subagent
        self.turn_id: str | None = None
        self.expected = False  # Spawned, and about to start its first turn.
        self.stopping = False  # Interrupted, or to be as soon as that is possible.
        self.tokens: tuple[int, int] | None = None
        self._link = link
        self._tools: dict[str, OpenTool] = {}
        # Calls that Nucleic closed, though Codex may still report on them.
        self._closed: dict[str, None] = {}
        self._partial: Partial | None = None

    def background_tasks(self) -> int:
        working = self.subagent is not None and (self.expected or self.turn_id is not None)
        return working + sum(not each.in_turn for each in self._tools.values())

    def add_text(self, item_id: object, text: str) -> None:
        delta = TextDelta(text=text, subagent=self.subagent)
        partial = self._partial
        if partial is None or partial.item_id != item_id:
            self.cut_off_message()
            partial = self._partial = Partial(item_id)
        if text and partial.chars < PARTIAL_CHARS_MAX:
            partial.parts.append(text)
            partial.chars += len(text)
        self._link.report(delta)

    def finish_message(self, item_id: object, text: str) -> None:
        if self._partial is not None and self._partial.item_id == item_id:
            self._partial = None
        if text:
            self._link.report(Message(text=text, subagent=self.subagent))

    def cut_off_message(self) -> None:
        partial, self._partial = self._partial, None
        if partial is not None and partial.parts:
            text = "".join(partial.parts)
            self._link.report(Message(text=text, subagent=self.subagent, cut_off=True))

    def open_tools(self) -> dict[str, Tool]:
        return {tool_id: each.tool for tool_id, each in self._tools.items()}

    def start_tool(self, tool_id: str, tool: Tool) -> None:
        """Reports a new tool call. For one that is already open, it only notes the latest form."""
        if tool_id in self._tools:
            self._tools[tool_id].tool = tool
            return
        if len(self._tools) >= OPEN_TOOLS_MAX:
            self.give_up_tool(next(iter(self._tools)))
        self._link.report(
            ToolStarted(
                tool_id=tool_id,
                tool=tool.name,
                summary=tool.summary,
                input=tool.input,
                subagent=self.subagent,
            )
        )
        self._closed.pop(tool_id, None)
        self._tools[tool_id] = OpenTool(tool, in_turn=self.turn_id is not None)

    def finish_tool(self, item: Json, tool: Tool) -> None:
        tool_id = item["id"]
        if tool_id in self._closed:
            return
        self.start_tool(tool_id, tool)
        status = tools.status(item)
        if status == "denied" and self.stopping:
            status = "interrupted"  # An interrupt declines whatever waits for approval.
        finished = ToolFinished(
            tool_id=tool_id,
            status="denied" if self._tools[tool_id].denied else status,
            output=tools.output(item),
            exit_code=item.get("exitCode"),
            subagent=self.subagent,
        )
        del self._tools[tool_id]
        self._link.report(finished)

    def mark_denied(self, tool_id: str | None) -> None:
        if tool_id in self._tools:
            self._tools[tool_id].denied = True

    def give_up_tool(self, tool_id: str | None) -> None:
        if tool_id not in self._tools:
            return
        status: tools.Status = "denied" if self._tools.pop(tool_id).denied else "interrupted"
        self._link.report(ToolFinished(tool_id=tool_id, status=status, subagent=self.subagent))
        self._closed[tool_id] = None
        if len(self._closed) > OPEN_TOOLS_MAX:
            del self._closed[next(iter(self._closed))]

    def end_turn(self, interrupted: bool) -> list[str]:
        """Closes what Codex leaves open. Returns the commands that the caller must now end."""
        self.turn_id, self.expected, self.stopping = None, False, False
        self.cut_off_message()
        to_end = []
        for tool_id, each in list(self._tools.items()):
            running = each.tool.name == "shell" and not each.denied
            if each.in_turn and running and interrupted:
                to_end.append(tool_id)
            if each.in_turn and (interrupted or not running):
                self.give_up_tool(tool_id)
            each.in_turn = False
        return to_end

    def interrupt(self) -> None:
        """Interrupts the turn, now or as soon as Codex announces it. Codex refuses any earlier."""
        self.stopping = True
        if self.turn_id is not None:
            self._link.call("turn/interrupt", {"threadId": self.id, "turnId": self.turn_id})

    def end_commands(self, tool_ids: list[str], ended: Callable[[], None] = lambda: None) -> None:
        """Ends these calls' commands, which an interrupt leaves running, and then calls `ended`.

        Commands of earlier turns, such as a server, are left alone.
        """

        def terminate(process_ids: list[object]) -> None:
            if process_ids:
                params = {"threadId": self.id, "processId": process_ids.pop()}
                method = "thread/backgroundTerminals/terminate"
                self._link.call(method, params, lambda *_: terminate(process_ids))
            else:
                ended()

        def listed(result: Json, error: str | None) -> None:
            if error:
                self._link.notice("commands_left", f"Codex's commands may still run: {error}")
            rows = result.get("data")
            known = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
            terminate([row.get("processId") for row in known if row.get("itemId") in tool_ids])

        self._link.call("thread/backgroundTerminals/list", {"threadId": self.id}, listed)

    def end_background_commands(self) -> None:
        tool_ids = [tool_id for tool_id, each in self._tools.items() if not each.in_turn]

        def cleaned(_: Json, error: str | None) -> None:
            if error:
                self._link.notice("commands_left", f"Codex's commands may still run: {error}")
            else:
                for tool_id in tool_ids:
                    self.give_up_tool(tool_id)

        if tool_ids:
            self._link.call("thread/backgroundTerminals/clean", {"threadId": self.id}, cleaned)


class Threads:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.main = Thread(link, "", None)
        self._others: dict[str, Thread] = {}
        self._reported_tasks = 0

    def all(self) -> list[Thread]:
        return [self.main, *self._others.values()]

    def get(self, thread_id: str) -> Thread:
        if thread_id == self.main.id:
            return self.main
        if thread_id not in self._others:
            self._keep(Thread(self._link, string(thread_id), subagent=thread_id))
        return self._others[thread_id]

    def set_main(self, thread_id: str) -> None:
        if self.main.id:
            self._keep(self.main)  # Its commands may outlive a `/new`.
        self._others.pop(thread_id, None)
        self.main = Thread(self._link, thread_id, None)

    def expect(self, thread_id: str) -> None:
        """Counts a subagent from its spawning. Its turn may start after its parent's has ended."""
        if thread_id != self.main.id and thread_id not in self._others:
            self.get(thread_id).expected = True

    def report_background(self) -> None:
        tasks = sum(thread.background_tasks() for thread in self.all())
        if tasks != self._reported_tasks:
            self._reported_tasks = tasks
            self._link.report(BackgroundChanged(tasks=tasks))

    def _keep(self, thread: Thread) -> None:
        if len(self._others) >= THREADS_MAX:
            del self._others[min(self._others.values(), key=Thread.background_tasks).id]
        self._others[thread.id] = thread
