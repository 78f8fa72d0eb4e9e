"""Steps for the stand-in Claude that its script language has no verb for."""

import json
import re
import uuid
from pathlib import Path


def emit(message):
    return "EMIT: " + json.dumps(message).replace("\\", "\\\\")


def request_for(tool, arguments, **more):
    """Asks to use any tool. The stand-in then hangs, as it would refuse an answer to that."""
    call = {"type": "tool_use", "id": "own", "name": tool, "input": arguments}
    said = {"type": "message", "id": "own", "content": [call]}
    request = {"subtype": "can_use_tool", "tool_name": tool, "input": arguments, **more}
    request["tool_use_id"] = "own"
    return "\n".join(
        (
            emit({"type": "assistant", "message": said, "parent_tool_use_id": None}),
            emit({"type": "control_request", "request_id": "own", "request": request}),
            "HANG:",
        )
    )


def question(text, *choices, multiple=False):
    options = [{"label": choice, "description": ""} for choice in choices]
    return {"question": text, "options": options, "multiSelect": multiple}


def hold_conversation(harness, prompt, reply):
    """Stores a conversation in the repository's checkout, as Claude Code's own interface would."""
    native_id, folder = str(uuid.uuid4()), str(harness.repo)
    project = Path(harness.env["HOME"], ".claude/projects", re.sub("[^a-zA-Z0-9]", "-", folder))
    said = {"id": "m", "content": [{"type": "text", "text": reply}]}
    rows = (
        {"type": "user", "uuid": "1", "cwd": folder, "message": {"content": prompt}},
        {"type": "assistant", "uuid": "2", "parentUuid": "1", "message": said},
    )
    project.mkdir(parents=True, exist_ok=True)
    (project / f"{native_id}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
