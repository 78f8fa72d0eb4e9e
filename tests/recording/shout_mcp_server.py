"""An MCP server on stdio. `shout` answers in capitals, and `survey` asks the user first."""

import json
import sys

TOOLS = [
    {"name": name, "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}
    for name in ("shout", "survey")
]
FORM = {
    "type": "object",
    "properties": {"age": {"type": "integer"}, "tea": {"type": "boolean"}},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def survey() -> str:
    params = {"message": "About you", "requestedSchema": FORM}
    send(id="survey", method="elicitation/create", params=params)
    return json.dumps(json.loads(sys.stdin.readline())["result"]["content"], sort_keys=True)


def result(method: str, params: dict) -> dict:
    if method == "initialize":
        about = {"serverInfo": {"name": "loud", "version": "1"}, "capabilities": {"tools": {}}}
        return about | {"protocolVersion": params["protocolVersion"]}
    if method == "tools/call":
        text = survey() if params["name"] == "survey" else params["arguments"]["text"].upper()
        return {"content": [{"type": "text", "text": text}]}
    return {"tools": TOOLS} if method == "tools/list" else {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            send(id=request["id"], result=result(request["method"], request.get("params", {})))
