"""The launcher on real processes, and the rule that nothing goes around it."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

from nucleic.processes import launcher
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.tree import MARKER
from tests.support.waiting import PATIENCE_S

ROOT = Path(__file__).parents[2]

STARTS_A_PROCESS = re.compile(
    r"subprocess\.(Popen|run|call|check_call|check_output|getoutput|getstatusoutput)"
    r"|os\.(system|popen|fork\w*|exec[lv]\w*|spawn\w+|posix_spawnp?)"
    r"|asyncio\.(subprocess\.)?create_subprocess_\w+|pty\.(spawn|fork)|psutil\.Popen"
    r"|multiprocessing\..*|nucleic\.processes\.children\.(start|run)"
)
# A module belongs here only if what it starts comes from neither an agent nor a repository.
OTHER_PROGRAMS = {
    "cli/demo/temporary_home.py": "git, for the demo's own repository",
    "cli/editor.py": "the user's editor",
    "cli/output/pager.py": "the user's pager",
    "cluster/node_task.py": "Nucleic's own gateway",
    "operations/pull_requests/gh.py": "gh",
    "processes/children.py": "whatever the other modules of this list ask for",
    "processes/daemons.py": "Nucleic's own services",
    "processes/fork_server.py": "workers",
    "processes/sandbox/first_process.py": "what the launcher asked for, once inside the sandbox",
    "processes/sandbox/memory.py": "systemd-run, to see whether it can cap memory",
    "processes/sandbox/wrapping.py": "an empty sandbox, to see whether one can be made",
    "supervisor/login/managers.py": "systemctl and launchctl",
    "sync/device/ssh.py": "ssh",
    "sync/host/environment.py": "the user's login shell",
    "sync/web/browser.py": "the user's browser",
    "workers/notification_sender.py": "the user's notification command",
    "workers/notifications.py": "the notification helper",
    "workers/runtime/delegation_server.py": "Nucleic's own MCP server",
    "workers/runtime/keep_awake.py": "caffeinate",
    "worktrees/bundles.py": "git",
    "worktrees/git.py": "git",
    "worktrees/merge/fast_forward.py": "git",
    "worktrees/remotes/routing.py": "ssh, to read its settings",
}


def starts_a_process(source):
    """Whether the source calls, or passes on, a function that starts a process."""
    nodes, imported, in_types = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {n.asname or n.name: f"{node.module}.{n.name}" for n in node.names}
        elif isinstance(node, ast.Subscript):
            in_types.add(node.value)  # `Popen[bytes]` only names a type.

    def full_name(node):
        if isinstance(node, ast.Attribute):
            return f"{full_name(node.value)}.{node.attr}"
        return imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    return any(STARTS_A_PROCESS.fullmatch(full_name(n)) for n in nodes if n not in in_types)


def test_only_the_launcher_and_the_listed_modules_start_processes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = set(project["tool"]["setuptools"]["package-dir"].values()) - {"fake_clis"}
    found = {
        str(path.relative_to(ROOT))
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        if starts_a_process(path.read_bytes())
    }
    assert found == {"processes/launcher.py", *OTHER_PROGRAMS}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import subprocess as s; s.run(argv)", True),
        ("from os import execve; execve(*arguments)", True),
        ("from nucleic.processes import children; partial(children.start, argv)", True),
        ("import subprocess; child: subprocess.Popen[bytes]", False),
        ("from nucleic.processes import children; children.dismiss(child)", False),
    ],
)
def test_the_rule_follows_imports_and_ignores_types(source, expected):
    assert starts_a_process(source) is expected


def test_a_process_gets_only_the_environment_of_its_spec(tmp_path):
    spec = ProcessSpec("version_probe", ["/usr/bin/env"], str(tmp_path), {"ONLY": "this"})
    assert launcher.run(spec, PATIENCE_S).stdout == b"ONLY=this\n"


def test_a_script_runs_in_its_folder_with_no_input_and_one_output(tmp_path):
    spec = launcher.script_spec("check", 'echo "$PWD" >&2; read x || exit 3', str(tmp_path), {})
    done = launcher.run(spec, PATIENCE_S)
    assert (done.code, done.stdout, done.stderr) == (3, f"{tmp_path}\n".encode(), b"")


def test_a_printed_spec_shows_no_arguments_or_variables():
    assert "secret" not in repr(ProcessSpec("agent", ["agent", "secret"], "/", {"KEY": "secret"}))


@pytest.mark.parametrize("is_resumed", [True, False])
def test_a_program_on_the_terminal_runs_only_if_it_is_resumed(tmp_path, is_resumed):
    argv = ["/bin/sh", "-c", f"echo ${MARKER} > ran"]
    spec = ProcessSpec("terminal", argv, str(tmp_path), {MARKER: "marked"})
    with launcher.start_on_terminal(spec) as paused:
        if is_resumed:
            paused.resume()
            assert paused.process.wait(PATIENCE_S) == 0
    assert [file.read_text() for file in tmp_path.iterdir()] == ["marked\n"] * is_resumed
