"""Made-up Claude Code messages, for what no recording shows."""

from nucleic.adapters.base import Launch
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.core.text.jsonlines import encode

INIT = {"type": "system", "subtype": "init", "session_id": "new"}
HANDSHAKE = {
    "type": "control_response",
    "response": {
        "subtype": "success",
        "request_id": "initialize",
        "response": {"claude_code_version": "2.1.358"},
    },
}
GATED = {
    "type": "control_response",
    "response": {"subtype": "success", "request_id": "apply_flag_settings-1"},
}


def adapter(**fields):
    return ClaudeAdapter(Launch(program=("claude",), cwd="/w", new_id="new", **fields))


def ready(**fields):
    claude = adapter(**fields)
    claude.start()
    hear(claude, HANDSHAKE, GATED)
    return claude


def in_turn(**fields):
    claude = ready(**fields)
    claude.prompt("hello", "p")
    hear(claude, lifecycle("p", "started"), INIT)
    return claude


def hear(claude, *messages):
    return claude.feed(b"".join(map(encode, messages)))


def system(subtype, **members):
    return {"type": "system", "subtype": subtype, **members}


def lifecycle(nonce, state):
    return {"type": "command_lifecycle", "command_uuid": nonce, "state": state}


def result(**members):
    return {"type": "result", "subtype": "success", "is_error": False, **members}


def control(request_id, **request):
    return {"type": "control_request", "request_id": request_id, "request": request}


def ask(request_id="r", tool="Bash", given=None, **members):
    given = {"command": "ls"} if given is None else given
    return control(request_id, subtype="can_use_tool", tool_name=tool, input=given, **members)
