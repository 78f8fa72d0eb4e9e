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


class OfflineRemovals:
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
def offline(monkeypatch, tmp_path_factory):
    for module in (session_lock, steering):
        monkeypatch.setattr(module, "submit", store)
    return OfflineRemovals(tmp_path_factory.mktemp("rm").resolve())


def test_unlanded_work_is_refused_by_name_and_the_printed_command_restores_it(offline):
    worktree = offline.start()
    commit_files(worktree, {"left": "behind"}, "On the branch")
    git(worktree, "checkout", "--detach", "trunk")
    head = commit_files(worktree, {"detached": "yes"}, "On no branch")
    (worktree / "__pycache__").mkdir()
    (worktree / "old").unlink()
    for name in ('q"é.md', "my data.db", "__pycache__/x"):
        (worktree / name).write_text(name)
    message = offline.refusal().message
    for item in ("On the branch", "On no branch", 'q"é.md', "old", "my data.db"):
        assert item in message
    assert "__pycache__" not in message
    assert offline.client.session("task").status == "idle"

    status = git(worktree, "status", "--porcelain")
    removal = offline.client.remove("task", force=True, purge=True)
    assert offline.refs() == ["heads/trunk", "nucleic/task/rescue"]
    assert list(worktree.parent.iterdir()) == offline.client.sessions(archived=True) == []
    assert "On the branch" in git(offline.repo, "log", removal.rescue_ref)
    restored = offline.restore(removal)
    assert git(restored, "rev-parse", "HEAD") == head
    assert git(restored, "status", "--porcelain") == status
    assert (restored / "my data.db").read_text() == "my data.db"


def test_merged_takes_what_landed_by_any_route_and_nothing_else(offline):
    names = ("squashed", "forwarded", "remote", "elsewhere", "pushed", "fresh", "more")
    trees = {name: offline.start(name) for name in names}
    tips = {name: commit_files(trees[name], {name: name}) for name in names if name != "fresh"}
    git(offline.repo, "merge", "--ff-only", "nucleic/forwarded")
    offline.squash("squashed")
    offline.squash("more")
    (trees["more"] / "more").write_text("since")
    git(trees["fresh"], "merge", "trunk")
    for name, ref in (("remote", "remotes/origin/trunk"), ("elsewhere", "heads/release")):
        git(offline.repo, "checkout", "--detach", "trunk")
        offline.squash(name)
        git(offline.repo, "update-ref", f"refs/{ref}", "HEAD")
    landing = f"refs/nucleic/elsewhere/landed/{git(offline.repo, 'rev-parse', 'release')}"
    git(offline.repo, "update-ref", landing, tips["elsewhere"])
    git(offline.repo, "update-ref", "refs/remotes/origin/nucleic/pushed", tips["pushed"])

    assert {session.name for session in offline.client.landed_sessions()} == set(names[:4])
    assert offline.refusal("fresh", only_landed=True).code == "not_landed"
    assert offline.client.remove("elsewhere", purge=True).rescue_ref is None
    assert not offline.client.remove("pushed").unlanded
    git(offline.repo, "update-ref", "-d", "refs/remotes/origin/nucleic/pushed")
    assert offline.client.remove("pushed", purge=True).unlanded
    assert [ref for ref in offline.refs() if ref.startswith("nucleic/")] == [
        "nucleic/pushed/rescue"
    ]


def test_commits_inside_submodules_and_nested_repositories_are_refused_or_saved(offline):
    library = make_repository(offline.root / "library")
    for name in ("lib", "dropped", "untouched"):
        git(offline.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, name)
    git(offline.repo / "untouched", "checkout", "--detach")
    commit_files(offline.repo / "untouched", {"the user's": "own"})
    git(offline.repo, "commit", "--all", "--message", "Add libraries")
    worktree = offline.start()
    commits = {name: commit_files(worktree / name, {"new": name}) for name in ("lib", "dropped")}
    git(worktree, "submodule", "deinit", "--force", "dropped")
    (worktree / "lib" / "loose").write_text("loose")
    make_repository(worktree / "own")
    inside = offline.refusal().message.partition("nested repositories:")[2]
    assert inside.split() == ["lib", "own", "dropped", "(not", "checked", "out)"]

    removal = offline.client.remove("task", force=True)
    restored = offline.restore(removal)
    assert git(restored / "lib", "rev-parse", "HEAD") == commits["lib"]
    assert git(restored / "lib", "status", "--porcelain") == "?? loose"
    assert git(restored / "own", "log", "--format=%s") == "Start"
    dropped = Path(removal.rescue_folder, "modules", "dropped")
    assert git(dropped, "show", f"{commits['dropped']}:new") == "dropped"


