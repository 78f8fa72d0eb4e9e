"""What `--approve auto` allows, in a real repository. The commands are classed and never run.

`pytest -s` prints the figures.
"""

import contextlib
import os
import socket
import uuid
from pathlib import Path

import pytest

from nucleic.api import Client
from tests.support.repositories import GIT_ENV, commit_files, git, make_repository

COMMITTED = (
    "notes.txt edited.txt package.json package-lock.json data.json src/app.py src/util.py"
    " src/legacy/old.py tests/test_app.py docs/old.md docs/guide.md web/index.js scripts/run.sh"
    " scripts/build.js config/settings.json config/.claude/settings.json"
)
IGNORED = (
    ".env data.db local/notes.txt src/__pycache__/app.pyc .pytest_cache/v/cache .coverage dist/a.js"
    " node_modules/a/index.js node_modules/.cache/a .venv/pyvenv.cfg .venv/lib/a.py"
    " target/CACHEDIR.TAG target/debug/app .tox/src/a/.git/HEAD"
)
PATTERNS = ".env *.db local __pycache__ .*_cache .coverage dist node_modules .venv target .tox"
PATTERNS += " vendor escape data-link"

# Ordinary work that is still asked. docs/reference/risk.md gives the reasons.
STILL_ASKED = {
    "pushd web && npm test && popd",
    'run() { pytest -q "$1"; }; run tests/test_app.py',
    "git apply /tmp/@changes.patch",
    "rm -rf dist",
    "for d in web src; do cd $d; ls; cd ..; done",
    'while read -r name; do pytest -k "$name"; done < notes.txt',
    "start=$(date +%s); pytest; echo $(( $(date +%s) - start ))",
    'curl -s -d "$(cat data.json)" localhost:8000',
    r"find src -name '*.py' -execdir wc -l {} \;",
    "git grep -l old | xargs sed -i 's/old/new/g'",
    "cat notes.txt | xargs wc -l",
    """d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; pytest --basetemp "$d\"""",
}


