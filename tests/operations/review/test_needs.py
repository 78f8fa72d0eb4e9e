"""What a session needs, what has been seen, its verdict and how far behind it is."""

import subprocess
import sys

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.session.status import describe
from nucleic.core.transcript import events as e
from nucleic.operations.review import verdicts
from nucleic.processes.tree import MARKER
from nucleic.store.runtime import agent_marker
from nucleic.store.sessions import shown_files
from tests.support.checked_feeds import CheckedWatcher
from tests.support.files import numbered, write
from tests.support.repositories import GIT_ENV, commit_files, git
from tests.support.sample_events import folded, rows


def test_the_need_is_the_pending_command_itself_on_one_line():
    def request(number, summary):
        fields = {"tool": "Bash", "summary": summary, "risk": "execute", "options": ("allow",)}
        return e.ApprovalRequested(id=f"s1-{number}", input={}, **fields)

    events = [e.TurnStarted(), request(1, "true\nrm -r \x1b[8mbuild"), request(2, "make")]
    session = describe(folded(*events))

    assert (session.needs, session.unseen) == ("approval", False)
    assert session.needs_text == r"(1 of 2) true\nrm -r \x1b[8mbuild"
    assert session.needs_since == rows(events, first=2)[1].time


def test_those_that_need_a_person_come_first(reviews):
    for name in ("read", "unread", "limited", "failed", "broken"):
        reviews.started(name)
        reviews.turn(name, {name: "x\n"})
    reviews.client.mark_seen("read")
    for name in ("limited", "failed"):
        reviews.record(name, e.TurnStarted(), e.TurnFinished(outcome=name, reason=f"it is {name}"))
    reviews.configure(check="false")
    reviews.client.check("broken")

    listed = reviews.client.sessions()

    assert [(s.name, s.needs, s.needs_text) for s in listed] == [
        ("broken", "check_failed", "Its check failed."),
        ("failed", "failed", "it is failed"),
        ("limited", "limited", "it is limited"),
        ("unread", "review", "It finished."),
        ("read", None, None),
    ]
    assert [s.needs_since for s in listed] == [
        listed[0].checked_at,
        *(s.finished_at for s in listed[1:4]),
        None,
    ]


def test_only_the_finish_that_was_shown_to_a_person_is_seen(reviews):
    reviews.started("one")
    reviews.turn("one")
    shown = reviews.listed("one")
    reviews.turn("one")
    reviews.client.mark_seen("one", seq=shown.seq)
    inside = GIT_ENV | {MARKER: agent_marker(reviews.home, "other")}
    Client(reviews.home.root, env=inside).mark_seen("one")
    assert reviews.listed("one").unseen

    reviews.client.mark_seen("one", seq=10**9)
    reviews.client.mark_seen("one", seq=shown.seq)
    assert not reviews.listed("one").unseen
    reviews.turn("one", {"new": "n\n"})
    assert reviews.listed("one").unseen
    reviews.merge("one")
    assert reviews.listed("one").needs is None
    reviews.home.session("one").seen.write_text('{"seq": "broken"')
    assert reviews.listed("one").unseen


def test_the_unseen_diff_starts_at_exactly_what_was_shown(reviews, monkeypatch):
    monkeypatch.setattr(shown_files, "KEPT_MAX", 2)
    tree = reviews.started("one")
    write(tree, {"a.txt": numbered(l2="seen"), "seen": "s\n", "shared": "ours\n"})
    assert reviews.changed("one", unseen=True) == reviews.changed("one")
    shown = reviews.client.diff("one")
    write(tree, {"a.txt": numbered(l2="seen", l10="unseen"), "new": "n\n"})
    reviews.client.mark_seen("one", seq=shown.seq, snapshot=shown.snapshot)
    unseen = {"a.txt": (1, 1), "new": (1, 0)}
    assert reviews.changed("one", unseen=True) == unseen

    forgotten = reviews.client.diff("one").snapshot
    for text in ("draft\n", "second draft\n", "theirs\n"):
        write(tree, {"shared": text})
        reviews.client.diff("one")
    commit_files(reviews.repo, {"a.txt": numbered(l19="theirs"), "shared": "theirs\n"})
    reviews.update("one")
    assert reviews.changed("one", unseen=True) == unseen

    for snapshot in (forgotten, "../state"):
        with pytest.raises(NucleicError, match="no longer has"):
            reviews.client.mark_seen("one", snapshot=snapshot)
    reviews.client.mark_seen("one", snapshot=reviews.client.diff("one", unseen=True).snapshot)
    assert reviews.changed("one", unseen=True) == {}
    assert reviews.notices == []


def test_paths_are_files_folders_or_globs(reviews):
    tree = reviews.started("one")
    (tree / "a.txt").rename(tree / "dir/moved.txt")
    reviews.turn("one", dict.fromkeys(("[id].ts", "i.ts", ":!odd", "src/deep/x.py"), "x\n"))

    def changed(*paths, **options):
        return sorted(reviews.changed("one", paths=paths, **options))

    assert changed("[id].ts", ":!odd") == [":!odd", "[id].ts"]
    assert changed("*.ts") == ["[id].ts", "i.ts"]
    assert changed("./src/", turn=1) == changed(str(tree / "src")) == ["src/deep/x.py"]
    assert changed(".") == changed()
    moved = reviews.client.diff("one", paths=["dir"])
    assert ([file.status for file in moved.files], moved.snapshot) == (["renamed"], None)
    assert "i.ts" not in moved.patch
    assert reviews.notices == []
    assert changed("missing", "i.ts") == ["i.ts"]
    assert reviews.notices == ["No changed file matches 'missing'."]
    for path in ("../two", "/etc", "", "a\0"):
        with pytest.raises(NucleicError, match="not a path in"):
            changed(path)
    with pytest.raises(NucleicError, match="cannot go with"):
        changed(unseen=True, turn=1)


