"""A scripted model in two dialects: Chat Completions for opencode, and Gemini's for Gemini CLI.

The server keeps no state. The latest user prompt is the script, one step per line, and the position
in it is the number of tool results that follow that prompt. Neither agent calls the model again
after a reply with no tool call, so a step that only talks ends the turn. After the last step the
reply is "done".

    RUN: <command>          run a shell command
    WRITE: <path> <text>    create a file
    CALL: <tool> <json>     call any tool
    SAY: <text>             send one message
    THINK: <text>           send reasoning, then the message "thought"
    STREAM: <n> <delay_ms>  send one message as n deltas
    RECALL:                 send the earlier user prompts, as a JSON list
    RESULT:                 send the latest tool result
    FAIL: <status>          answer with that HTTP status
"""

import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 100
OUTPUT_TOKENS = 10

_STEP = re.compile(r"^(RUN|WRITE|CALL|SAY|THINK|STREAM|RECALL|RESULT|FAIL):[ \t]*(.*)$", re.M)
_INJECTED = re.compile(r"\s*<[a-z_-]+>")  # The agents add tagged user messages of their own.


class ChatCompletions:
    shell, write, path = "bash", "write", "filePath"

    @staticmethod
    def history(request):
        for message in request["messages"]:
            content = message.get("content") or ""
            parts = [{"text": content}] if isinstance(content, str) else content
            yield from ((message["role"], part["text"]) for part in parts if "text" in part)

    @staticmethod
    def events(pieces):
        finish = "stop"
        for kind, value in pieces:
            if kind == "call":
                function = {"name": value[0], "arguments": json.dumps(value[1])}
                call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "function": function}
                delta, finish = {"tool_calls": [call | {"type": "function"}]}, "tool_calls"
            else:
                delta = {"content" if kind == "text" else "reasoning_content": value}
            yield {"choices": [{"index": 0, "delta": delta}]}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


class Gemini:
    shell, write, path = "run_shell_command", "write_file", "file_path"

    @staticmethod
    def history(request):
        for content in request["contents"]:
            for part in content["parts"]:
                if "functionResponse" in part:
                    yield "tool", json.dumps(part["functionResponse"]["response"])
                elif "text" in part:
                    yield content["role"], part["text"]

    @staticmethod
    def events(pieces):
        for kind, value in pieces:
            if kind == "call":
                part = {"functionCall": {"name": value[0], "args": value[1]}}
            else:
                part = {"text": value} | ({"thought": True} if kind == "thought" else {})
            yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        last = {"content": {"role": "model", "parts": []}, "finishReason": "STOP"}
        yield {"candidates": [last], "usageMetadata": usage}


def next_step(history):
    """The verb and its argument. RECALL and RESULT come back as what they say."""
    prompts, results = [], []
    for role, text in history:
        if role == "user" and not _INJECTED.match(text):
            prompts, results = [*prompts, text], []
        elif role == "tool":
            results.append(text)
    steps = _STEP.findall(prompts[-1]) if prompts else []
    verb, argument = steps[len(results)] if len(results) < len(steps) else ("SAY", "done")
    if verb == "RECALL":
        return "SAY", json.dumps(prompts[:-1])
    return ("SAY", results[-1]) if verb == "RESULT" else (verb, argument)


def perform(dialect, verb, argument):
    first, _, rest = argument.partition(" ")
    if verb == "RUN":
        yield "call", (dialect.shell, {"command": argument, "description": "Scripted"})
    elif verb == "WRITE":
        yield "call", (dialect.write, {dialect.path: first, "content": rest + "\n"})
    elif verb == "CALL":
        yield "call", (first, json.loads(rest))
    elif verb == "THINK":
        yield from (("thought", argument), ("text", "thought"))
    elif verb == "STREAM":
        for number in range(int(first)):
            yield "text", f"w{number} "
            time.sleep(float(rest or 0) / 1000)
    else:
        yield "text", argument


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        dialect = ChatCompletions if "messages" in request else Gemini
        # A request with no tools is the agent's own, such as for a title.
        verb, argument = next_step(dialect.history(request) if request.get("tools") else [])
        if verb == "FAIL":
            self._begin(int(argument), "application/json")
            error = {"code": int(argument), "message": "scripted failure"}
            self.wfile.write(json.dumps({"error": error}).encode())
            return
        self._begin(200, "text/event-stream")
        with suppress(ConnectionError):
            for event in dialect.events(perform(dialect, verb, argument)):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serve(requests) -> Iterator[str]:
    """Gives the base URL, and adds each request to the list."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests = requests
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
