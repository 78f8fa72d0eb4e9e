"""`nucleic check`."""

import click

from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.views import merges
from nucleic.core.text.display import revealed
from nucleic.core.text.excerpts import is_long, output_command

EXAMPLES = {"check": ("nucleic check parser",)}


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def check(call: Invocation, session: str) -> int:
    """Run the check on a session's merged result, and merge nothing.

    The verdict shows in `ls` until the session's files change. Exits with 5 if the check fails, or
    if a conflict keeps it from running.
    """
    call.standing = Standing("Nothing has landed, and there may be no verdict.", "run it again")
    result = call.client.check(call.resolve(session))
    if call.as_json:
        call.out.json(result.to_dict())
        return result.exit_code
    out, name = call.out, result.name
    lines = [out.paint(line) for line in merges.output_tail(result.output)]
    if result.verdict == "passed":
        merged = f", merged with {result.target}" if result.target else ""
        lines.append(out.paint(f"✓ {name} passes its check{merged}.", "green"))
    else:
        how = "fails its check" if result.verdict else "was not checked"
        why = call.for_host(revealed(result.message or ""))
        lines.append(f"{out.paint(f'✗ {name} {how}.', 'bold red')} {out.paint(why)}")
        lines.append(f"{out.paint('  fix:', 'bold')} {out.paint(result.fix or '')}")
    out.line("\n".join(lines))
    if result.verdict == "passed" and is_long(result.output or ""):
        call.tell(f"See all that it printed with: {output_command(name, 'check')}")
    return result.exit_code
