"""Turns Codex's notifications, the messages that expect no answer, into reports."""

from collections.abc import Callable

from nucleic.adapters.codex import endings, tools, usage
from nucleic.adapters.codex.approvals import Approvals
from nucleic.adapters.codex.link import Link
from nucleic.adapters.codex.threads import Thread, Threads
from nucleic.adapters.codex.tools import Tool
from nucleic.adapters.codex.turns import Turns
from nucleic.adapters.fields import string
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action
from nucleic.core.transcript.events import Reasoning

# Known, and of no use here. The deltas are repeated in full by `item/completed`.
_DROPPED = frozenset(
    """
    account/updated app/list/updated hook/started item/autoApprovalReview/started
    item/autoApprovalReview/completed item/commandExecution/outputDelta item/fileChange/outputDelta
    item/mcpToolCall/progress item/plan/delta item/reasoning/summaryPartAdded
    item/reasoning/summaryTextDelta item/reasoning/textDelta model/safetyBuffering/updated
    model/verification modelProvider/authRecoveryCompleted modelProvider/authRecoveryStarted
    project/changed remoteControl/status/changed skills/changed thread/attachment/updated
    thread/compacted thread/environment/connected thread/environment/disconnected
    thread/goal/cleared thread/goal/updated thread/name/updated thread/prediction/updated
    thread/project/updated thread/queue/changed thread/readState/changed thread/section/changed
    thread/settings/updated thread/started thread/status/changed turn/diff/updated
    turn/moderationMetadata
    """.split()  # noqa: SIM905 - one name a line would fill a page.
)
_OTHER_ITEMS = (
    *("agentMessage", "contextCompaction", "enteredReviewMode", "exitedReviewMode"),
    *("functionCallOutput", "hookPrompt", "plan", "reasoning", "userMessage"),
)


