"""`rm` on real repositories. The test stores commands itself, in place of the service."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.session.admission import admit
from nucleic.core.session.commands import Kill
from nucleic.core.transcript import events as e
from nucleic.operations import session_lock
from nucleic.operations.sessions import steering
from nucleic.store.home import Home
from nucleic.supervisor.sessions import offline_writes
from nucleic.worktrees.git import Git
from nucleic.worktrees.removal import deletion, ignored_files
from nucleic.worktrees.setup import creation
from nucleic.worktrees.setup.populate import populate_worktree
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository
from tests.support.sample_events import stored_session


def store(caller, session_id, command, command_id=None):
    folder = caller.home.session(session_id)
    if isinstance(command, Kill):
        offline_writes.carry_out_kill(caller.home, folder)
        return
    with offline_writes.writing(folder) as journal:
        journal.record([admit(journal.state, os.urandom(8).hex(), command)])


class Bench:
    def __init__(self, root):
        self.root, self.home = root, Home.at(root / "home")
        self.repo = make_repository(root / "my é repo")
        commit_files(self.repo, {".gitignore": "*.db\n__pycache__\n", "old": "old\n"})
        env = GIT_ENV | {"NUCLEIC_RUNTIME_DIR": str(root / "run")}
        self.client = Client(self.home.root, env=env)

    def place(self, name):
        return e.Place(
            repo=str(self.repo),
            git_dir=str(self.repo / ".git"),
            worktree=str(self.home.worktrees / "repo" / name),
            branch=f"nucleic/{name}",
            base="trunk",
            base_commit=git(self.repo, "rev-parse", "trunk"),
            target="trunk",
        )

    def start(self, name="task", *events, **fields):
        place = self.place(name)
        ready = e.WorktreeReady(admin_dir=creation.create(place, GIT_ENV))
        assert populate_worktree(place.repo, place.worktree, GIT_ENV) == []
        rows = (ready, e.Checkpoint(turn=0, lines_added=0), *events)
        folder = stored_session(
            self.home.root, *rows, session_id=name, name=name, place=place, **fields
        )
        ignored_files.remember(Git(place.worktree, GIT_ENV), folder.ignored)
        return Path(place.worktree)

    def refusal(self, name="task", **options):
        with pytest.raises(NucleicError) as raised:
            self.client.remove(name, **options)
        assert raised.value.exit_code == 5, raised.value
        return raised.value

    def restore(self, removal):
        subprocess.run(["sh", "-c", removal.restore], env=GIT_ENV, check=True)
        return Path(f"{self.repo}-rescued-{removal.id}")

    def squash(self, name):
        git(self.repo, "merge", "--squash", f"nucleic/{name}")
        git(self.repo, "commit", "--message", "By hand")

    def refs(self):
        return git(self.repo, "for-each-ref", "--format=%(refname:lstrip=1)").split()


@pytest.fixture
def bench(monkeypatch, tmp_path_factory):
    for module in (session_lock, steering):
        monkeypatch.setattr(module, "submit", store)
    return Bench(tmp_path_factory.mktemp("rm").resolve())


def test_unlanded_work_is_refused_by_name_and_the_printed_command_restores_it(bench):
    worktree = bench.start()
    commit_files(worktree, {"left": "behind"}, "On the branch")
    git(worktree, "checkout", "--detach", "trunk")
    head = commit_files(worktree, {"detached": "yes"}, "On no branch")
    (worktree / "__pycache__").mkdir()
    (worktree / "old").unlink()
    for name in ('q"é.md', "my data.db", "__pycache__/x"):
        (worktree / name).write_text(name)
    message = bench.refusal().message
    for item in ("On the branch", "On no branch", 'q"é.md', "old", "my data.db"):
        assert item in message
    assert "__pycache__" not in message
    assert bench.client.session("task").status == "idle"

    status = git(worktree, "status", "--porcelain")
    removal = bench.client.remove("task", force=True, purge=True)
    assert bench.refs() == ["heads/trunk", "nucleic/task/rescue"]
    assert list(worktree.parent.iterdir()) == bench.client.sessions(archived=True) == []
    assert "On the branch" in git(bench.repo, "log", removal.rescue_ref)
    restored = bench.restore(removal)
    assert git(restored, "rev-parse", "HEAD") == head
    assert git(restored, "status", "--porcelain") == status
    assert (restored / "my data.db").read_text() == "my data.db"


def test_merged_takes_what_landed_by_any_route_and_nothing_else(bench):
    names = ("squashed", "forwarded", "remote", "elsewhere", "pushed", "fresh", "more")
    trees = {name: bench.start(name) for name in names}
    tips = {name: commit_files(trees[name], {name: name}) for name in names if name != "fresh"}
    git(bench.repo, "merge", "--ff-only", "nucleic/forwarded")
    bench.squash("squashed")
    bench.squash("more")
    (trees["more"] / "more").write_text("since")
    git(trees["fresh"], "merge", "trunk")
    for name, ref in (("remote", "remotes/origin/trunk"), ("elsewhere", "heads/release")):
        git(bench.repo, "checkout", "--detach", "trunk")
        bench.squash(name)
        git(bench.repo, "update-ref", f"refs/{ref}", "HEAD")
    landing = f"refs/nucleic/elsewhere/landed/{git(bench.repo, 'rev-parse', 'release')}"
    git(bench.repo, "update-ref", landing, tips["elsewhere"])
    git(bench.repo, "update-ref", "refs/remotes/origin/nucleic/pushed", tips["pushed"])

    assert {session.name for session in bench.client.landed_sessions()} == set(names[:4])
    assert bench.refusal("fresh", only_landed=True).code == "not_landed"
    assert bench.client.remove("elsewhere", purge=True).rescue_ref is None
    assert not bench.client.remove("pushed").unlanded
    git(bench.repo, "update-ref", "-d", "refs/remotes/origin/nucleic/pushed")
    assert bench.client.remove("pushed", purge=True).unlanded
    assert [ref for ref in bench.refs() if ref.startswith("nucleic/")] == ["nucleic/pushed/rescue"]


def test_commits_inside_submodules_and_nested_repositories_are_refused_or_saved(bench):
    library = make_repository(bench.root / "library")
    for name in ("lib", "dropped", "untouched"):
        git(bench.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, name)
    git(bench.repo / "untouched", "checkout", "--detach")
    commit_files(bench.repo / "untouched", {"the user's": "own"})
    git(bench.repo, "commit", "--all", "--message", "Add libraries")
    worktree = bench.start()
    commits = {name: commit_files(worktree / name, {"new": name}) for name in ("lib", "dropped")}
    git(worktree, "submodule", "deinit", "--force", "dropped")
    (worktree / "lib" / "loose").write_text("loose")
    make_repository(worktree / "own")
    inside = bench.refusal().message.partition("nested repositories:")[2]
    assert inside.split() == ["lib", "own", "dropped", "(not", "checked", "out)"]

    removal = bench.client.remove("task", force=True)
    restored = bench.restore(removal)
    assert git(restored / "lib", "rev-parse", "HEAD") == commits["lib"]
    assert git(restored / "lib", "status", "--porcelain") == "?? loose"
    assert git(restored / "own", "log", "--format=%s") == "Start"
    dropped = Path(removal.rescue_folder, "modules", "dropped")
    assert git(dropped, "show", f"{commits['dropped']}:new") == "dropped"


def test_what_cannot_be_checked_is_kept_and_reported(bench):
    absent, broken, damaged = map(bench.start, ("absent", "broken", "damaged"))
    head = commit_files(absent, {"a": "a"})
    absent.rename(bench.root / "away")
    (broken / ".git").write_text("nonsense")
    (damaged / "work").write_text("work")
    bench.home.session("damaged").transcript.write_text("nonsense\n")
    assert [(o.kind, o.name) for o in bench.client.orphans()] == [("missing", "absent")]
    codes = [bench.refusal(name).code for name in ("absent", "broken", "damaged")]
    assert codes == ["worktree_missing", "unchecked", "damaged"]

    assert git(bench.restore(bench.client.remove("absent", force=True)), "rev-parse", "@") == head
    for worktree in (broken, damaged):
        assert bench.client.remove(worktree.name, force=True).kept_worktree == str(worktree)
    assert [orphan.path for orphan in bench.client.orphans()] == [str(broken), str(damaged)]
    assert (damaged / "work").exists()
    assert (bench.home.rescued / "damaged" / "session" / "transcript.ndjson").exists()

    homeless = bench.start("homeless")
    shutil.rmtree(bench.repo)
    assert bench.refusal("homeless").code == "unchecked"
    assert bench.client.remove("homeless", force=True, purge=True).kept_worktree == str(homeless)


def test_rm_touches_no_branch_or_folder_but_the_sessions_own(bench):
    worktree, other = bench.start(), bench.start("other")
    git(worktree, "checkout", "-b", "agents-own")
    git(bench.repo, "checkout", "nucleic/task")
    other.rename(bench.root / "away")
    git(bench.repo, "worktree", "unlock", other)
    assert bench.client.remove("task").kept_branch == "nucleic/task"
    (bench.root / "away").rename(other)
    assert git(other, "branch", "--show-current") == "nucleic/other"

    here = {"worktree": str(bench.repo), "branch": "trunk", "in_place": True}
    place = bench.place("here").model_copy(update=here)
    ready = e.WorktreeReady(admin_dir=place.git_dir)
    stored_session(bench.home.root, ready, session_id="here", name="here", place=place)
    (bench.repo / "mine").write_text("mine")
    before = bench.refs()
    bench.client.remove("here", force=True)
    assert (bench.refs(), git(bench.repo, "status", "--porcelain")) == (before, "?? mine")
    assert "heads/agents-own" in before


def test_a_failed_teardown_keeps_the_worktree_and_a_forced_one_cannot_destroy_work(bench):
    scripts = e.Scripts(teardown="echo $NUCLEIC_SESSION; rm -f data.db loose; exit 3")
    worktree = bench.start(scripts=scripts)
    assert "exited with code 3: task" in bench.refusal().message
    assert [r.event.text for r in bench.client.events("task") if r.kind == "script_output"] == [
        "task\n"
    ]
    for name in ("data.db", "loose"):
        (worktree / name).write_text(name)
    restored = bench.restore(bench.client.remove("task", force=True))
    assert [(restored / name).read_text() for name in ("data.db", "loose")] == ["data.db", "loose"]


def test_work_done_after_a_removal_was_cut_off_is_rescued_by_the_next(bench, monkeypatch):
    worktree = bench.start()
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "set_aside", lambda *_: os.rename("/nowhere", "/nowhere"))
        with pytest.raises(NucleicError, match="did not finish"):
            bench.client.remove("task")
    assert [orphan.kind for orphan in bench.client.orphans()] == ["half_removed"]
    (worktree / "late").write_text("late")
    assert bench.client.remove("task", purge=True).unlanded
    assert git(bench.repo, "show", "refs/nucleic/task/rescue:late") == "late"
    assert not worktree.exists()


def test_a_creation_that_failed_or_was_cut_off_leaves_nothing_in_the_way(bench):
    place = bench.place("task")
    creation.create(place, GIT_ENV)
    shutil.rmtree(place.worktree)  # As a kill leaves it, half-way through taking one back.
    creation.create(place, GIT_ENV)
    stored_session(bench.home.root, session_id="task", place=place)
    bench.client.remove("task")

    commit_files(bench.repo, {".gitattributes": "*.bin filter=lfs\n", "a.bin": "pointer"})
    git(bench.repo, "config", "filter.lfs.process", "missing-git-lfs filter-process")
    git(bench.repo, "config", "filter.lfs.required", "true")
    with pytest.raises(NucleicError, match=r"missing-git-lfs.*not found"):
        creation.create(bench.place("large"), GIT_ENV)
    assert bench.refs() == ["heads/trunk"]
    assert [*bench.repo.glob(".git/worktrees/*"), *bench.home.worktrees.glob("*/*")] == []


def test_background_work_needs_force_and_another_sessions_target_stays(bench):
    bench.start("task", e.BackgroundChanged(tasks=1))
    stacked = bench.place("stacked").model_copy(update={"target": "nucleic/task"})
    stored_session(bench.home.root, session_id="stacked", name="stacked", place=stacked)
    assert "background work" in bench.refusal().message
    assert bench.client.remove("task", force=True).kept_branch == "nucleic/task"
