"""Steps for the stand-in Claude that its script language has no verb for."""

import json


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
