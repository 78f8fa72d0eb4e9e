"""How a merge, an update or a fetch went, for the command and the dashboard alike."""

import shlex

from nucleic.api import Fetched, MergeResult, UpdateResult
from nucleic.cli.views.diffs import FILES_SHOWN_MAX, files
from nucleic.core.text.display import revealed
from nucleic.core.text.excerpts import is_long, last_lines

HOW_TO_SET_A_CHECK = (
    'To have merges tested first, put a line such as check = "make test" in .nucleic.toml, '
    "then run: nucleic trust"
)


def success_text(result: MergeResult) -> tuple[str, str]:
    """Returns the text and the style for a merge that succeeded."""
    if result.outcome == "up_to_date":
        return f"· {result.name} has nothing new: {result.target} is up to date.", "dim"
    check = "check passed" if result.checked else "no check is set, so nothing was run"
    facts = f"{files(len(result.files))}, {check}"
    if result.commit is None:
        return f"✓ {result.name} would land on {result.target} ({facts}).", "green"
    return f"✓ {result.name} landed on {result.target} as {result.commit[:10]} ({facts}).", "green"


def update_text(result: UpdateResult) -> tuple[str, str]:
    """Returns the text and the style for an update that succeeded."""
    if result.outcome == "up_to_date":
        return f"· {result.name} is up to date with {result.target}.", "dim"
    commits = "1 new commit" if result.commits == 1 else f"{result.commits} new commits"
    changed = f"{files(len(result.files))} changed"
    return f"✓ {result.name} now has {commits} of {result.target} ({changed}).", "green"


def fetched_text(fetched: Fetched) -> str:
    where = f"the branch {fetched.branch}, at {fetched.commit[:10]}"
    lines = [f"✓ The work of {fetched.name} is in {where}."]
    if fetched.has_uncommitted:
        lines.append("  Its last commit holds what the agent had not committed.")
    if left_out := fetched.left_out:
        names = ", ".join(left_out[:FILES_SHOWN_MAX] + ["…"] * (len(left_out) > FILES_SHOWN_MAX))
        lines.append(f"  It lacks {files(len(left_out))} that stayed behind: {revealed(names)}")
    return "\n".join(lines)


def command_to_see(fetched: Fetched) -> str:
    """It does not check the branch out, because the next fetch could then not move it."""
    return shlex.join(["git", "-C", fetched.repo, "diff", f"HEAD...{fetched.branch}"])


def is_unchecked(result: MergeResult) -> bool:
    return result.outcome in ("landed", "would_land") and not result.checked


def output_lines(result: MergeResult) -> list[str]:
    """The end of what a check, a hook or git printed."""
    output = result.output or ""
    lines = last_lines(output)
    if is_long(output):
        # The result's message says where the full output is.
        is_kept = result.code in ("check_failed", "setup_failed")
        lines.insert(0, "…" if is_kept else "… (nucleic merge with --json has the earlier lines)")
    return quoted(lines)


def output_tail(output: str | None) -> list[str]:
    return quoted(["…"] * is_long(output or "") + last_lines(output or ""))


def quoted(lines: list[str]) -> list[str]:
    return [f"  │ {line}" for line in lines]
