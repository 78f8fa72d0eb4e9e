"""Reviewing with the installed command, on this machine and from another."""

import contextlib
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.cli.editor import open_in_editor
from tests.support.files import program, write
from tests.support.remote import Laptop, listening
from tests.support.repositories import commit_files
from tests.support.terminal import Terminal


def row_of(nucleic, name):
    [row] = [line for line in nucleic.cli("ls").stdout.split("\n") if line.startswith(name)]
    return " ".join(row.split())


@pytest.mark.long
def test_a_review_from_the_first_look_to_the_removal(nucleic):
    nucleic.configure(f"[repos.'{nucleic.repo}']\ncheck = 'cat fixed'")
    session = nucleic.run(
        "WRITE: one 1\nRUN: sh -c '$(echo touch) made'", name="task", approve="edits"
    )
    request = nucleic.approval(session)
    assert "waiting answer" in (row := row_of(nucleic, "task")) and row.endswith("touch) made'")
    nucleic.client.approve(request.id)
    nucleic.settle(session)
    assert "idle review" in row_of(nucleic, "task")

    partial = nucleic.cli("diff", "task", "--", "one", "absent")
    assert "+1" in partial.stdout and "made" not in partial.stdout and "'absent'" in partial.stderr
    assert nucleic.json("show", "task")["unseen"] and nucleic.show(session).unseen
    assert "review" in nucleic.cli("show", "task").stdout
    assert "review" not in row_of(nucleic, "task")
    nucleic.cli("diff", "task", "--stat")
    assert "+1" in nucleic.cli("diff", "task", "--unseen").stdout

    assert "cat: fixed" in nucleic.cli("check", "task", code=5).stdout
    assert "idle (check failed) fix" in row_of(nucleic, "task")
    nucleic.cli("comment", "task", "one:1", "WRITE: fixed yes")
    assert "│ 1\n  WRITE: fixed yes" in nucleic.cli("comment", "task", "--list").stdout
    nucleic.cli("comment", "task", "one", "No line.", code=2)
    nucleic.cli("comment", "task", "--send")
    assert (nucleic.settle(session).unseen, nucleic.show(session).verdict) == (True, None)
    nucleic.cli("logs", "task")
    assert not nucleic.show(session).unseen

    commit_files(nucleic.repo, {"theirs": "t\n"})
    assert "now has 1 new commit of trunk" in nucleic.cli("update", "task").stdout
    editor = program(nucleic.root / "bin/edit", 'echo "$@"')
    edited = nucleic.cli("diff", "task", "--unseen", "--edit", env={"EDITOR": str(editor)})
    assert edited.stdout == f"{session.worktree}/fixed\n"
    assert "│ yes\n✓ task passes" in nucleic.cli("check", "task").stdout
    nucleic.cli("send", "task", "SAY: done", "--wait")
    assert (nucleic.show(session).unseen, nucleic.show(session).verdict) == (False, "passed")
    terminal = Terminal(nucleic.argv("attach", "task"), nucleic.env | {"TERM": "xterm"}, "/")
    with contextlib.closing(terminal):
        terminal.see_last("›")
        nucleic.ask(session, "SAY: watched")
        terminal.see("\nwatched\n", "Idle")
        terminal.type("\x04")
        assert (terminal.exit_code(), nucleic.show(session).unseen) == (0, False)
    assert nucleic.json("merge", "task")[0]["files"] == ["fixed", "made", "one"]
    nucleic.cli("rm", "task")


@pytest.mark.long
def test_another_machine_shares_the_marks_and_the_comments(unstarted, closing):
    listening(unstarted, f"[repos.'{unstarted.repo}']\ncheck = 'true'")
    session = unstarted.run("WRITE: one 1", name="task", approve="edits")
    unstarted.settle(session)
    laptop = Laptop(unstarted, closing)
    remote, viewer = laptop.pair(), Laptop(unstarted, closing, "phone").pair("view")

    shown = viewer.diff("task", unseen=True)
    viewer.mark_seen("task", seq=shown.seq, snapshot=shown.snapshot)
    assert not unstarted.show(session).unseen
    unseen = laptop.cli("diff", "task", "--host", "work", "--unseen", "--", "one")
    assert (unseen.stdout, "No changes since" in unseen.stderr) == ("", True)
    with pytest.raises(NucleicError, match="needs control"):
        viewer.add_comment("task", "one", 1, "No.")
    made = remote.add_comment("task", "one", 1, "SAY: noted", quote=["1"])
    assert unstarted.client.comments("task") == viewer.comments("task") == [made]
    commit_files(unstarted.repo, {"theirs": "t\n"})
    assert [each.behind for each in viewer.sessions()] == [1]
    assert [each.outcome for each in remote.update("task")] == ["updated"]
    assert remote.check("task").verdict == "passed"
    assert remote.send_comments("task") == [made]
    unstarted.settle(session)
    assert unstarted.client.reply("task") == "noted\n\ndone"


def test_the_editor_gets_paths_as_arguments_and_a_line_in_its_own_form(tmp_path, monkeypatch):
    tree, name = tmp_path / "tree", "-a $(touch ran).txt"
    write(tmp_path, {f"tree/{name}": "", "outside": ""})
    (tree / "link").symlink_to(tmp_path / "outside")

    def arguments(editor, *paths, **options):
        script = program(tmp_path / editor, f'printf "%s\\n" "$@" > {tmp_path}/arguments')
        monkeypatch.setenv("VISUAL", f"{script} -w")
        open_in_editor(str(tree), paths, **options)
        return Path(tmp_path, "arguments").read_text().splitlines()

    assert arguments("vim", name, "link", "deleted") == ["-w", f"{tree}/{name}"]
    assert arguments("vim", name, line=7) == ["-w", "+7", f"{tree}/{name}"]
    assert arguments("code", name, line=7) == ["-w", "--goto", f"{tree}/{name}:7"]
    with pytest.raises(NucleicError, match="outside the worktree"):
        arguments("vim", "link", "../outside")
    for editor, message in (("no-such-editor", "could not be started"), ("", "neither VISUAL")):
        monkeypatch.setenv("VISUAL", "")
        monkeypatch.setenv("EDITOR", editor)
        with pytest.raises(NucleicError, match=message):
            open_in_editor(str(tree), [name])
