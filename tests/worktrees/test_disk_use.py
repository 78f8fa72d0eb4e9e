"""What an agent leaves in its worktree neither fills the user's repository nor gets lost."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.files import program, write
from tests.support.repositories import commit_files, git

pytestmark = pytest.mark.long

MIB = 2**20


def objects_of(nucleic):
    files = (nucleic.repo / ".git/objects").rglob("*")
    return {file: file.stat().st_size for file in files if file.is_file()}


def stored_bytes(nucleic):
    return sum(objects_of(nucleic).values())


def with_files(nucleic, files, **options):
    session = nucleic.settle(nucleic.run("SAY: hi", **options))
    write(Path(session.worktree), files)
    nucleic.ask(session, "SAY: again")
    nucleic.until_marked(session)
    return nucleic.show(session), Path(session.worktree)


def changed(nucleic, session):
    return [file.path for file in nucleic.client.diff(session.id, patch=False).files]


def test_a_large_file_stays_out_with_a_notice_and_is_neither_lost_nor_landed(nucleic):
    large = os.urandom(11 * MIB)
    session, worktree = with_files(nucleic, {"dump.bin": large, "code.py": "code"})
    write(worktree, {"dump.bin": large + b"more"})
    nucleic.ask(session, "SAY: appended")
    assert nucleic.notice_codes(session) == ["files_left_out"]
    assert "idle (files left out)" in nucleic.cli("ls").stdout
    assert changed(nucleic, session) == ["code.py", "dump.bin"]
    nucleic.client.rewind(session.id, 1)
    nucleic.client.undo_rewind(session.id)

    [merged] = nucleic.client.merge(session.id)
    assert (merged.files, merged.left_out) == (["code.py"], ["dump.bin (over 10 MiB)"])
    assert any("do not land" in text and "dump.bin" in text for text in nucleic.notices)
    assert nucleic.client.landed_sessions() == []
    assert "dump.bin" in nucleic.cli("rm", session.name, code=5).stderr
    removal = nucleic.client.remove(session.id, force=True, purge=True)
    assert Path(removal.rescue_folder, "files/dump.bin").read_bytes() == large + b"more"
    assert stored_bytes(nucleic) < MIB


def test_a_large_tracked_file_is_copied_only_when_it_lands(nucleic):
    commit_files(nucleic.repo, {"data.db": "small"})
    session, worktree = with_files(nucleic, {"data.db": os.urandom(11 * MIB), "code.py": "code"})
    large = (worktree / "data.db").read_bytes()
    nucleic.client.rewind(session.id, 1)
    assert changed(nucleic, session) == ["data.db"]
    assert stored_bytes(nucleic) < MIB
    nucleic.client.merge(session.id)
    assert (nucleic.repo / "data.db").read_bytes() == large


def test_a_flood_of_new_files_stays_out_and_the_source_beside_it_stays_in(nucleic):
    flood = {f"app/vendor/{n // 100}/{n}.js": str(n) for n in range(5001)}
    session, _ = with_files(nucleic, flood | {"app/main.js": "main"})
    assert session.left_out == ["app/vendor/ (5,001 new files, 0 MiB)"]
    assert changed(nucleic, session) == ["app/main.js"]
    removal = nucleic.client.remove(session.id, force=True)
    assert len(list(Path(removal.rescue_folder).rglob("*.js"))) == 5001
    assert len(objects_of(nucleic)) < 100


def test_looking_leaves_nothing_behind(nucleic):
    one, worktree = with_files(nucleic, {})
    two, _ = with_files(nucleic, {"new.bin": "two"})
    write(worktree, {"new.bin": os.urandom(MIB)})
    before = objects_of(nucleic)
    assert changed(nucleic, one) == ["new.bin"]
    assert nucleic.client.diff(one.id, two.id).files and nucleic.client.conflicts()
    assert nucleic.client.landed_sessions() == []
    rehearsed = nucleic.client.merge(one.id, two.id, dry_run=True)
    assert [result.outcome for result in rehearsed] == ["would_land", "conflict"]
    nucleic.cli("rm", one.name, code=5)
    assert objects_of(nucleic) == before


@pytest.mark.parametrize("how", ["purge", "prune"])
def test_the_room_comes_back_and_the_users_own_objects_stay(nucleic, how):
    shared = os.urandom(1000).hex()
    commit_files(nucleic.repo, {"history.txt": shared})
    commit_files(nucleic.repo, {"history.txt": "newer"})
    write(nucleic.repo, {"README.md": "a dropped stash"})
    dropped = git(nucleic.repo, "stash", "create")
    git(nucleic.repo, "checkout", ".")
    files = {f"tmp/{n}": os.urandom(10_000) for n in range(300)}
    session, worktree = with_files(nucleic, files | {"tmp/old": shared, "code.py": "code"})
    shutil.rmtree(worktree / "tmp")
    nucleic.client.merge(session.id)
    assert stored_bytes(nucleic) > 3_000_000

    nucleic.client.remove(session.id, purge=how == "purge")
    if how == "prune":
        assert nucleic.client.prune(older_than_days=1) == []
        [shown] = nucleic.json("prune", "--dry-run")
        assert shown["outcome"] == "would_free" and stored_bytes(nucleic) > shown["bytes"] > 3e6
        assert "Freed 3." in nucleic.cli("prune").stdout
        assert changed(nucleic, session) == ["code.py"]
    assert stored_bytes(nucleic) < 100_000
    git(nucleic.repo, "fsck", "--strict")
    assert git(nucleic.repo, "show", f"{dropped}:README.md") == "a dropped stash"


def test_prune_keeps_work_that_is_nowhere_else_until_it_is_named_and_forced(nucleic):
    ids = [with_files(nucleic, {"work.txt": name}, name=name)[0].id for name in ("one", "two")]
    nucleic.client.remove("one", force=True)
    nucleic.client.remove("two", force=True, purge=True)
    assert {p.id: p.outcome for p in nucleic.client.prune()} == dict.fromkeys(ids, "kept")
    nucleic.cli("prune", "--force", code=2)
    assert [p.outcome for p in nucleic.client.prune(*ids, force=True)] == ["freed", "freed"]
    assert git(nucleic.repo, "for-each-ref", "refs/nucleic") == ""


def repository_with_no_commit(nucleic, worktree):
    git(worktree, "init", "--quiet", "bad")
    write(worktree, {"bad/file": "only here"})
    return "bad/file"


def name_that_git_forbids(nucleic, worktree):
    write(worktree, {"bad/git~1/file": "only here"})
    return "bad/git~1/file"


def file_that_a_filter_rejects(nucleic, worktree):
    git(nucleic.repo, "config", "filter.strict.clean", "false")
    git(nucleic.repo, "config", "filter.strict.required", "true")
    write(nucleic.repo, {".git/info/attributes": "bad filter=strict\n"})
    write(worktree, {"bad": "only here"})
    return "bad"


@pytest.mark.parametrize(
    "make", [repository_with_no_commit, name_that_git_forbids, file_that_a_filter_rejects]
)
def test_a_path_that_git_refuses_is_named_and_the_rest_works(nucleic, make):
    session, worktree = with_files(nucleic, {"a.txt": "a", "z.txt": "z"})
    path = make(nucleic, worktree)
    nucleic.ask(session, "SAY: made")
    [named] = nucleic.show(session).left_out
    assert named.startswith("bad") and "git refuses" in named
    assert changed(nucleic, session) == ["a.txt", "z.txt"]
    assert nucleic.client.rewind(session.id, 1).files == ["a.txt", "z.txt"]
    nucleic.client.undo_rewind(session.id)
    assert nucleic.client.merge(session.id)[0].files == ["a.txt", "z.txt"]
    removal = nucleic.client.remove(session.id, force=True)
    assert Path(removal.rescue_folder, "files", path).read_text() == "only here"


def test_no_command_starts_a_process_for_each_file(nucleic):
    def files(text):
        return {f"many/{n}.txt": f"{text} {n}\n" for n in range(250)}

    commit_files(nucleic.repo, files("base"))
    session, _ = with_files(nucleic, files("ours"))
    commit_files(nucleic.repo, files("theirs"))
    nucleic.client.merge(session.id, fix=True)
    nucleic.settle(session)
    calls = nucleic.root / "calls"
    program(nucleic.root / "counting/git", f'echo >> {calls}; exec {shutil.which("git")} "$@"')
    client = nucleic.client_with(PATH=f"{nucleic.root}/counting:{nucleic.env['PATH']}")
    [refused] = client.merge(session.id)
    assert (refused.code, len(refused.files)) == ("unresolved", 250)
    assert len(client.conflicts()[0].files) == 250
    client.remove(session.id, force=True)
    assert len(calls.read_text()) < 250
