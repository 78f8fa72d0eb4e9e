"""`nucleic rules`."""

from typing import Any, Literal

import click

from nucleic.cli.arguments.options import approve_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views.rules import explanation, rule_line, rule_table
from nucleic.core.risk import RISKS
from nucleic.core.text.display import counted

EXAMPLES = {
    "rules": (
        "nucleic rules add allow 'npm test *'",
        "nucleic rules add deny 'git push *' --everywhere",
        "nucleic rules add allow --tool 'mcp__linear__*'",
        "nucleic rules check 'npm test && git push'",
        "nucleic rules import claude --dry-run",
    )
}

repo_option = click.option(
    "--repo", metavar="PATH", help="The repository. Default: the current folder."
)


@click.group()
def rules() -> None:
    """Manage the rules that allow, ask about or deny tool calls."""


@rules.command("ls")
@click.option("--all", "everything", is_flag=True, help="Also list other repositories' rules.")
@repo_option
@json_option
@click.pass_obj
def list_rules(call: Invocation, everything: bool, repo: str | None) -> None:
    """List the rules that apply here."""
    found = call.client.rules(repo=repo, everything=everything)
    if call.as_json:
        call.out.json([rule.to_dict() for rule in found])
    elif found:
        call.out.line(rule_table(call.out, found))
    else:
        call.tell("No rules. Add one with: nucleic rules add allow 'npm test *'")
        call.tell("Or bring Claude Code's over with: nucleic rules import claude")


@rules.command()
@click.argument("effect", type=click.Choice(["allow", "ask", "deny"]))
@click.argument("command", required=False)
@click.option("--tool", metavar="NAME", help="Match a tool's name, in place of a command.")
@click.option("--read", metavar="PATH", help="Match files that are read.")
@click.option("--edit", metavar="PATH", help="Match files that are written.")
@click.option("--fetch", metavar="HOST", help="Match web requests.")
@click.option("--risk", type=click.Choice(RISKS), help="The highest risk to allow.")
@click.option("--session", metavar="SESSION", help="Apply the rule only to this session.")
@click.option("--everywhere", is_flag=True, help="Apply the rule in every repository.")
@repo_option
@json_option
@click.pass_obj
def add(
    call: Invocation,
    /,
    effect: Literal["allow", "ask", "deny"],
    session: str | None,
    everywhere: bool,
    repo: str | None,
    risk: Any,
    **patterns: str | None,
) -> None:
    """Save a rule for this repository. Deny beats ask, and ask beats allow."""
    given: list[tuple[Any, str]] = [(k, text) for k, text in patterns.items() if text is not None]
    if len(given) != 1:
        raise click.UsageError(
            "Give a command in quotes, or one of --tool, --read, --edit, --fetch."
        )
    [(kind, pattern)] = given
    session = session and call.resolve(session)
    rule = call.client.add_rule(
        effect, pattern, kind=kind, risk=risk, repo=repo, session=session, everywhere=everywhere
    )
    if call.as_json:
        call.out.json(rule.to_dict())
    else:
        call.out.line(rule_line(call.out, "Saved", rule))


@rules.command("rm")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
@click.pass_obj
def remove(call: Invocation, ids: tuple[str, ...]) -> None:
    """Remove rules."""
    removed = call.client.remove_rules(*ids)
    if call.as_json:
        call.out.json([rule.to_dict() for rule in removed])
    else:
        call.out.line("\n".join(rule_line(call.out, "Removed", rule) for rule in removed))


@rules.command("import")
@click.argument("agent", type=click.Choice(["claude"]), default="claude")
@click.option("--dry-run", is_flag=True, help="Show the rules, and save none.")
@repo_option
@json_option
@click.pass_obj
def import_rules(call: Invocation, agent: str, dry_run: bool, repo: str | None) -> None:
    """Import rules from an agent's own settings."""
    imported = call.client.import_claude_rules(repo=repo, dry_run=dry_run)
    if call.as_json:
        call.out.json(imported.to_dict())
        return
    if imported.rules:
        call.out.line(rule_table(call.out, imported.rules))
    for skipped in imported.skipped:
        call.tell(f"Left out {skipped['entry']} of {skipped['file']}: {skipped['why']}")
    call.tell(
        f"{'Would import' if dry_run else 'Imported'} {counted(len(imported.rules), 'rule')}."
    )


@rules.command()
@click.argument("command")
@approve_option
@repo_option
@json_option
@click.pass_obj
def check(call: Invocation, command: str, approve: Any, repo: str | None) -> None:
    """Explain how a command would be judged, without running it."""
    checked = call.client.check_command(command, cwd=repo, approve=approve)
    if call.as_json:
        call.out.json(checked.to_dict())
    else:
        call.out.line(explanation(call.out, checked))