def test_what_cannot_be_checked_is_kept_and_reported(offline):
    absent, broken, damaged = map(offline.start, ("absent", "broken", "damaged"))
    head = commit_files(absent, {"a": "a"})
    absent.rename(offline.root / "away")
    (broken / ".git").write_text("nonsense")
    (damaged / "work").write_text("work")
    offline.home.session("damaged").transcript.write_text("nonsense\n")
    assert [(o.kind, o.name) for o in offline.client.orphans()] == [("missing", "absent")]
    codes = [offline.refusal(name).code for name in ("absent", "broken", "damaged")]
    assert codes == ["worktree_missing", "unchecked", "damaged"]

    assert (
        git(offline.restore(offline.client.remove("absent", force=True)), "rev-parse", "@") == head
    )
    for worktree in (broken, damaged):
        assert offline.client.remove(worktree.name, force=True).kept_worktree == str(worktree)
    assert [orphan.path for orphan in offline.client.orphans()] == [str(broken), str(damaged)]
    assert (damaged / "work").exists()
    assert (offline.home.rescued / "damaged" / "session" / "transcript.ndjson").exists()

    homeless = offline.start("homeless")
    shutil.rmtree(offline.repo)
    assert offline.refusal("homeless").code == "unchecked"
    assert offline.client.remove("homeless", force=True, purge=True).kept_worktree == str(homeless)


def test_rm_touches_no_branch_or_folder_but_the_sessions_own(offline):
    worktree, other = offline.start(), offline.start("other")
    git(worktree, "checkout", "-b", "agents-own")
    git(offline.repo, "checkout", "nucleic/task")
    other.rename(offline.root / "away")
    git(offline.repo, "worktree", "unlock", other)
    assert offline.client.remove("task").kept_branch == "nucleic/task"
    (offline.root / "away").rename(other)
    assert git(other, "branch", "--show-current") == "nucleic/other"

    here = {"worktree": str(offline.repo), "branch": "trunk", "in_place": True}
    place = offline.place("here").model_copy(update=here)
    ready = e.WorktreeReady(admin_dir=place.git_dir)
    stored_session(offline.home.root, ready, session_id="here", name="here", place=place)
    (offline.repo / "mine").write_text("mine")
    before = offline.refs()
    offline.client.remove("here", force=True)
    assert (offline.refs(), git(offline.repo, "status", "--porcelain")) == (before, "?? mine")
    assert "heads/agents-own" in before


def test_a_failed_teardown_keeps_the_worktree_and_a_forced_one_cannot_destroy_work(offline):
    scripts = e.Scripts(teardown="echo $NUCLEIC_SESSION; rm -f data.db loose; exit 3")
    worktree = offline.start(scripts=scripts)
    assert "exited with code 3: task" in offline.refusal().message
    assert [r.event.text for r in offline.client.events("task") if r.kind == "script_output"] == [
        "task\n"
    ]
    for name in ("data.db", "loose"):
        (worktree / name).write_text(name)
    restored = offline.restore(offline.client.remove("task", force=True))
    assert [(restored / name).read_text() for name in ("data.db", "loose")] == ["data.db", "loose"]


def test_work_done_after_a_removal_was_cut_off_is_rescued_by_the_next(offline, monkeypatch):
    worktree = offline.start()
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "set_aside", lambda *_: os.rename("/nowhere", "/nowhere"))
        with pytest.raises(NucleicError, match="did not finish"):
            offline.client.remove("task")
    assert [orphan.kind for orphan in offline.client.orphans()] == ["half_removed"]
    (worktree / "late").write_text("late")
    assert offline.client.remove("task", purge=True).unlanded
    assert git(offline.repo, "show", "refs/nucleic/task/rescue:late") == "late"
    assert not worktree.exists()


def test_a_creation_that_failed_or_was_cut_off_leaves_nothing_in_the_way(offline):
    place = offline.place("task")
    creation.create(place, GIT_ENV)
    shutil.rmtree(place.worktree)  # As a kill leaves it, half-way through taking one back.
    creation.create(place, GIT_ENV)
    stored_session(offline.home.root, session_id="task", place=place)
    offline.client.remove("task")

    commit_files(offline.repo, {".gitattributes": "*.bin filter=lfs\n", "a.bin": "pointer"})
    git(offline.repo, "config", "filter.lfs.process", "missing-git-lfs filter-process")
    git(offline.repo, "config", "filter.lfs.required", "true")
    with pytest.raises(NucleicError, match=r"missing-git-lfs.*not found"):
        creation.create(offline.place("large"), GIT_ENV)
    assert offline.refs() == ["heads/trunk"]
    assert [*offline.repo.glob(".git/worktrees/*"), *offline.home.worktrees.glob("*/*")] == []


def test_background_work_needs_force_and_another_sessions_target_stays(offline):
    offline.start("task", e.BackgroundChanged(tasks=1))
    stacked = offline.place("stacked").model_copy(update={"target": "nucleic/task"})
    stored_session(offline.home.root, session_id="stacked", name="stacked", place=stacked)
    assert "background work" in offline.refusal().message
    assert offline.client.remove("task", force=True).kept_branch == "nucleic/task"
