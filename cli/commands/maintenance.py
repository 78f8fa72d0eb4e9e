"""`nucleic prune` and `nucleic repair`."""

import click
from rich.filesize import decimal

from nucleic.api import Pruned, Repair
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.screen import Screen
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table

EXAMPLES = {
    "prune": ("nucleic prune --dry-run", "nucleic prune --older-than 30"),
    "repair": ("nucleic repair ~/code/renamed",),
}

_OUTCOMES = {
    "freed": "freed",
    "would_free": "would be freed",
    "kept": "kept: its work is nowhere else",
}


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--dry-run", is_flag=True, help="Show what they hold, and delete nothing.")
@click.option(
    "--older-than",
    type=click.FloatRange(0),
    default=0,
    metavar="DAYS",
    help="Prune only sessions that were removed at least this long ago.",
)
@click.option("--force", is_flag=True, help="Also delete the named sessions' rescued work.")
@json_option
@click.pass_obj
def prune(
    call: Invocation, sessions: tuple[str, ...], dry_run: bool, older_than: float, force: bool
) -> None:
    """Show and free the disk space that removed sessions hold.

    It deletes their checkpoints from the repository. Transcripts stay, and so does any work that
    has neither landed nor been pushed.
    """
    found = call.client.prune(*sessions, older_than_days=older_than, dry_run=dry_run, force=force)
    if call.as_json:
        call.out.json([each.to_dict() for each in found])
        return
    call.out.line(_pruned_table(call.out, found) if found else "No removed session holds anything.")
    if freed := [each for each in found if each.outcome == "freed"]:
        done, held = sum(each.bytes_freed for each in freed), sum(each.bytes for each in freed)
        rest = " The rest is packed or shared, and git gc frees it once it is unused." * (
            done < held
        )
        call.out.line(f"Freed {decimal(done)}.{rest}")
    if kept := [each.id for each in found if each.outcome == "kept"]:
        call.tell(f"Delete what was kept, for good, with: nucleic prune --force {' '.join(kept)}")


@click.command()
@click.argument("path", required=False)
@json_option
@click.pass_obj
def repair(call: Invocation, path: str | None) -> None:
    """Reconnect sessions to a repository that was moved or renamed.

    PATH is its new folder, and the default is the current one. Its sessions, its approval rules,
    its table in config.toml and your trust in its .nucleic.toml all go with it.
    """
    done = call.client.repair(repo=path)
    if call.as_json:
        call.out.json(done.to_dict())
    else:
        call.out.line(call.out.paint(_repair_text(done)))


def _pruned_table(screen: Screen, found: list[Pruned]) -> str:
    return table(
        screen,
        [
            Column("SESSION", [each.name or f"{each.id} (purged)" for each in found]),
            Column("REMOVED", [labels.age(each.removed_at) for each in found], right=True),
            Column("SIZE", [decimal(each.bytes) for each in found], right=True),
            Column("OUTCOME", [_OUTCOMES[each.outcome] for each in found]),
            Column("REPO", [each.repo for each in found], drop_order=0),
        ],
    )


def _repair_text(done: Repair) -> str:
    if not (done.moved_from or done.sessions):
        return f"Nothing was changed, because no session has lost track of {done.repo}."
    lines = [f"The repository is now at {done.repo}. These have followed it:"]
    lines += [f"  sessions: {', '.join(done.sessions)}"] * bool(done.sessions)
    lines += [f"  approval rules: {done.rules}"] * bool(done.rules)
    lines += ["  your trust in its .nucleic.toml"] * done.trusted
    return "\n".join(lines)