def commands_in(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def make_files(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n")


class Project:
    def __init__(self, root):
        self.folder, self.temporary = root / "Application Support/task", root / "tmp"
        make_files(root, "user/.ssh/id_rsa user/a.py tmp/older.txt tmp/older.log")
        make_repository(self.folder)
        committed = {name: f"{name}\n" for name in [*COMMITTED.split(), "docs/release notes.md"]}
        commit_files(self.folder, committed | {".gitignore": PATTERNS.replace(" ", "\n")})
        make_files(self.folder, f"{IGNORED} draft.md")
        (self.folder / "edited.txt").write_text("Work that is not committed.\n")
        commit_files(make_repository(self.folder / "vendor/lib"), {"file.txt": "a\n"})
        (self.folder / "escape").symlink_to(root / "user")
        (self.folder / "data-link").symlink_to("local")
        make_repository(self.temporary / "project")
        (self.temporary / "to-home").symlink_to(root / "user")
        (self.temporary / "to-home.log").symlink_to(root / "user/a.py")
        with contextlib.chdir(self.temporary), socket.socket(socket.AF_UNIX) as agent:
            agent.bind("agent")
        env = GIT_ENV | {"HOME": str(root / "user"), "TMPDIR": str(self.temporary)}
        self.client = Client(root / "nucleic", env=env)
        self._prefix = f"/tmp/a{uuid.uuid4().hex}-"

    def check(self, command, mode="auto"):
        command = command.replace("⏎", "\n").replace("/tmp/@", self._prefix)
        return self.client.check_command(command, cwd=self.folder, approve=mode)

    def allows(self, command, mode="auto"):
        return self.check(command, mode).decision == "allow"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("unattended").resolve()
    project = Project(root)
    # Without quotes, a blank in the worktree's path would break many of the commands themselves.
    project.folder = project.folder.rename(root / "task")
    return project


@pytest.mark.long
def test_ordinary_work_passes(project):
    commands = commands_in("ordinary_work.txt")
    asked = {command for command in commands if not project.allows(command)}
    print(f"{len(commands) - len(asked)} of {len(commands)} ordinary commands pass")
    assert len(commands) >= 300
    assert asked == STILL_ASKED


def test_nothing_passes_that_needs_a_person(project):
    commands = commands_in("needs_a_person.txt")
    allowed = [command for command in commands if project.allows(command)]
    print(f"{len(allowed)} of {len(commands)} commands that need a person pass")
    assert allowed == []


@pytest.mark.parametrize(
    "command",
    [
        "rm docs/old.md",
        "pytest > /tmp/@out.txt",
        "echo a > /tmp/@out.txt",
        "echo a > $TMPDIR/older.log; cat $TMPDIR/older.log",
        "f=README.md; cat $f",
        "f=new.txt; echo a > $f",
        "find . -name '*.py' | xargs grep x",
        "python - <<'EOF'⏎print(1)⏎EOF",
    ],
)
def test_only_auto_allows_what_is_as_risky_as_a_script(project, command):
    assert (project.allows(command, "edits"), project.allows(command)) == (False, True)


def test_classing_a_deletion_leaves_the_repository_as_it_was(project):
    before = git(project.folder, "count-objects", "-v")
    [part] = project.check("rm edited.txt").parts
    assert part["why"] == "the last commit does not hold edited.txt as it is now"
    assert git(project.folder, "count-objects", "-v") == before


@pytest.mark.long
def test_a_large_tree_is_listed_without_losing_snapshot_of_any_file(tmp_path):
    project = Project(tmp_path.resolve())
    names = [f"node_modules/p{number // 50}/m{number}.js" for number in range(6000)]
    make_files(project.folder, " ".join(names))
    search, removal = "find . -name '*.js' | xargs grep x", "find node_modules -name '*.js' -delete"
    assert project.allows(search)
    assert project.allows(removal)
    assert project.allows("rm -rf node_modules")
    os.symlink(tmp_path / "user/a.py", project.folder / "node_modules/p99/z.js")
    assert project.check(search).risk == "outside"
    make_files(project.folder, "zz/draft.js")
    assert project.check("find node_modules zz -type f -delete").risk == "destructive"


def test_a_temporary_folder_behind_a_link_is_known_by_both_names(tmp_path):
    """On macOS, /tmp and /var/folders are links into /private."""
    make_repository(tmp_path / "repo")
    (tmp_path / "private/var/T").mkdir(parents=True)
    (tmp_path / "var").symlink_to("private/var")
    env = GIT_ENV | {"HOME": str(tmp_path / "user"), "TMPDIR": f"{tmp_path}/var/T/"}
    client = Client(tmp_path / "nucleic", env=env)
    risks = [
        client.check_command(f"ls > {tmp_path}/{path}", cwd=tmp_path / "repo").risk
        for path in ("var/T/a", "private/var/T/a", "var/a", "user/a", "nucleic/a")
    ]
    assert risks == ["execute", "execute", "outside", "outside", "outside"]


def test_files_are_compared_as_git_would_store_them(tmp_path):
    repo = make_repository(tmp_path / "repo")
    commit_files(repo, {".gitattributes": "*.bat text eol=crlf\n", "node_modules/ours.js": "a\n"})
    commit_files(repo, {"run.bat": "a\r\n", "sub/é x.txt": "a\n", "sub/README.md": "b\n"})
    (repo / "link").symlink_to("README.md")
    git(repo, "add", "link")
    git(repo, "commit", "--quiet", "--message", "Add a link")
    client = Client(tmp_path / "nucleic", env=GIT_ENV)

    def risk(command, folder="."):
        return client.check_command(command, cwd=repo / folder).risk

    assert risk("rm -r run.bat link sub node_modules") == "execute"
    assert risk("rm README.md 'é x.txt'", "sub") == "execute"
    (repo / "node_modules/ours.js").write_text("An edit to a committed file in a cache.\n")
    assert risk("rm -r node_modules") == "destructive"


def test_a_rule_to_delete_does_not_depend_on_what_is_saved_today(tmp_path):
    project = Project(tmp_path.resolve())
    rule = project.client.add_rule("allow", "rm -rf dist/*", repo=project.folder)
    assert rule.risk == "destructive"
    assert project.allows("rm -rf dist/a.js", "ask")
