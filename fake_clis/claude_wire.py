"""Claude Code's side of stream-json, for the script engine."""

import os
from functools import partial
from typing import TYPE_CHECKING

from nucleic.fake_clis import claude_messages as messages
from nucleic.fake_clis import stdio
from nucleic.fake_clis.engine import Engine
from nucleic.fake_clis.records import Conversation, journal
from nucleic.fake_clis.wire import (
    TOKENS_IN,
    TOKENS_OUT,
    Call,
    Ending,
    Json,
    Prompt,
    Reply,
    Result,
    Verdict,
    Wire,
    new_id,
)

if TYPE_CHECKING:
    from nucleic.fake_clis.claude_mcp import ApproveTool

AGENT = "claude"


class ClaudeWire(Wire):
    def __init__(self, conversation: Conversation, model: str, prompt_tool: str) -> None:
        self.engine = Engine(self, conversation)
        self._model = model
        self._prompt_tool = prompt_tool
        self._approve_tool: ApproveTool | None = None
        self._asked: dict[str, Call] = {}  # By request id.
        self._withdrawn: dict[str, Call] = {}
        self._taken: list[str] = []
        self._subagents: list[str] = []
        self._owes_turn = False  # A subagent has finished, and no turn has heard of it.
        self._calls = 0  # Since the last result.
        self._calls_in_all = 0

    # From the client.

    def receive(self, message: Json) -> None:
        handlers = {
            "user": self._user,
            "control_request": self._control,
            "control_response": self._answer,
        }
        handlers[message["type"]](message)

    def _user(self, message: Json) -> None:
        body = message["message"]
        if body["role"] != "user":
            raise ValueError("a prompt is the user's")
        content = body["content"]
        blocks: list[Json] = (
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        )
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        attached = tuple(block["source"]["data"] for block in blocks if block["type"] != "text")
        prompt = Prompt(text, message["uuid"], attached)
        self._lifecycle(prompt.nonce, "queued")
        self.engine.submit(prompt)

    def _control(self, message: Json) -> None:
        request, answer = message["request"], {}
        match request["subtype"]:
            case "initialize":
                answer = {"claude_code_version": messages.VERSION}
            case "interrupt":
                self._interrupt()
            case "stop_task":
                self.engine.interrupt(request["task_id"])
            case "mcp_set_servers" if self._prompt_tool == "stdio":
                journal("tool_servers", servers=request["servers"])  # A test may call them.
            case "mcp_set_servers":
                from nucleic.fake_clis import claude_mcp  # Other runs start faster without it.

                self._approve_tool = claude_mcp.ApproveTool(self._prompt_tool, request["servers"])
            case unknown if unknown not in ("apply_flag_settings", "get_binary_version"):
                raise ValueError(f"no such request: {unknown}")
        response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
        stdio.send({"type": "control_response", "response": response})

    def _interrupt(self) -> None:
        self.engine.interrupt()
        for subagent in self._subagents:
            self.engine.interrupt(subagent)

    def _answer(self, message: Json) -> None:
        response = message["response"]
        request_id = response["request_id"]
        call = self._asked.pop(request_id, None) or self._withdrawn.pop(request_id, None)
        if call is not None:
            declined = response["subtype"] == "error"
            self.engine.decide(call, Verdict(False) if declined else _verdict(call, response))
        elif response["subtype"] != "error":  # An EMIT step may have asked what this declines.
            raise ValueError("an answer to no live request")

    # To the client.

    def turn_started(self) -> None:
        self._owes_turn = False
        self._system("session_state_changed", state="running")
        conversation = self.engine.conversation.id
        self._system("init", session_id=conversation, model=self._model, cwd=os.getcwd())

    def prompt_taken(self, prompt: Prompt) -> None:
        self._taken.append(str(prompt.nonce))
        self._lifecycle(prompt.nonce, "started")

    def turn_finished(self, ending: Ending, untaken: list[Prompt]) -> None:
        for prompt in untaken:
            self._lifecycle(prompt.nonce, "cancelled")
        self._send_result(ending)
        self._rest()

    def _send_result(self, ending: Ending) -> None:
        if ending.outcome in ("failed", "limited"):
            block = {"type": "text", "text": messages.error_text(ending)}
            self._assistant(block, None, **messages.api_error(ending))
        result = messages.result(ending, self._model, self._calls, self._calls_in_all)
        stdio.send(result | ({"user_message_uuids": self._taken} if self._taken else {}))
        for nonce in self._taken:
            self._lifecycle(nonce, "completed" if ending.outcome == "completed" else "cancelled")
        self._calls, self._taken = 0, []

    def _rest(self) -> None:
        if self._owes_turn:
            self.engine.start_own_turn()
        elif not (self.engine.in_turn or self._subagents):
            self._system("session_state_changed", state="idle")

    def reply_started(self, reply: Reply) -> None:
        block = {"type": "text", "text": ""}
        self._stream(reply.subagent, type="content_block_start", index=0, content_block=block)

    def reply_delta(self, reply: Reply, text: str) -> None:
        delta = {"type": "text_delta", "text": text}
        self._stream(reply.subagent, type="content_block_delta", index=0, delta=delta)

    def reply_finished(self, reply: Reply, text: str, cut_off: bool) -> None:
        aborted = {"aborted": True} if cut_off else {}
        self._assistant({"type": "text", "text": text}, reply.subagent, **aborted)
        self._stream(reply.subagent, type="content_block_stop", index=0)

    def call_started(self, call: Call) -> None:
        use = {"name": messages.tool_name(call), "input": messages.tool_input(call)}
        self._assistant({"type": "tool_use", "id": call.id, **use}, call.subagent)

    def ask(self, call: Call) -> None:
        request_id = new_id()
        self._asked[request_id] = call
        request = {
            "tool_name": messages.tool_name(call),
            "input": messages.tool_input(call),
            "tool_use_id": call.id,
        }
        if self._prompt_tool == "stdio":
            request["subtype"] = "can_use_tool"
            request |= {"agent_id": call.subagent} if call.subagent else {}
            stdio.send({"type": "control_request", "request_id": request_id, "request": request})
        elif self._approve_tool is None:
            stdio.die(f"MCP tool {self._prompt_tool} not found", 1)
        else:
            self._approve_tool.ask(request_id, request, partial(self._decided, request_id))

    def _decided(self, request_id: str, decision: Json) -> None:
        response = {"subtype": "success", "request_id": request_id, "response": decision}
        with self.engine.lock:
            self._answer({"response": response})

    def call_finished(self, call: Call, result: Result) -> None:
        for request_id in [key for key, asked in self._asked.items() if asked is call]:
            self._withdrawn[request_id] = self._asked.pop(request_id)
            if self._approve_tool is None:
                stdio.send({"type": "control_cancel_request", "request_id": request_id})
            else:
                self._approve_tool.cancel(request_id)
        stdio.send(messages.tool_result(call, result) | _author(call.subagent))

    def model_called(self, subagent: str | None) -> None:
        self._calls += 1
        self._calls_in_all += 1
        opening = {"type": "message", "id": new_id(), "usage": {"input_tokens": TOKENS_IN}}
        self._stream(subagent, type="message_start", message=opening)
        self._stream(subagent, type="message_delta", usage={"output_tokens": TOKENS_OUT})

    def background_started(self, subagent: str) -> None:
        self._subagents.append(subagent)
        self._list_tasks()

    def background_finished(self, subagent: str, ending: Ending) -> None:
        self._subagents.remove(subagent)
        self._list_tasks()
        self._owes_turn |= ending.outcome != "interrupted"
        self._rest()

    def _list_tasks(self) -> None:
        tasks = [{"task_id": each, "task_type": "local_agent"} for each in self._subagents]
        self._system("background_tasks_changed", tasks=tasks)

    def _assistant(self, block: Json, subagent: str | None, **members: object) -> None:
        body = {"type": "message", "id": new_id(), "model": self._model, "content": [block]}
        stdio.send({"type": "assistant", "message": body, **_author(subagent), **members})

    def _stream(self, subagent: str | None, **event: object) -> None:
        if subagent is None:  # Claude streams only the main conversation.
            ids = {"session_id": self.engine.conversation.id, "uuid": new_id()}
            stdio.send({"type": "stream_event", "event": event, "parent_tool_use_id": None, **ids})

    def _system(self, subtype: str, **members: object) -> None:
        stdio.send({"type": "system", "subtype": subtype, **members})

    def _lifecycle(self, nonce: str | None, state: str) -> None:
        stdio.send({"type": "command_lifecycle", "command_uuid": nonce, "state": state})


def _author(subagent: str | None) -> Json:
    if subagent is None:
        return {"parent_tool_use_id": None}
    return {"parent_tool_use_id": f"toolu_{subagent}", "agent_id": subagent}


def _verdict(call: Call, response: Json) -> Verdict:
    """Raises for anything but a well-formed decision, and applies changed input to the call."""
    decision = response["response"]
    members = {"allow": {"updatedInput"}, "deny": {"message", "interrupt"}}[decision["behavior"]]
    if response["subtype"] != "success" or set(decision) - members - {"behavior"}:
        raise ValueError("not a decision that Nucleic should send")
    if decision["behavior"] == "deny":
        return Verdict(False, message=decision["message"], stop=decision.get("interrupt", False))
    given = decision.get("updatedInput", messages.tool_input(call))
    if call.kind == "run":
        call.command = given["command"]
    elif call.kind == "write":
        call.path, call.text = given["file_path"], given["content"]
    elif call.kind == "question" and "answers" in given:
        return Verdict(True, answers=(given["answers"][call.text],))
    return Verdict(True)
