"""The larger of Claude Code's message shapes."""

from nucleic.fake_clis.wire import TOKENS_IN, TOKENS_OUT, Call, Ending, Json, Result

VERSION = "2.1.358"
COST_PER_CALL_USD = 0.0006

_TOOLS = {"run": "Bash", "write": "Write", "question": "AskUserQuestion", "plan": "ExitPlanMode"}


def tool_name(call: Call) -> str:
    return _TOOLS[call.kind]


def tool_input(call: Call) -> Json:
    if call.kind == "run":
        return {"command": call.command}
    if call.kind == "write":
        return {"file_path": call.path, "content": call.text}
    if call.kind == "plan":
        return {"plan": call.text}
    options = [{"label": choice, "description": choice} for choice in call.choices]
    return {"questions": [{"question": call.text, "options": options, "multiSelect": False}]}


def tool_result(call: Call, result: Result) -> Json:
    output, failed = result.output, result.status != "ok"
    if result.exit_code and result.status == "failed":
        output = f"Exit code {result.exit_code}\n{output}".rstrip()
    block = {"type": "tool_result", "tool_use_id": call.id, "content": output, "is_error": failed}
    message: Json = {"type": "user", "message": {"role": "user", "content": [block]}}
    if failed:
        message["tool_use_result"] = f"Error: {output}"
    elif call.kind == "run":
        # Left empty, so that a BIG step makes a line of about the size that it names.
        message["tool_use_result"] = {"stdout": "", "stderr": "", "interrupted": False}
    if result.status not in ("ok", "failed"):
        kind = "permission-rule" if result.status == "denied" else "user-rejected"
        message["tool_result_meta"] = [{"id": call.id, "non_execution_kind": kind}]
    return message


def api_error(ending: Ending) -> Json:
    """What an `assistant` message has besides its text, when it stands for a failed call."""
    members = {"is_api_error_message": True, "api_error_status": _status(ending)}
    if ending.outcome == "limited":
        info = {"status": "rejected", "resetsAt": ending.resets_at, "rateLimitType": "five_hour"}
        limit = {"api_error": "usage_limit_reached", "api_error_params": {"rate_limit_info": info}}
        return members | {"error": "rate_limit"} | limit
    kinds = {401: "authentication_failed", 429: "rate_limit"}
    return members | {"error": kinds.get(_status(ending), "server_error")}


def error_text(ending: Ending) -> str:
    if ending.outcome == "limited":
        return "You have reached your usage limit."
    return f"API Error: {ending.http_status} {ending.message}"


def result(ending: Ending, model: str, calls: int, calls_in_all: int) -> Json:
    spent = {
        "inputTokens": calls * TOKENS_IN,
        "outputTokens": calls * TOKENS_OUT,
        "costUSD": calls * COST_PER_CALL_USD,
    }
    message = {
        "type": "result",
        "subtype": "success",
        "is_error": ending.outcome != "completed",
        "total_cost_usd": calls_in_all * COST_PER_CALL_USD,
        "model_usage_since_last_result": {model: spent} if calls else {},
    }
    if ending.outcome == "completed":
        return message | {"terminal_reason": "completed", "result": "done"}
    if ending.outcome == "interrupted":
        aborted = {"subtype": "error_during_execution", "terminal_reason": "aborted_streaming"}
        return message | aborted | {"errors": []}
    failure = {"api_error_status": _status(ending), "result": error_text(ending)}
    return message | {"terminal_reason": "api_error"} | failure


def refused_resume(reason: str) -> Json:
    failure = {"subtype": "error_during_execution", "is_error": True, "errors": [reason]}
    return {"type": "result", "total_cost_usd": 0} | failure


def _status(ending: Ending) -> int:
    return ending.http_status or 429
