"""A home with a space in its path, as on macOS, keeps its worktrees in a folder without one."""

import shutil
from pathlib import Path

import pytest

from nucleic.approvals.session_policy import protected_paths
from nucleic.store.home import Home
from tests.support.repositories import make_repository

NO_SPACE = """'case $PWD in *" "*) exit 1;; esac'"""


@pytest.fixture
def nucleic(machine):
    return machine(home_name="Application Support")


def warnings(nucleic, check):
    return [f.message for f in nucleic.client.doctor() if f.check == check and f.level != "ok"]


def test_set_up_the_agent_and_the_check_all_run_in_a_path_without_a_space(nucleic):
    repo = make_repository(nucleic.root / "my repo")
    nucleic.configure(f'[repos."{repo}"]\nsetup = {NO_SPACE}\ncheck = {NO_SPACE}')
    session = nucleic.settle(nucleic.run("RUN: touch made", repo=repo, approve="auto"))
    assert Path(session.worktree).is_relative_to(nucleic.root / "home" / ".nucleic-work")
    nucleic.client.merge(session.id)
    assert (repo / "made").exists()
    nucleic.cli("rm", session.id)
    assert not Path(session.worktree).exists()


@pytest.mark.long
def test_earlier_worktrees_stay_and_both_folders_are_known(nucleic):
    # With this file in the way, the first session is placed as the first release placed it.
    (obstacle := nucleic.root / "home" / ".nucleic-work").touch()
    old = nucleic.settle(nucleic.run("hello"))
    assert Path(old.worktree).is_relative_to(nucleic.home)
    assert "have a space in their path" in "".join(warnings(nucleic, "home"))
    obstacle.unlink()
    new = nucleic.settle(nucleic.run("hello"))
    assert " " not in new.worktree and new.branch != old.branch
    nucleic.ask(old, "again")
    assert nucleic.show(old).worktree == old.worktree
    assert warnings(nucleic, "worktrees") == warnings(nucleic, "home") == []

    for session in (old, new):
        inner = nucleic.settle(nucleic.run("inner", repo=session.worktree))
        assert inner.repo == str(nucleic.repo)
        (stray := Path(session.worktree).with_name("stray")).mkdir()
        assert any(str(stray) in message for message in warnings(nucleic, "worktrees"))
        assert any(map(stray.is_relative_to, protected_paths(Home.at(nucleic.home))))


@pytest.mark.long
def test_the_folder_is_made_again_and_is_private(nucleic):
    first = nucleic.settle(nucleic.run("one"))
    nucleic.cli("rm", first.id)
    shutil.rmtree(nucleic.root / "home" / ".nucleic-work")
    second = nucleic.settle(nucleic.run("two"))
    root = Path(second.worktree).parents[2]
    assert (" " in str(root), root.stat().st_mode & 0o777) == (False, 0o700)
    root.chmod(0o755)
    assert warnings(nucleic, "home") == [f"Other users have access to {root}."]
