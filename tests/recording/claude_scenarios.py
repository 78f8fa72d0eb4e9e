"""What is recorded from the real Claude Code."""

import json

from nucleic.adapters.base import Asked, Received, ResumeRefused, Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import BackgroundChanged, TextDelta, TurnFinished

ALLOW = Decision(allow=True)
RESETS_AT = 1_900_000_000
ID_PATTERNS = (
    r"\ba[0-9a-f]{16}\b",  # Subagents.
    r"\b[0-9a-z]{9}-[0-9a-f]{8}\b",  # Runs of a task.
    r"(?:^|(?<=/tasks/))b[0-9a-z]{8}(?=$|\.output)",  # Background commands.
    r"(?<=/plans/)[\w-]+",
)


def tool(name, **given):
    return f"TOOL: {name} {json.dumps(given)}"


def decided(agent, script, *decisions):
    agent.prompt(script)
    for decision in decisions:
        agent.decide(agent.until(Asked).key, decision)
    return agent.until(TurnFinished)


def text(stage):
    agent = stage.ready()
    agent.turn("THINK: Let me see.\nSTREAM: 3 0\nSAY: héllo 世界 🙂")
    agent.turn("RECALL:")


def allow(stage):
    decided(stage.ready(), "RUN: touch a\nRUN: touch b; exit 3", ALLOW, ALLOW)


def changed_input(stage):
    decided(stage.ready(), "RUN: touch a", Decision(allow=True, input={"command": "touch b"}))


def deny(stage):
    denials = Decision(allow=False, message="Not now."), Decision(allow=False, stop=True)
    decided(stage.ready(), "RUN: touch a\nRUN: touch b", *denials)


def edit(stage):
    path = stage.worktree / "notes.txt"
    change = tool("Edit", file_path=str(path), old_string="one", new_string="two")
    decided(stage.ready(), f"WRITE: {path} one\n{change}", ALLOW, ALLOW)


def parallel(stage):
    reads = []
    for name in "ab":
        (stage.root / name).write_text(name)
        reads.append(tool("Read", file_path=str(stage.root / name)))
    agent = stage.ready()
    agent.prompt("\nALSO: ".join(reads))
    first, second = agent.until(Asked), agent.until(Asked)
    agent.decide(second.key, ALLOW)
    agent.decide(first.key, Decision(allow=False))
    agent.until(TurnFinished)


def question(stage):
    options = [{"label": colour, "description": colour} for colour in ("red", "blue")]
    asked = {"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}
    answer = Decision(allow=True, answers=("blue",))
    decided(stage.ready(), tool("AskUserQuestion", questions=[asked]), answer)


def plan(stage):
    script = f"WRITE: $PLAN_FILE Do it.\n{tool('ExitPlanMode', plan='Do it.')}"
    decided(stage.ready(plan=True), script, ALLOW, ALLOW)


def interrupt_text(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 1000 200")
    agent.until(TextDelta)
    agent.interrupt()
    agent.until(TurnFinished)


def interrupt_at_once(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 1000 200")
    agent.interrupt()
    agent.until(TurnFinished)
    agent.turn("hello")


def withdrawn(stage):
    agent = stage.ready()
    agent.prompt("RUN: touch a")
    agent.until(Asked)
    agent.steer("SAY: never taken up")
    agent.interrupt()
    agent.until(TurnFinished)


def steer_in_tool(stage):
    agent = stage.ready()
    agent.prompt("RUN: touch a")
    request = agent.until(Asked)
    agent.steer("SAY: steered")
    agent.decide(request.key, ALLOW)
    agent.until(TurnFinished)


def steer_in_text(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 3 300")
    agent.until(TextDelta)
    agent.steer("SAY: steered")
    agent.until(Received)
    agent.until(TurnFinished)


def subagent(stage):
    agent = stage.ready()
    decided(agent, tool("Agent", description="Help", prompt="STREAM: 1 500\nRUN: touch a"), ALLOW)
    agent.decide(agent.until(Asked).key, ALLOW)
    agent.until(BackgroundChanged)


def background_command(stage):
    agent = stage.ready()
    command = "until test -e go; do sleep 0.02; done; touch a"
    decided(agent, tool("Bash", command=command, run_in_background=True), ALLOW)
    (stage.worktree / "go").touch()
    agent.until(BackgroundChanged)


def background_stopped(stage):
    agent = stage.ready()
    decided(agent, tool("Bash", command="sleep 600", run_in_background=True), ALLOW)
    agent.interrupt()
    agent.until(BackgroundChanged)


def resume(stage):
    first = stage.ready()
    first.turn("remember me")
    first.kill()
    stage.ready(resume_id=first.adapter.launch.new_id).turn("RECALL:")


def resume_refused(stage):
    agent = stage.launch(resume_id="11111111-1111-4111-8111-111111111111")
    agent.until(ResumeRefused)
    agent.exited()


def slash_commands(stage):
    agent = stage.ready()
    for prompt in ("hello", "/compact", "/clear"):
        agent.turn(prompt)


def failed_tool(stage):
    decided(stage.ready(), tool("Read", file_path=str(stage.worktree / "absent")), ALLOW)


def api_error(stage):
    stage.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    stage.ready().turn("FAIL: 500")


def login_refused(stage):
    agent = stage.ready()
    agent.prompt("FAIL: 401")
    agent.until(Unusable)


def logged_out(stage):
    del stage.env["ANTHROPIC_API_KEY"]
    agent = stage.ready()
    agent.prompt("hello")
    agent.until(Unusable)


def usage_limit(stage):
    # Claude heeds the limit's headers only under a subscription.
    stage.env["CLAUDE_CODE_OAUTH_TOKEN"] = stage.env.pop("ANTHROPIC_API_KEY")
    stage.ready().turn(f"LIMIT: {RESETS_AT}")


SCENARIOS = [
    *(text, allow, changed_input, deny, edit, parallel, question, plan, failed_tool),
    *(interrupt_text, interrupt_at_once, withdrawn, steer_in_tool, steer_in_text),
    *(subagent, background_command, background_stopped, resume, resume_refused, slash_commands),
    *(api_error, login_refused, logged_out, usage_limit),
]

# Catalogues and statistics, which are long and full of the vendor's own descriptions.
_LEFT_OUT = {
    *("agents", "available_output_styles", "capabilities", "commands", "models", "plugins"),
    *("skills", "slash_commands", "terminal_slash_commands", "tools", "subagent_stats"),
    *("messaging_socket_path", "permission_suggestions", "modelUsage", "written_at", "timestamp"),
}
_PROSE_CHARS_MIN = 60


def redact(message):
    # Tool results hold Claude's instructions to its model, and API errors its advice.
    if message["type"] == "user" or message.get("api_error_status") == 500:
        message = _without_prose(message)
    return _without_catalogues(message)


def _without_catalogues(value):
    if not isinstance(value, dict):
        return value
    return {key: _without_catalogues(item) for key, item in value.items() if key not in _LEFT_OUT}


def _without_prose(value):
    if isinstance(value, dict):
        return {key: _without_prose(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_prose(item) for item in value]
    is_prose = isinstance(value, str) and len(value) >= _PROSE_CHARS_MIN and " " in value
    return "[left out]" if is_prose else value
