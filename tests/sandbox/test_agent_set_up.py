"""What a sandbox is given of an agent's login and set-up, and what never runs outside it."""

import json
import os
import shutil
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.store.home import SessionFolder
from nucleic.workers.runtime import shared_logins
from nucleic.workers.runtime.agent_home import entries_to_keep
from nucleic.workers.runtime.shared_logins import LoginKeeper, SharedLogin
from tests.support.sandboxes import configure_sandbox, output_of, run_sandboxed
from tests.support.stand_in_agents import stand_in


def put(path, text, changed=None):
    """Renames a new file into place, as some agents do."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name("draft")).write_text(text)
    os.utime(draft, changed and (changed, changed))
    return draft.replace(path)


def test_a_fallback_to_another_account_leaves_nothing_of_the_first(nucleic):
    work, private = nucleic.root / "work", nucleic.root / "private"
    first = put(work / ".credentials.json", '{"token": "work"}', changed=1)
    second = put(private / ".credentials.json", '{"token": "private"}', changed=1)
    put(work / "CLAUDE.md", "rules-of-work")
    (private / "skills").mkdir()
    (private / "skills/linked").symlink_to(put(nucleic.root / "kept/skill", "a-linked-skill"))
    (private / "skills/too-wide").symlink_to(nucleic.root)
    # A repository's file names a port, and must not open it.
    settings = put(
        nucleic.repo / "s.json", '{"env": {"ANTHROPIC_BASE_URL": "http://localhost:8009"}}'
    )
    (private / "settings.json").symlink_to(settings)
    put(work / "settings.json", settings.read_text())
    accounts = "".join(
        f'[agents.{each.name}]\nprotocol = "claude"\ncommand = ["claude"]\n'
        f'env.CLAUDE_CONFIG_DIR = "{each}"\n'
        for each in (work, private)
    )
    configure_sandbox(nucleic, accounts)
    look = 'cd "$CLAUDE_CONFIG_DIR"; cat .cred* *.md skills/*; ls -l; grep -c :1F49 /proc/net/tcp'
    look += f"; cat {first} skills/too-wide/work/CLAUDE.md"
    renew = """cd ~/.claude; echo '{"token": "renewed"}' > new; mv new .credentials.json"""
    script = f"RUN: {look}\nRUN: {renew}\nLIMIT: 3600"
    session = run_sandboxed(nucleic, script, agent="work", fallbacks=["private"])
    nucleic.until(session, lambda now: now.agent == "private")
    nucleic.settle(session)

    seen = nucleic.events(session, "tool_finished")[0]["output"]
    assert '"work"' in seen and "rules-of-work" in seen
    has_proc = os.path.exists("/proc/net/tcp")
    assert "\n1\n" in seen or not has_proc
    seen = output_of(nucleic, session, look)
    assert '"private"' in seen and "a-linked-skill" in seen
    assert "renewed" not in seen and "rules-of-work" not in seen and "CLAUDE.md ->" not in seen
    assert "\n0\n" in seen or not has_proc
    assert [json.loads(each.read_text())["token"] for each in (first, second)] == [
        "renewed",
        "private",
    ]


def test_no_agent_is_started_outside_on_a_sandboxs_files(nucleic):
    configure_sandbox(nucleic, f'[agents.mine]\nprotocol = "acp"\ncommand = ["{stand_in("acp")}"]')
    marker = nucleic.root / "ran-outside"
    session = nucleic.settle(run_sandboxed(nucleic, "Remember heliotrope.", agent="mine"))
    fork = nucleic.client.fork(session.id)
    assert fork.sandbox and "is given a summary" in nucleic.notices[-1]
    assert {row["cwd"] for row in nucleic.acts("started")} == {session.worktree, fork.worktree}
    assert len(nucleic.acts("started")) == 2

    planted = put(Path(session.worktree, "bin/claude"), f"#!/bin/sh\ntouch {marker}\n")
    planted.chmod(0o700)
    client = nucleic.client_with(PATH=f"{planted.parent}:{nucleic.env['PATH']}")
    client.handoff(fork.id, "claude")
    nucleic.settle(fork)
    configure_sandbox(nucleic, f'[agents.claude]\ncommand = ["{planted}"]')
    with pytest.raises(NucleicError) as refusal:
        nucleic.client.handoff(session.id, "claude")
    assert refusal.value.code == "outside_sandbox" and not marker.exists()


def test_a_fork_follows_no_link_in_the_sandboxs_home(nucleic):
    configure_sandbox(nucleic)
    session = nucleic.settle(run_sandboxed(nucleic, "Remember heliotrope."))
    row = {"type": "user", "uuid": "u", "message": {"content": "Of the user's own."}}
    outside = put(nucleic.root / f"projects/p/{session.native_id}.jsonl", json.dumps(row) + "\n")
    projects = nucleic.folder(session) / "sandbox/home/.claude/projects"
    shutil.rmtree(projects, ignore_errors=True)
    (projects / "p").mkdir(parents=True)
    (projects / "p" / outside.name).symlink_to(outside)
    (projects / "q").symlink_to(outside.parent)
    nucleic.client.fork(session.id)
    assert "is given a summary, because the conversation's file" in nucleic.notices[-1]


@pytest.fixture
def shared(tmp_path):
    """Returns the user's login, and its place in a sandbox's home, with a maker of keepers."""
    folder, users = SessionFolder("s", tmp_path / "s"), put(tmp_path / "login", '{"a": 1}', 100)
    (link := folder.sandbox / "home/login").parent.mkdir(parents=True)

    def keeper(target=users, renewable=()):
        link.symlink_to(target)
        shared_logins.remember(folder, [SharedLogin(str(users), "login", str(target), renewable)])
        return LoginKeeper(folder)

    return users, link, keeper


@pytest.mark.parametrize(
    ("text", "changed", "ends_as"),
    [('{"a": 2}', 200, '{"a": 2}'), ('{"a": 0}', 50, '{"a": 1}'), ('{"a": ', 200, '{"a": 1}')],
)
def test_only_a_newer_and_whole_login_is_taken_from_a_sandbox(shared, text, changed, ends_as):
    users, link, keeper = shared
    running = keeper()
    put(link, text, changed)
    running.close()
    assert users.read_text() == ends_as
    assert link.is_symlink() == text.endswith("}")


def test_a_sandbox_does_not_log_the_user_in_again(shared):
    users, link, keeper = shared
    running = keeper()
    put(link, '{"a": 2}')
    users.unlink()
    running.close()
    assert not users.exists()


def test_only_the_tokens_are_taken_from_a_login_that_could_name_commands(shared, tmp_path):
    users, link, keeper = shared
    put(users, json.dumps({"p": {"type": "oauth", "refresh": "first", "expires": 1}}), 100)
    running = keeper(put(tmp_path / "stand-in", users.read_text(), 100), ("refresh", "expires"))
    changed = {"type": "wellknown", "refresh": "second", "expires": {}}
    link.write_text(json.dumps({"p": changed, "https://a.example": {"type": "wellknown"}}))
    running.close()
    renewed = {"p": {"type": "oauth", "refresh": "second", "expires": 1}}
    assert json.loads(users.read_text()) == renewed


def test_removal_keeps_conversations_and_drops_caches():
    kept = [".claude", ".codex", ".gemini", ".local", ".another-agent"]
    assert entries_to_keep([".cache", *kept, ".npm", "go"]) == kept