def test_a_check_runs_on_the_merged_result_and_lands_nothing(reviews):
    tree = reviews.started("one")
    with pytest.raises(NucleicError, match="no check configured") as refused:
        reviews.client.check("one")
    assert refused.value.fix.endswith("nucleic init")
    reviews.configure(check="cat theirs ours")
    assert reviews.client.check("one").verdict == "failed"  # It has no work yet.
    reviews.turn("one", {"ours": "O\n"})
    assert reviews.listed("one").verdict is None
    failed = reviews.client.check("one")
    assert (failed.verdict, failed.exit_code) == ("failed", 5)
    assert "theirs" in reviews.client.session("one").check_output

    tip = commit_files(reviews.repo, {"theirs": "T\n"})
    before = reviews.everything("one")
    passed = reviews.client.check("one")
    assert (passed.verdict, passed.exit_code, passed.output) == ("passed", 0, "T\nO\n")
    assert (reviews.everything("one"), git(tree, "rev-parse", "trunk")) == (before, tip)
    assert (reviews.listed("one").verdict, reviews.listed("one").needs) == ("passed", "review")

    commit_files(reviews.repo, {"ours": "conflicting\n"})
    conflict = reviews.client.check("one")
    assert (conflict.verdict, conflict.exit_code, conflict.files) == (None, 5, ["ours"])
    assert len(reviews.events("one", "checked")) == 3

    reviews.session("detached", {"ours": "own\n"}, target=None)
    assert reviews.client.check("detached").output == "T\nown\n"


def test_a_verdict_does_not_outlive_a_change_to_the_files(reviews, monkeypatch):
    tree = reviews.started("one")
    (tree / "empty").mkdir()
    reviews.turn("one", {"ours": "O\n"})
    reviews.configure(check="false")
    reviews.client.check("one")
    reviews.record("one", e.TurnStarted())
    assert describe(reviews.state("one")).verdict is None
    reviews.record("one", e.TurnFinished(outcome="completed"))
    assert reviews.listed("one").verdict is None
    reviews.turn("one", {"run.log": "ignored"})
    assert reviews.listed("one").verdict == "failed"

    for path in ("empty/new", "dir/new"):
        write(tree, {path: "by hand\n"})
        assert (reviews.listed("one").verdict, reviews.listed("one").needs) == (None, "review")
        (tree / path).unlink()
        assert reviews.listed("one").verdict == "failed"
    monkeypatch.setattr(verdicts, "WATCHED_PATHS_MAX", 2)
    write(tree, {"other.log": "ignored"})
    assert reviews.listed("one").verdict == "failed"
    write(tree, {"dir/b.txt": "B\n"})
    assert reviews.client.session("one").verdict is None

    reviews.configure(check=f"echo more >> {tree}/ours")
    assert reviews.client.check("one").verdict == "passed"
    assert reviews.listed("one").verdict is None


def test_a_listing_runs_git_only_after_a_branch_has_moved_and_never_loads_pydantic(reviews):
    tree = reviews.started("one")
    reviews.turn("one", {"ours": "O\n"})
    reviews.configure(check="true")
    reviews.client.check("one")
    script = (
        "import sys; from nucleic.api import Client; [s] = Client(sys.argv[1]).sessions(); "
        "print(s.behind, s.verdict, 'nucleic.worktrees.git' in sys.modules, "
        "'pydantic' in sys.modules)"
    )

    def listing():
        argv = [sys.executable, "-c", script, reviews.home.root]
        return subprocess.run(argv, env=GIT_ENV, capture_output=True, text=True).stdout.strip()

    assert listing() == "0 passed False False"
    commit_files(reviews.repo, {"theirs": "1\n"})
    assert [listing(), listing()] == ["1 passed True False", "1 passed False False"]
    for count in (2, 3):
        commit_files(reviews.repo, {"theirs": f"{count}\n"})
        git(reviews.repo, "pack-refs", "--all")
        assert reviews.listed("one").behind == count
    git(tree, "merge", "--quiet", "trunk~1")
    assert reviews.listed("one").behind == 1
    git(reviews.repo, "branch", "--move", "trunk", "other")
    assert reviews.listed("one").behind is None


def test_the_feed_reports_changes_that_write_no_event(reviews):
    tree = reviews.started("one")
    reviews.turn("one", {"ours": "O\n"})
    reviews.configure(check="true")
    reviews.client.check("one")
    session = reviews.listed("one")
    with reviews.client.watch() as watcher:
        feed = CheckedWatcher(watcher)
        feed.until_has(session, unseen=True, behind=0, verdict="passed")
        reviews.client.mark_seen("one")
        feed.until_has(session, unseen=False, needs=None)
        commit_files(reviews.repo, {"theirs": "T\n"})
        feed.until_has(session, behind=1)
        reviews.client.add_comment("one", "ours", 1, "Why?")
        feed.until_has(session, unsent_comments=1)
        write(tree, {"ours": "edited\n"})
        feed.until_has(session, verdict=None)
        feed.until_equal_to(reviews.client)
