"""The values inside fake-codex's messages. A test holds them to the recorded ones."""

import os
import shlex

from nucleic.fake_clis.wire import TOKENS_IN, TOKENS_OUT, Call, Ending, Json, Result, Verdict

VERSION = "0.177.3"
SANDBOXES = {
    "read-only": "readOnly",
    "workspace-write": "workspaceWrite",
    "danger-full-access": "dangerFullAccess",
}
_ITEM_STATUSES = {"ok": "completed", "denied": "declined", "failed": "failed"}
_VERDICTS = {
    "accept": Verdict(allow=True),
    "decline": Verdict(allow=False),
    "cancel": Verdict(allow=False, stop=True),
}


def opened_thread(thread_id: str, params: Json) -> Json:
    return {
        "thread": {"id": thread_id},
        "model": params.get("model") or "fake-model",
        "cwd": params["cwd"],
        "approvalPolicy": params["approvalPolicy"],
        "approvalsReviewer": params["approvalsReviewer"],
        "sandbox": {"type": SANDBOXES[params["sandbox"]]},
        "reasoningEffort": None,
    }


def turn(turn_id: str, ending: Ending | None = None) -> Json:
    status = "inProgress" if ending is None else ending.outcome.replace("limited", "failed")
    return {"id": turn_id, "items": [], "status": status, "error": ending and error(ending)}


def error(ending: Ending) -> Json | None:
    info: object
    if ending.outcome == "limited":
        message, info = "You have reached your usage limit.", "usageLimitExceeded"
    elif ending.outcome == "failed":
        message = f"unexpected status {ending.http_status}: {ending.message}"
        by_status = {401: {"httpConnectionFailed": {"httpStatusCode": 401}}}
        info = by_status.get(ending.http_status or 0, "other")
    else:
        return None
    return {"message": message, "codexErrorInfo": info, "additionalDetails": None}


def full_rate_limit(resets_at: int | None) -> Json:
    window = {"usedPercent": 100, "windowDurationMins": 300, "resetsAt": resets_at}
    return {"limitId": "codex", "primary": window}


def token_usage(model_calls: int) -> Json:
    def counts(calls: int) -> Json:
        return {"inputTokens": calls * TOKENS_IN, "outputTokens": calls * TOKENS_OUT}

    return {"total": counts(model_calls), "last": counts(1)}


def tool_item(call: Call, result: Result | None = None) -> Json:
    status = "inProgress" if result is None else _ITEM_STATUSES[result.status]
    if call.kind == "write":
        change = {"path": call.path, "kind": {"type": "add"}, "diff": call.text}
        return {"type": "fileChange", "id": call.id, "changes": [change], "status": status}
    return {
        "type": "commandExecution",
        "id": call.id,
        **_command(call),
        "status": status,
        "aggregatedOutput": (result and result.output) or None,
        "exitCode": result and result.exit_code,
    }


def request(call: Call) -> tuple[str, Json]:
    if call.kind == "write":
        return "item/fileChange/requestApproval", {"reason": None, "grantRoot": None}
    if call.kind == "run":
        return "item/commandExecution/requestApproval", {"kind": "command", **_command(call)}
    options = [{"label": choice, "description": choice} for choice in call.choices]
    question = {"id": "choice", "header": "Choice", "question": call.text, "options": options}
    return "item/tool/requestUserInput", {"questions": [question], "isBlocking": True}


def verdict(call: Call, response: Json) -> Verdict:
    """Raises for a reply that is not one of those that Nucleic may give."""
    if "error" in response:
        return Verdict(allow=False, message=response["error"]["message"])
    result = response["result"]
    if call.kind != "question":
        return _VERDICTS[result["decision"]]
    if result["answers"] == {}:
        return Verdict(allow=False)
    answers = result["answers"]["choice"]["answers"]
    if not isinstance(answers, list):
        raise TypeError("answers must be a list")
    return Verdict(allow=True, answers=tuple(answers))


def _command(call: Call) -> Json:
    return {"command": f"/bin/bash -lc {shlex.quote(call.command)}", "cwd": os.getcwd()}
