"""What is recorded from the real Codex, and what is left out of the recordings."""

import json
import sys
from pathlib import Path

from nucleic.adapters.base import Asked, ResumeRefused, Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import BackgroundChanged, TextDelta, TurnFinished, Usage
from tests.recording.driver import Driver, Stage

ALLOW, DENY = Decision(allow=True), Decision(allow=False)
MCP_SERVER = Path(__file__).with_name("shout_mcp_server.py")
# A quick command may end before Codex begins to stream its output.
RACY = ("message <item/commandExecution/outputDelta>",)

_THREAD_MEMBERS = ("id", "cwd", "cliVersion", "model", "parentThreadId", "status")


def config_file(stage: Stage) -> Path:
    return Path(stage.env["CODEX_HOME"]) / "config.toml"


def configure(stage: Stage, settings: str = "", tables: str = "") -> None:
    config = config_file(stage)
    config.write_text(f"{settings}\n{config.read_text()}\n{tables}\n")


def add_mcp_server(stage: Stage) -> None:
    command = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps([str(MCP_SERVER)])}"
    configure(stage, tables=f"[mcp_servers.loud]\n{command}\nrequired = true")


def decided_turn(agent: Driver, prompt: str, *decisions: Decision) -> TurnFinished:
    agent.prompt(prompt)
    for decision in decisions:
        agent.decide(agent.until(Asked).key, decision)
    return agent.until(TurnFinished)


def start_in_background(command: str) -> str:
    return f"JS: await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': 1})});"


def text(stage):
    agent = stage.ready()
    agent.turn("THINK: Let me see.\nSTREAM: 3 0")
    agent.turn("RECALL:")


def allow(stage):
    decided_turn(stage.ready(), 'RUN: echo "it\'s" | tee made.txt\nRUN: exit 3', ALLOW, ALLOW)


def deny(stage):
    decided_turn(stage.ready(), "RUN: touch made.txt\nWRITE: made.txt hello", DENY, DENY)


def deny_with_message(stage):
    decision = Decision(allow=False, message="SAY: Understood.")
    decided_turn(stage.ready(), "RUN: touch made.txt", decision)


def deny_and_stop(stage):
    decided_turn(stage.ready(), "WRITE: made.txt hello", Decision(allow=False, stop=True))


def edit(stage):
    (stage.worktree / "old.txt").write_text("one\ntwo\n")
    (stage.worktree / "gone.txt").write_text("bye\n")
    patch = "*** Update File: old.txt\n*** Move to: new.txt\n@@\n one\n-two\n+2\n"
    patch += "*** Delete File: gone.txt"
    decided_turn(stage.ready(), f"WRITE: made.txt hello\nPATCH: {json.dumps(patch)}", ALLOW, ALLOW)


def two_pending(stage):
    agent = stage.ready()
    agent.prompt("RUN: echo one\nALSO: RUN: echo two")
    first, second = agent.until(Asked), agent.until(Asked)
    agent.decide(second.key, DENY)
    agent.decide(first.key, ALLOW)
    agent.until(TurnFinished)


def interrupt_at_once(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 1 60000")
    agent.interrupt()
    agent.until(TurnFinished)


def interrupt_approval(stage):
    agent = stage.ready()
    agent.prompt("RUN: touch made.txt")
    asked = agent.until(Asked)
    agent.steer("SAY: This is never read.")
    agent.interrupt()
    agent.until(TurnFinished)
    agent.decide(asked.key, ALLOW)
    agent.turn("Go on.")


def interrupt_command(stage):
    agent = stage.ready()
    agent.prompt(f"{start_in_background('sleep 600')}\nSTREAM: 600 1000")
    agent.decide(agent.until(Asked).key, ALLOW)
    agent.until(TextDelta)
    agent.interrupt()
    agent.until(TurnFinished)
    agent.turn("Go on.")


def steer(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 600 300")
    agent.until(TextDelta)
    agent.steer("SAY: Steered.")
    agent.until(TurnFinished)


def resume(stage):
    first = stage.launch()
    native_id = first.ready().native_id
    first.turn("Remember this.")
    first.finish()
    stage.ready(resume_id=native_id, usage_cursor=first.all(Usage)[-1].cursor).turn("RECALL:")


def resume_refused(stage):
    stage.launch(resume_id="01900000-0000-7000-8000-000000000000").until(ResumeRefused)


def subagent(stage):
    agent = stage.ready()
    agent.prompt("BACKGROUND: RUN: echo from the subagent")
    agent.until(TurnFinished)
    asked = agent.all(Asked) or [agent.until(Asked)]
    agent.decide(asked[0].key, ALLOW)
    agent.until(BackgroundChanged, lambda changed: changed.tasks == 0)


def background_command(stage):
    agent = stage.ready()
    decided_turn(agent, start_in_background("sleep 600"), ALLOW)
    agent.interrupt()
    agent.until(BackgroundChanged, lambda changed: changed.tasks == 0)


def plan(stage):
    agent = stage.ready(plan=True)
    answer = Decision(allow=True, answers=("blue",))
    decided_turn(agent, "ASK: Which colour? | red | blue\nPLAN: Paint it.", answer, ALLOW)


def mcp_tool(stage):
    add_mcp_server(stage)
    call = 'JS: await tools.mcp__loud__shout({text: "hi"});'
    decided_turn(stage.ready(), f"{call}\n{call}", ALLOW, DENY)


def slash_commands(stage):
    agent = stage.ready()
    for prompt in ("Hello.", "/compact", "/new", "RECALL:"):
        agent.turn(prompt)


def api_error(stage):
    config = config_file(stage)
    config.write_text(
        config.read_text().replace("stream_max_retries = 0", "stream_max_retries = 1")
    )
    agent = stage.ready()
    agent.turn("FAIL: 500")
    agent.turn("Try again.")


def login_error(stage):
    agent = stage.ready()
    agent.prompt("FAIL: 401")
    agent.until(Unusable)


def usage_limit(stage):
    stage.ready().turn("LIMIT: 3600")


SCENARIOS = [
    *(text, allow, deny, deny_with_message, deny_and_stop, edit, two_pending),
    *(interrupt_at_once, interrupt_approval, interrupt_command, steer, resume, resume_refused),
    *(subagent, background_command, plan, mcp_tool, slash_commands),
    *(api_error, login_error, usage_limit),
]


def redact(message: dict) -> dict | None:
    if message.get("method") == "configWarning":
        return None  # It depends on what this machine has installed.
    return _redacted({name: value for name, value in message.items() if name != "emittedAtMs"})


def _redacted(value):
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "codexErrorInfo" in value:
        value = value | {
            name: "[left out]"
            for name in ("message", "additionalDetails")
            if value[name] and "scripted" not in value[name]
        }
    return {name: _member(name, item) for name, item in value.items()}


def _member(name: str, value):
    if value is None:
        return None
    match name:
        case "message" if value.startswith("Allow the"):
            return "[left out]"
        case "config":
            return {
                key: value[key] for key in ("model_provider", "projects", "default_permissions")
            }
        case "thread":
            return {key: value[key] for key in _THREAD_MEMBERS}
        case "origins":
            return {}
        case "userAgent":
            return value.partition(" ")[0]
        case "developer_instructions" | "serverName" if value != "loud":
            return "[left out]"
        case "processId":
            return "1"
        case "resetsAt":
            return 2_000_000_000
    return _redacted(value)