class Notifications:
    def __init__(
        self, link: Link, threads: Threads, turns: Turns, approvals: Approvals, cwd: str
    ) -> None:
        self._link = link
        self._threads = threads
        self._turns = turns
        self._approvals = approvals
        self._cwd = cwd
        self._todo_lists = 0
        self._handlers: dict[str, Callable[[Json], str | None]] = {
            "account/rateLimits/updated": self._rate_limits,
            "configWarning": self._warning,
            "deprecationNotice": self._warning,
            "error": self._error,
            "guardianWarning": self._warning,
            "hook/completed": self._hook,
            "item/commandExecution/terminalInteraction": self._typed,
            "item/completed": self._item_completed,
            "item/fileChange/patchUpdated": self._patch_updated,
            "item/started": self._item_started,
            "mcpServer/startupStatus/updated": self._mcp_status,
            "model/rerouted": self._rerouted,
            "serverRequest/resolved": self._resolved,
            "thread/closed": self._thread_closed,
            "thread/tokenUsage/updated": self._tokens,
            "turn/completed": self._turn_completed,
            "turn/plan/updated": self._todo_list,
            "turn/started": self._turn_started,
            "warning": self._warning,
        }

    def receive(self, method: str, params: Json) -> str | None:
        """Handles a notification. Returns the name of its shape if that is unknown."""
        if handler := self._handlers.get(method):
            return handler(params)
        return None if method in _DROPPED else method

    def _thread(self, params: Json) -> Thread:
        return self._threads.get(params["threadId"])

    def _turn_started(self, params: Json) -> None:
        thread = self._thread(params)
        thread.turn_id = string(params["turn"]["id"])
        if thread is self._threads.main:
            self._turns.started()
        if thread.stopping:
            thread.interrupt()

    def _turn_completed(self, params: Json) -> None:
        thread, turn = self._thread(params), params["turn"]
        interrupted = turn.get("status") == "interrupted"
        self._approvals.withdraw_all(thread)
        commands = thread.end_turn(interrupted)
        if thread is self._threads.main:
            self._turns.completed(turn, commands)
        elif commands:
            thread.end_commands(commands)

    def _thread_closed(self, params: Json) -> None:
        if (thread := self._thread(params)) is not self._threads.main:
            self._approvals.withdraw_all(thread)
            thread.end_turn(interrupted=True)
            for tool_id in thread.open_tools():
                thread.give_up_tool(tool_id)

    def _item_started(self, params: Json) -> str | None:
        thread, item = self._thread(params), params["item"]
        if item["type"] == "userMessage":
            thread.cut_off_message()
        elif tool := tools.describe(item, self._cwd):
            thread.start_tool(item["id"], tool)
            self._expect_subagents(item)
        elif item["type"] not in _OTHER_ITEMS:
            return f"item/started:{item['type']}"
        return None

    def _item_completed(self, params: Json) -> str | None:
        thread, item = self._thread(params), params["item"]
        match item["type"]:
            case "userMessage":
                self._turns.received(item.get("clientId"))
            case "plan" if thread is self._threads.main:
                self._turns.proposed(string(item["text"]))
            case "agentMessage" | "plan":
                thread.finish_message(item["id"], item["text"])
            case "reasoning":
                if text := "\n\n".join(item.get("summary") or item.get("content") or ()):
                    self._link.report(Reasoning(text=text, subagent=thread.subagent))
            case "contextCompaction":
                self._link.notice("compacted", "Codex compacted the conversation.", "info")
            case _ if tool := tools.describe(item, self._cwd):
                thread.finish_tool(item, tool)
                self._expect_subagents(item)
            case kind if kind not in _OTHER_ITEMS:
                return f"item/completed:{kind}"
        return None

    def _expect_subagents(self, item: Json) -> None:
        if item["type"] == "subAgentActivity" and item["kind"] == "started":
            self._threads.expect(item["agentThreadId"])
        elif item["type"] == "collabAgentToolCall" and item["tool"] == "spawnAgent":
            for thread_id in item["receiverThreadIds"]:
                self._threads.expect(thread_id)

    def _patch_updated(self, params: Json) -> None:
        thread = self._thread(params)
        if params["itemId"] in thread.open_tools():
            thread.start_tool(params["itemId"], tools.patch(params["changes"], self._cwd))

    def _todo_list(self, params: Json) -> None:
        steps = params["plan"]
        current = next((each["step"] for each in steps if each["status"] != "completed"), "done")
        tool = Tool("update_plan", one_line(current), {"plan": steps}, Action(verb="internal"))
        self._todo_lists += 1
        self._thread(params).finish_tool({"id": f"todo-{self._todo_lists}", "type": "todo"}, tool)

    def _resolved(self, params: Json) -> None:
        self._approvals.withdraw(params["requestId"])

    def _tokens(self, params: Json) -> None:
        thread = self._thread(params)
        if spent := usage.spent(thread, params, is_main=thread is self._threads.main):
            self._link.report(spent)

    def _rate_limits(self, params: Json) -> None:
        # Each of an account's limits comes in a notification of its own.
        self._turns.resets_at = endings.reset_time(params["rateLimits"]) or self._turns.resets_at

    def _error(self, params: Json) -> None:
        thread, text = self._thread(params), endings.explanation(params["error"])
        thread.cut_off_message()
        if params.get("willRetry"):
            self._link.notice("api_retry", text)
        elif thread is not self._threads.main:  # The main thread's error comes with the turn's end.
            self._link.notice("subagent_failed", f"A subagent failed: {text}")

    def _warning(self, params: Json) -> None:
        text = string(params.get("message") or params["summary"])
        if "will use the bundled bubblewrap" not in text:  # Said at every start, and harmless.
            details = params.get("details")
            self._link.notice("agent_warning", f"{text} {details}" if details else text)

    def _hook(self, params: Json) -> None:
        run = params["run"]
        if run["status"] in ("failed", "blocked", "stopped"):
            said = " ".join(entry["text"] for entry in run.get("entries") or ())
            self._link.notice("hook", f"Codex's {run['eventName']} hook {run['status']}. {said}")

    def _typed(self, params: Json) -> None:
        if params["stdin"]:  # Codex asks nobody about this, so the transcript should show it.
            text = f"Codex typed into a running command: {params['stdin']}"
            self._link.notice("terminal_input", text, "info")

    def _mcp_status(self, params: Json) -> None:
        if params["status"] == "failed":
            text = f"The MCP server {params['name']} did not start: {params.get('error')}"
            self._link.notice("mcp_failed", text)

    def _rerouted(self, params: Json) -> None:
        text = f"Codex moved from {params['fromModel']} to {params['toModel']}."
        self._link.notice("model_changed", text, "info")
