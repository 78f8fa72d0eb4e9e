"""What is recorded from each real ACP agent."""

from nucleic.adapters.base import Asked, ResumeRefused
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import TextDelta, TurnFinished

ID_PATTERNS = (r"\b(?:ses|msg|prt)_\w{26}\b", r"(?<=[a-z])[-_]\d{13}[-_]\w+")


def redact(message):
    """Leaves out the vendor's descriptions of its commands, modes and ways to log in."""
    if isinstance(message, list):
        return [redact(each) for each in message]
    if not isinstance(message, dict):
        return message
    if "command" in message:
        return message
    emptied = {"availableCommands", "authMethods", "availableModels"}
    kept = {key: value for key, value in message.items() if key != "description"}
    return {key: [] if key in emptied else redact(value) for key, value in kept.items()}


def decided(agent, script, *decisions):
    agent.prompt(script)
    for decision in decisions:
        agent.decide(agent.until(Asked).key, decision)
    return agent.until(TurnFinished)


def allow(stage):
    allowed = Decision(allow=True)
    decided(stage.ready(), "RUN: echo hi\nWRITE: a.txt one\nTHINK: why", allowed, allowed)


def deny(stage):
    agent = stage.ready()
    decided(agent, "RUN: touch a", Decision(allow=False))
    decided(agent, "RUN: touch b\nRUN: touch c", Decision(allow=False, stop=True))


def interrupt(stage):
    agent = stage.ready()
    agent.prompt("STREAM: 1000 100")
    agent.until(TextDelta)
    agent.interrupt()
    agent.until(TurnFinished)
    agent.prompt("RUN: touch a")
    agent.until(Asked)
    agent.interrupt()
    agent.until(TurnFinished)
    agent.turn("FAIL: 400")


def plan(stage):
    decided(stage.ready(plan=True), "SAY: First this, then that.", Decision(allow=True))


def resume(stage):
    first = stage.launch()
    native_id = first.ready().native_id
    first.turn("SAY: heliotrope")
    first.kill()
    stage.ready(resume_id=native_id).turn("RECALL:")


def resume_refused(stage):
    stage.launch(resume_id="ses_gone").until(ResumeRefused)


SCENARIOS = [allow, deny, interrupt, plan, resume, resume_refused]
