"""`init` proposes set-up and check from a repository's own files."""

import contextlib
import json
import tomllib

import pytest

from nucleic.api import Client, NucleicError
from tests.support.files import write
from tests.support.repositories import GIT_ENV, make_repository
from tests.support.terminal import Terminal


def package(test="vitest run", **more):
    return json.dumps({"scripts": {"test": test}} | more, indent=2)


def as_windows_saves(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)


NPM = {"package.json": package(), "package-lock.json": "{}"}
PYTEST = '[project]\nname = "a"\n[dependency-groups]\ndev = ["pytest>=8"]\n'
PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
CASES = {
    "npm": (NPM, "npm ci", "npm test"),
    "placeholder": (NPM | {"package.json": package(PLACEHOLDER)}, "npm ci", None),
    "echo first": (NPM | {"package.json": package("echo go && jest")}, "npm ci", "npm test"),
    "watcher": (NPM | {"package.json": package("jest --watch")}, "npm ci", None),
    "ignored lock": (
        NPM | {".gitignore": "package-lock.json"},
        "npm install --no-package-lock",
        "npm test",
    ),
    "pnpm with a BOM": (
        {"package.json": as_windows_saves(package()), "pnpm-lock.yaml": ""},
        "pnpm install --frozen-lockfile",
        "pnpm test",
    ),
    "yarn by name": (
        NPM | {"package.json": package(packageManager="yarn@4.1.0"), "yarn.lock": ""},
        "yarn install --immutable",
        "yarn test",
    ),
    "uv in UTF-16": (
        {"pyproject.toml": as_windows_saves(PYTEST, "utf-16"), "uv.lock": ""},
        "uv sync --locked",
        "uv run pytest",
    ),
    "uv with an extra": (
        {"pyproject.toml": '[project.optional-dependencies]\nt = ["pytest"]\n[tool.uv]\n'},
        "uv sync --extra t",
        "uv run --extra t pytest",
    ),
    "cargo workspace": (
        {"Cargo.toml": "[workspace]\n", "Cargo.lock": "", "member/Cargo.toml": "[package]\n"},
        "cargo fetch --locked",
        "cargo test --workspace",
    ),
    "make in Latin-1": (
        {"Makefile": as_windows_saves("# é\ninstall:\ncheck: test\nall test: a\n", "latin-1")},
        None,
        "make check",
    ),
    "make with no rule": ({"Makefile": "test := 1\n.PHONY: test\n# check:\n"}, None, None),
    "make runs go": (
        {"go.mod": "", "Makefile": as_windows_saves("test:\n\tgo test -race ./...\n")},
        "go mod download",
        "make test",
    ),
    "mixture": (
        {"go.mod": "", "examples/Cargo.toml": ""} | {f"my $web/{n}": t for n, t in NPM.items()},
        "(cd 'my $web' && npm ci) && go mod download",
        "(cd 'my $web' && npm test) && go test ./...",
    ),
    "damaged": ({"package.json": "{", "pyproject.toml": b"\0\xff", "Cargo.toml": "["}, None, None),
    "not a table": ({"package.json": "[]"}, "npm install --no-package-lock", None),
}


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path / "home", env=GIT_ENV)


@pytest.mark.parametrize("case", CASES)
def test_the_files_decide_the_proposal(tmp_path, client, case):
    files, setup, check = CASES[case]
    write(repo := make_repository(tmp_path / "repo", commit=False), files)
    proposal = client.propose_settings(repo=repo)
    assert (proposal.setup, proposal.check) == (setup, check)
    stored = tomllib.loads(proposal.text)
    assert (stored.get("setup"), stored.get("check")) == (setup, check)
    assert proposal.reasons and not (repo / ".nucleic.toml").exists()


def test_nothing_that_stands_at_the_path_is_replaced(tmp_path, client):
    write(repo := make_repository(tmp_path / "repo", commit=False), NPM)
    proposal = client.propose_settings(repo=repo)
    (repo / ".nucleic.toml").symlink_to(tmp_path / "elsewhere")
    assert client.propose_settings(repo=repo).exists
    with pytest.raises(NucleicError, match="exists already"):
        client.write_settings(proposal)
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.long
def test_it_is_written_and_trusted_only_once_it_is_accepted(unstarted):
    file, argv = unstarted.repo / ".nucleic.toml", unstarted.argv("init")
    assert "no set-up or check" in unstarted.cli("init", "--yes", code=5).stderr
    write(unstarted.repo, NPM)
    assert tomllib.loads(unstarted.cli("init").stdout) == {"setup": "npm ci", "check": "npm test"}
    for key in "ny":
        assert not file.exists()
        with contextlib.closing(Terminal(argv, unstarted.env, unstarted.repo)) as screen:
            screen.see('│ check = "npm test"', "because there is a package-lock.json", "[y/n]")
            screen.type(f"{key}\r")
            assert screen.exit_code() == 0
    settings = unstarted.client.repo_settings(repo=unstarted.repo)
    assert (settings.trusted, settings.check) == (True, "npm test")
    file.write_text("# Mine.\n")
    unstarted.cli("init", "--yes", code=5)
    assert file.read_text() == "# Mine.\n"
