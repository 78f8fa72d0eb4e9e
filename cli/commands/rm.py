"""`nucleic rm` and `restore`."""

import click

from nucleic.api import Removal
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.placed_sessions import last_seen
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.display import one_line

EXAMPLES = {
    "rm": ("nucleic rm --merged", "nucleic rm parser --force", "nucleic rm --group spike"),
    "restore": ("nucleic restore parser",),
}


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--merged", is_flag=True, help="Remove every inactive session whose work is merged.")
@click.option("--group", metavar="GROUP", help="Remove the sessions in this group.")
@click.option("--force", is_flag=True, help="Remove unmerged work too, and keep a rescue copy.")
@click.option("--purge", is_flag=True, help="Delete the transcript too.")
@json_option
@click.pass_obj
def rm(
    call: Invocation,
    sessions: tuple[str, ...],
    merged: bool,
    group: str | None,
    force: bool,
    purge: bool,
) -> int:
    """Stop sessions, and remove their worktrees and branches.

    It refuses to remove a session whose work has been neither merged nor pushed. With --merged,
    --group takes only the merged sessions of that group. `nucleic restore` brings one back.
    """
    if bool(sessions) == (merged or group is not None):
        raise click.UsageError("Name one or more sessions, or give --merged or --group.")
    ids = call.resolve_all(sessions) or _chosen(call, merged, group)
    done, code = [], int(Exit.DONE)
    placed = {id: seen for id in ids if (seen := last_seen(call, id))}
    for session in ids:
        try:
            done.append(call.client.remove(session, force=force, purge=purge, only_landed=merged))
        except NucleicError as error:
            code = max(code, call.report(error))
        else:
            if not call.as_json:
                node = placed[session].host if session in placed else None
                call.out.line(call.out.paint(removal_text(done[-1], node)))
    if call.as_json:
        call.out.json([removal.to_dict() for removal in done])
    never_started = {id for id, seen in placed.items() if seen.branch is None}
    if not ids:
        call.tell("No session at rest has landed its work, so nothing was changed.")
    elif kept := [r for r in done if not (r.purged or r.unlanded or r.id in never_started)]:
        which = kept[0].name if len(kept) == 1 else "SESSION"
        call.tell(f"To undo a removal: {NextCommand('restore', which)}")
    return code


def _chosen(call: Invocation, merged: bool, group: str | None) -> list[str]:
    if merged:
        return [s.id for s in call.client.landed_sessions() if group in (None, s.group)]
    if found := call.client.sessions(group=group):
        return [session.id for session in found]
    raise NucleicError(
        "unknown_group",
        f"Nothing was removed, because no session is in the group {group!r}.",
        Advice("see the groups with: ", NextCommand("ls")),
    )


@click.command()
@click.argument("removed", metavar="SESSION")
@json_option
@click.pass_obj
def restore(call: Invocation, removed: str) -> None:
    """Bring back a removed session, with its files and conversation.

    `nucleic ls --all` lists the removed sessions. Of several with one name, it takes the one that
    was removed last.
    """
    session = call.client.restore(removed)
    if call.as_json:
        call.out.json(session.to_dict())
        return
    where = f"on {session.host}" if session.cluster else f"in {session.worktree}"
    call.out.line(call.out.paint(f"Restored {session.name} {where}."))
    call.tell(f"Go on with: {NextCommand('send', session.name, 'TEXT')}")


def removal_text(removal: Removal, node: str | None = None) -> str:
    """`node` is that of a session on the cluster, where its refs and folders are."""
    there = f" on {node}" if node else ""
    lines = [f"Removed {removal.name}{' and its transcript' if removal.purged else ''}."]
    lines += (f"  this queued prompt never ran: {one_line(p)}" for p in removal.cancelled_prompts)
    if removal.unlanded:
        lines.append(f"  its unlanded work is in {removal.rescue_ref}{there}")
    if removal.rescue_folder:
        lines.append(f"  what git could not keep is in {removal.rescue_folder}{there}")
    if removal.restore and (removal.unlanded or removal.rescue_folder):
        lines.append(f"  restore it{there} with: {removal.restore}")
    if removal.unlanded and not removal.purged:
        lines.append(f"  or go on with the session itself: {NextCommand('restore', removal.name)}")
    if removal.kept_worktree:
        lines.append(
            f"  its worktree could not be checked, so it stays{there}: {removal.kept_worktree}"
        )
    if removal.kept_branch:
        lines.append(f"  its branch stays{there}: {removal.kept_branch}")
    return "\n".join(lines)
