"""`nucleic doctor` and `nucleic notify`."""

import click

from nucleic.api import Finding
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.core.errors import Exit
from nucleic.core.text.display import counted

EXAMPLES = {"doctor": ("nucleic doctor",), "notify": ("nucleic notify",)}

# In the order in which the findings are printed.
_MARKS = {"problem": ("✗", "bold red"), "warning": ("!", "yellow"), "ok": ("✓", "green")}
_NOTE_MARK = ("·", "dim")


@click.command()
@json_option
@click.pass_obj
def doctor(call: Invocation) -> int:
    """Check git, the agents, the service and the sessions.

    What needs action comes first. It exits with 1 if it finds a problem. It does not start the
    service or repair anything.
    """
    with spinning(call.err, lambda: "Checking"):
        findings = call.client.doctor()
    return _report(call, findings)


@click.command()
@json_option
@click.pass_obj
def notify(call: Invocation) -> int:
    """Send a test notification by each channel that is on.

    It exits with 1 if a channel fails. The channels are set under [notify] in config.toml.
    """
    with spinning(call.err, lambda: "Sending"):
        findings = call.client.test_notifications()
    if not findings:
        call.tell("Every channel is off.")
    return _report(call, findings)


def _report(call: Invocation, findings: list[Finding]) -> int:
    problems = sum(finding.level == "problem" for finding in findings)
    if call.as_json:
        call.out.json([finding.to_dict() for finding in findings])
    elif findings:
        paint, width = call.out.paint, max(len(finding.check) for finding in findings)
        needing_action = sum(finding.level != "ok" for finding in findings)
        for place, finding in enumerate(
            sorted(findings, key=lambda f: list(_MARKS).index(f.level))
        ):
            if place == needing_action > 0:
                call.out.line("")
            mark = paint(*(_NOTE_MARK if _is_note(finding) else _MARKS[finding.level]))
            call.out.line(f"{mark} {finding.check:{width}}  {paint(finding.message)}")
            if finding.fix:
                label = paint("try:", "dim") if finding.level == "ok" else paint("fix:", "bold")
                call.out.line(f"  {'':{width}}  {label} {paint(finding.fix)}")
        call.out.line(f"\n{counted(problems, 'problem') if problems else 'No problems'} found.")
    return Exit.ERROR if problems else Exit.DONE


def _is_note(finding: Finding) -> bool:
    """A tick beside "not installed" or "not gated" would say that this is as it should be."""
    return finding.level == "ok" and (finding.fix is not None or finding.check == "gating")
