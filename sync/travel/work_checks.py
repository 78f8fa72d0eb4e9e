"""On a device: refuses work that would do harm here because it was made on another machine.

The host has neither the objects of Git LFS nor the keys of git-crypt. What an agent writes there
to such a file is therefore stored as it is: as a broken pointer, or as a secret in clear text.
"""

import hashlib
from collections.abc import Iterable, Sequence

from nucleic.worktrees.git import WORK_TIMEOUT_S, Git, nul_list
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.scratch import scratch_folder
from nucleic.worktrees.setup import hooks

_FILE_MODES = ("100644", "100755")
_EMPTY = {hashlib.new(kind, b"blob 0\0").hexdigest() for kind in ("sha1", "sha256")}


def require_filters_kept(git: Git, work: str, own: Sequence[str], *, with_commits: bool) -> None:
    """Allows such a file to be moved or deleted, and nothing more.

    `own` are the user's commits that the work began from, and that it lands on.
    """
    written = _written(git, work, own)
    if not written:
        return
    touched, final = {path for path, _ in written}, _files(git, work)
    stored: set[tuple[str, str]] = set()  # Each of the user's filtered blobs, with its filter.
    earlier = []
    for commit in dict.fromkeys(own):
        files = _files(git, commit)
        earlier.append(kinds := _filters(git, commit, {*files, *final, *touched}))
        stored |= {(blob, kinds[path]) for path, blob in files.items() if path in kinds}
    now = _filters(git, work, {*final, *touched})
    suspects = {
        (path, blob)
        for path, blob in final.items()
        if path in touched or all(now.get(path) != kinds.get(path) for kinds in earlier)
    }
    suspects |= {(path, blob) for path, blob in written if blob and with_commits}
    filtered = {blob for blob, _ in stored}

    def is_sound(path: str, blob: str) -> bool:
        if path in now:
            return (blob, now[path]) in stored
        return blob not in filtered and path not in earlier[-1]

    if bad := sorted({path for path, b in suspects if b not in _EMPTY and not is_sound(path, b)}):
        raise Refusal(
            "filtered_files",
            f"It changes {named(bad)} without Git LFS or git-crypt, which the host cannot use. "
            "They would land corrupt or in clear text.",
            "have its agent undo those changes, and make them here yourself"
            + "; if it has undone them, use --strategy squash" * with_commits,
            bad,
        )


def require_no_new_hooks(git: Git, repo: str, work: str, own: Sequence[str]) -> None:
    """Git looks for a relative `core.hooksPath` in the work, as soon as that is checked out."""
    folder = hooks.relative_folder(Git.at_root(repo, git.env))
    if folder is None:
        return
    inside = f"{folder.casefold()}/"
    paths = {
        path: f"{path.casefold()}/" for path, blob in _written(git, work, own, links=True) if blob
    }
    # A link in the place of the folder, or of one above it, can lead to hooks as well.
    if bad := sorted(
        p for p, own in paths.items() if own.startswith(inside) or inside.startswith(own)
    ):
        raise Refusal(
            "new_hooks",
            f"It brings {named(bad)}, which git could run here as your hooks.",
            "fetch it and read them, and then merge that branch with git",
            bad,
        )


def _written(
    git: Git, work: str, own: Sequence[str], *, links: bool = False
) -> set[tuple[str, str]]:
    """Lists each path that a new commit changed, with its blob, or with "" if it is no file."""
    commits = git.output("rev-list", work, "--not", *own, "--")
    options = ("--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-commit-id", "--no-renames")
    fields = git.run("diff-tree", *options, stdin=commits, timeout_s=WORK_TIMEOUT_S).split("\0")
    modes, written = (*_FILE_MODES, "120000") if links else _FILE_MODES, set()
    for change, path in zip(fields[:-1:2], fields[1::2], strict=True):
        # There is a colon for each parent, and then their modes and the result's, and their blobs.
        mode = change.lstrip(":").split()[change.count(":")]
        written.add((path, change.split()[-2] if mode in modes else ""))
    return written


def _files(git: Git, commit: str) -> dict[str, str]:
    listed = git.run("ls-tree", "-r", "-z", "--full-tree", commit, timeout_s=WORK_TIMEOUT_S)
    entries = (entry.partition("\t") for entry in listed.split("\0")[:-1])
    return {path: head.split()[2] for head, _, path in entries if head.startswith(_FILE_MODES)}


def _filters(git: Git, commit: str, paths: Iterable[str]) -> dict[str, str]:
    """Maps those of the paths that the commit gives to Git LFS or git-crypt to their filters."""
    with scratch_folder() as folder:
        own = git.having(GIT_INDEX_FILE=str(folder / "index"))
        own = own.configured({"core.sparseCheckout": "false", "core.splitIndex": "false"})
        own.run("read-tree", "--no-recurse-submodules", commit, timeout_s=WORK_TIMEOUT_S)
        asked = ("check-attr", "--cached", "-z", "--stdin", "filter")
        fields = own.run(*asked, stdin=nul_list(paths), timeout_s=WORK_TIMEOUT_S).split("\0")
    found = zip(fields[:-1:3], fields[2::3], strict=True)
    return {path: kind for path, kind in found if kind == "lfs" or kind.startswith("git-crypt")}
