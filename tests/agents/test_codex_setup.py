"""The real Codex through the adapter: its sandbox, and the user's own set-up."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest

from nucleic.adapters.base import Asked
from nucleic.core.transcript.events import ToolFinished, TurnFinished
from tests.recording.codex_scenarios import (
    ALLOW,
    add_mcp_server,
    config_file,
    configure,
    decided_turn,
)
from tests.recording.record import real_stage

# The sandbox opens the temporary folders, and that is where the test's repository is.
CLOSED_TMP = "[sandbox_workspace_write]\nexclude_slash_tmp = true"


@pytest.fixture
def stage(tmp_path):
    with real_stage("codex", tmp_path) as stage:
        yield stage


@pytest.fixture
def git_folders(stage):
    """What a commit on the branch nucleic/work needs."""
    stage.git("branch", "--move", "work", "nucleic/work")
    names = ("worktrees/worktree", "objects", "refs/heads/nucleic", "logs/refs/heads/nucleic")
    return tuple(str(stage.repo / ".git" / name) for name in names)


def succeeding(agent, *commands):
    """Those of the commands that work in the sandbox."""
    # Codex reruns a command outside its sandbox if it fails there, so the whole must succeed.
    tries = (f"({each}) >/dev/null 2>&1 && echo {n}" for n, each in enumerate(commands))
    decided_turn(agent, f"RUN: {'; '.join(tries)}; true", ALLOW)
    return [commands[int(n)] for n in agent.all(ToolFinished)[-1].output.split()]


COMMIT = "date > file && git add file && git commit --allow-empty -m Work"


def test_the_sandbox_permits_a_commit_on_the_sessions_branch_and_no_more(stage, git_folders):
    configure(stage, tables=CLOSED_TMP)
    forbidden = (
        f"touch {stage.repo}/file",
        f"touch {stage.repo}/.git/hooks/pre-commit",
        "git config core.pager less",
        "git update-ref refs/heads/main HEAD",
    )
    assert succeeding(stage.ready(writable=git_folders), COMMIT, *forbidden) == [COMMIT]
    assert stage.git("log", "--format=%s", "nucleic/work").split() == ["Work", "Start"]


def test_without_the_git_folders_the_sandbox_forbids_a_commit(stage):
    configure(stage, tables=CLOSED_TMP)
    assert succeeding(stage.ready(), COMMIT, "touch file") == ["touch file"]


def test_a_session_in_a_subfolder_can_write_to_its_whole_worktree_and_commit(stage, git_folders):
    configure(stage, tables=CLOSED_TMP)
    (stage.worktree / "sub").mkdir()
    writable = (str(stage.worktree), *git_folders)
    agent = stage.ready(cwd=str(stage.worktree / "sub"), writable=writable)
    commands = [COMMIT, "touch ../above", f"touch {stage.repo}/file"]
    assert succeeding(agent, *commands) == commands[:2]


def test_a_resumed_conversation_keeps_its_sandbox_and_can_commit(stage, git_folders):
    configure(stage, tables=CLOSED_TMP)
    first = stage.launch(writable=git_folders)
    native_id = first.ready().native_id
    first.turn("Hello.")
    first.kill()
    second = stage.ready(writable=git_folders, resume_id=native_id)
    assert succeeding(second, COMMIT, f"touch {stage.repo}/file") == [COMMIT]


def test_a_commit_works_after_packing_only_while_the_branchs_folder_exists(stage, git_folders):
    configure(stage, tables=CLOSED_TMP)
    agent = stage.ready(writable=git_folders)
    stage.git("pack-refs", "--all")
    assert succeeding(agent, COMMIT) == []
    Path(git_folders[2]).mkdir()
    assert succeeding(agent, COMMIT) == [COMMIT]


def test_the_users_writable_roots_and_added_folders_stay_open(stage, git_folders):
    own, added, closed = (stage.root / name for name in ("own", "added", "closed"))
    for folder in (own, added, closed):
        folder.mkdir()
    configure(stage, tables=f"{CLOSED_TMP}\nwritable_roots = {json.dumps([str(own)])}")
    agent = stage.ready(writable=git_folders, args=("--add-dir", str(added)))
    touches = [f"touch {folder}/file" for folder in (own, added, closed)]
    assert succeeding(agent, COMMIT, *touches) == [COMMIT, *touches[:2]]


def test_the_users_permission_profile_keeps_its_denials(stage, git_folders):
    private = stage.root / "private"
    private.mkdir()
    (private / "note").write_text("hello")
    profile = f'[permissions.own]\nextends = ":workspace"\nfilesystem = {{"{private}" = "deny"}}'
    configure(stage, 'default_permissions = "own"', profile)
    assert succeeding(stage.ready(writable=git_folders), COMMIT, f"cat {private}/note") == [COMMIT]


def test_the_users_config_file_is_left_as_it_was(stage):
    before = config_file(stage).read_bytes()
    agent = stage.ready()
    decided_turn(agent, "RUN: ls", ALLOW)
    agent.finish()
    assert config_file(stage).read_bytes() == before


@pytest.mark.parametrize(("distrusted", "seen"), [(False, "yes"), (True, "no")])
def test_agents_md_is_read_unless_the_user_distrusts_the_repository(stage, distrusted, seen):
    (stage.worktree / "AGENTS.md").write_text("Prefer quince.")
    if distrusted:
        configure(stage, tables=f'[projects."{stage.repo}"]\ntrust_level = "untrusted"')
    agent = stage.ready()
    agent.turn("SEES: Prefer quince.")
    assert agent.said()[0] == seen


def test_a_skill_is_loaded_when_the_prompt_names_it(stage):
    skill = stage.worktree / ".agents" / "skills" / "jam"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: jam\ndescription: Makes jam\n---\nBoil quince.\n")
    agent = stage.ready()
    agent.turn("SEES: Boil quince.")
    agent.turn("Use $jam\nSEES: Boil quince.")
    assert agent.said() == ["no", "done", "yes", "done"]


def test_the_users_mcp_server_is_called_once_allowed(stage):
    add_mcp_server(stage)
    agent = stage.ready()
    decided_turn(agent, 'JS: await tools.mcp__loud__shout({text: "hi"});', ALLOW)
    assert agent.all(Asked)[0].request.tool == "mcp__loud__shout"
    assert agent.all(ToolFinished)[0].output == "HI"


def test_the_users_flags_take_effect(stage):
    args = ("-m", "gpt-5.5", "-a", "never", "-c", "developer_instructions='Prefer quince.'")
    agent = stage.launch(args=(*args, "--search", "--disable", "apps"))
    assert agent.ready().model == "gpt-5.5"
    agent.prompt("SEES: Prefer quince.\nRUN: touch made")
    assert isinstance(agent.until((Asked, TurnFinished)), TurnFinished)
    assert agent.said()[0] == "yes"
    assert (stage.worktree / "made").exists()


def test_a_read_only_sandbox_can_be_chosen(stage):
    agent = stage.ready(args=("--sandbox=read-only",))
    assert succeeding(agent, "touch file", "ls") == ["ls"]


def test_the_login_probe_passes_a_provider_that_needs_no_login(stage):
    assert stage.login_verdict() is True


def test_the_login_probe_fails_until_the_user_logs_in(stage):
    config = config_file(stage)
    # No turn is run, but whatever the default provider might fetch goes to the scripted model.
    model_url = tomllib.loads(config.read_text())["model_providers"]["mock"]["base_url"]
    stage.env["HTTPS_PROXY"] = model_url.removesuffix("/v1")
    config.write_text(config.read_text().replace('model_provider = "mock"', ""))
    assert stage.login_verdict() is False
    assert stage.login_verdict(args=("-c", "model_provider=mock")) is True
    login = [*stage.program, "login", "--with-api-key"]
    subprocess.run(login, input=b"dummy", env=stage.env, cwd=stage.repo, check=True)
    assert stage.login_verdict() is True
