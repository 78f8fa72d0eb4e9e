"""Each kind of request from Codex: how it is shown, and how a decision is worded for it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from nucleic.adapters.codex import tools
from nucleic.adapters.codex.tools import Tool
from nucleic.adapters.fields import string
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action, Decision, Question
from nucleic.core.transcript.events import Request

_FORM_MODES = ("form", "openai/form", "openaiForm")


@dataclass(frozen=True)
class Reading:
    request: Request
    reply: Callable[[Decision], Json]
    can_stop: bool = False  # The reply by itself can end the turn.


# A reader takes the request's parameters and its thread's open tool calls by id. It raises if it
# cannot read them.
Reader = Callable[[Json, dict[str, Tool]], Reading]


def _command(params: Json, _: dict[str, Tool]) -> Reading:
    if network := params.get("networkApprovalContext"):
        url = f"{network['protocol']}://{network['host']}"
        facts = {"url": url, "command": params.get("command")}
        tool = Tool("network", one_line(url), facts, Action(verb="fetch", url=url))
    else:
        tool = tools.shell(params)
    usual = {"kind": "command", "environmentId": "local", "additionalPermissions": None}
    unusual = {key: params[key] for key in usual if params.get(key) not in (None, usual[key])}
    return Reading(_request(_widened(tool, unusual), params), _verdict, can_stop=True)


def _file_change(params: Json, open_tools: dict[str, Tool]) -> Reading:
    tool = open_tools[params["itemId"]]  # The request itself has neither path nor diff.
    if not tool.action.paths or tool.action.verb != "edit":
        raise ValueError("the item changes no file")
    unusual = {"grantRoot": params["grantRoot"]} if params.get("grantRoot") else {}
    return Reading(_request(_widened(tool, unusual), params), _verdict, can_stop=True)


def _permissions(params: Json, _: dict[str, Tool]) -> Reading:
    wanted = {name: value for name, value in params["permissions"].items() if value is not None}
    tool = Tool("request_permissions", one_line(json.dumps(wanted)), wanted, Action())

    def reply(decision: Decision) -> Json:
        return {"permissions": wanted if decision.allow else {}, "scope": "turn"}

    return Reading(_request(tool, params), reply)


def _user_input(params: Json, _: dict[str, Tool]) -> Reading:
    ids = [string(each["id"]) for each in params["questions"]]
    questions = [
        Question(
            text=each["question"],
            choices=tuple(option["label"] for option in each.get("options") or ()),
        )
        for each in params["questions"]
    ]

    def reply(decision: Decision) -> Json:
        answers = zip(ids, decision.answers if decision.allow else (), strict=False)
        return {"answers": {name: {"answers": [answer]} for name, answer in answers}}

    facts = {"questions": params["questions"]}
    tool = Tool("request_user_input", one_line(questions[0].text), facts, Action())
    return Reading(_asking(_request(tool, params), questions), reply)


def _elicitation(params: Json, open_tools: dict[str, Tool]) -> Reading:
    server, message, meta = params["serverName"], params["message"], params.get("_meta") or {}
    if params["mode"] not in (*_FORM_MODES, "url"):
        raise ValueError("an unknown mode")
    fields: Json = params.get("requestedSchema", {}).get("properties") or {}
    questions = [_field_question(name, schema, message) for name, schema in fields.items()]

    def reply(decision: Decision) -> Json:
        if not decision.allow:
            return {"action": "decline"}
        answers = zip(fields.items(), decision.answers, strict=False)
        content = {name: _field_value(answer, schema) for (name, schema), answer in answers}
        return {"action": "accept", "content": content}

    if meta.get("codex_approval_kind") == "mcp_tool_call" and "tool_name" in meta:
        tool = tools.mcp(server, meta["tool_name"], meta.get("tool_params", {}))
        # The request names no item, so the call is recognised by its name and input.
        item_id = next((key for key, each in open_tools.items() if each == tool), None)
        return Reading(_asking(_request(tool, {"itemId": item_id}), questions), reply)
    url = params.get("url")
    facts = {"message": message} | ({"url": url} if url else {})
    tool = Tool(f"mcp__{server}", one_line(f"{message} {url or ''}"), facts, Action(url=url))
    return Reading(_asking(_request(tool, {}), questions), reply)


READERS: dict[str, Reader] = {
    "item/commandExecution/requestApproval": _command,
    "item/fileChange/requestApproval": _file_change,
    "item/permissions/requestApproval": _permissions,
    "item/tool/requestUserInput": _user_input,
    "mcpServer/elicitation/request": _elicitation,
}


def _verdict(decision: Decision) -> Json:
    # Codex's wider grants are never used: one of them writes a rule into the user's home.
    return {"decision": "accept" if decision.allow else "cancel" if decision.stop else "decline"}


def _request(tool: Tool, params: Json) -> Request:
    return Request(
        tool=tool.name,
        tool_id=params.get("itemId"),
        summary=tool.summary,
        input=tool.input,
        action=tool.action,
        reason=params.get("reason"),
    )


def _asking(request: Request, questions: list[Question]) -> Request:
    if not questions:
        return request
    return request.model_copy(update={"approval_kind": "question", "questions": tuple(questions)})


def _widened(tool: Tool, unusual: Json) -> Tool:
    """Marks a request as `other` if it grants more than its command or diff shows."""
    if not unusual:
        return tool
    return replace(
        tool,
        summary=one_line(f"{json.dumps(unusual)} {tool.summary}"),
        input=tool.input | unusual,
        action=tool.action.model_copy(update={"verb": "other"}),
    )


def _field_question(name: str, schema: Json, message: str) -> Question:
    listed = schema.get("items", schema)
    titled = listed.get("oneOf") or listed.get("anyOf") or ()
    choices = listed.get("enum") or [each["const"] for each in titled]
    return Question(
        text=f"{message} ({schema.get('title') or name})",
        choices=("true", "false") if schema.get("type") == "boolean" else tuple(choices),
        multiple=schema.get("type") == "array",
    )


def _field_value(answer: str, schema: Json) -> object:
    """Converts an answer to the field's type. One that does not fit stays text, for the server."""
    kind = schema.get("type")
    if kind == "array":
        return [part.strip() for part in answer.split(",")]
    if kind == "boolean":
        return {"true": True, "false": False}.get(answer.lower(), answer)
    if kind in ("integer", "number") and answer.removeprefix("-").replace(".", "", 1).isdecimal():
        return float(answer) if "." in answer else int(answer)
    return answer
