"""A snapshot lacks the deleted files, however many they are and whatever took their place."""

import shutil

import pytest

from nucleic.worktrees.snapshots.capture import snapshot
from tests.operations.offline_sessions import OfflineSessions
from tests.support.files import write
from tests.support.repositories import commit_files
from tests.support.sandboxes import require_sandbox


@pytest.mark.parametrize("is_sandboxed", [False, True])
@pytest.mark.parametrize(("count", "refused"), [(1, []), (1, ["git~1"]), (200, [])])
def test_deleted_files_go_and_new_ones_come(tmp_path, is_sandboxed, count, refused):
    if is_sandboxed:
        require_sandbox()
    offline = OfflineSessions(tmp_path)
    offline.is_sandboxed = is_sandboxed
    plain = ["--refresh", "now-a-folder", *(f"{number} é.txt" for number in range(count))]
    commit_files(offline.repo, dict.fromkeys([*plain, "now-a-link/file", "kept/file"], "old\n"))
    tree, git = offline.session("one"), offline.git("one")
    before = set(git.run("ls-files", "-z").split("\0"))
    for name in plain:
        (tree / name).unlink()
    shutil.rmtree(tree / "now-a-link")
    (tree / "now-a-link").symlink_to("kept")
    write(tree, dict.fromkeys(["now-a-folder/file", "kept/file", *refused], "new\n"))

    work = snapshot(git, for_checkpoint=True)

    after = set(git.run("ls-tree", "-r", "-z", "--name-only", work.tree).split("\0"))
    assert before - after == {*plain, "now-a-link/file"}
    assert after - before == {"now-a-folder/file", "now-a-link"}
    assert git.run("cat-file", "blob", f"{work.tree}:kept/file") == "new"
    assert [each.label for each in work.left_out] == refused
