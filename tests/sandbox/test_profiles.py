"""What a profile lets in, and how it is put to each system."""

import os

import pytest

from nucleic.processes.sandbox import denials, records, seatbelt, toolchains, variables
from nucleic.processes.sandbox.profile import Profile
from nucleic.processes.sandbox.resolving import profile_of
from tests.support.files import program, write
from tests.support.repositories import git, make_repository


def test_toolchains_are_readable_but_not_what_lies_beside_them(tmp_path):
    home = tmp_path.resolve()
    python = ".local/share/uv/python/cpython-3.13"
    node = ".nvm/versions/node/v22"
    needed = [
        *(f"{node}/bin/node", f"{node}/lib/node_modules/npm/cli.js"),
        *(".pyenv/shims/python", ".pyenv/versions/3.12/lib/os.py"),
        *(".cargo/bin/rustup", ".rustup/toolchains/stable/bin/rustc"),
        *("brew/bin/brew", "brew/Cellar/jq/1.8/lib/libjq.so"),
        *(f"{python}/bin/python3", f"{python}/lib/pkgconfig/python.pc", "tool/pyvenv.cfg"),
        *("code/app/.venv/pyvenv.cfg", "code/app/.venv/bin/pytest", "dotfiles/bin/script"),
    ]
    private = [
        ".cargo/credentials.toml",
        ".local/share/app/data",
        "code/app/.env",
        "dotfiles/token",
    ]
    write(home, dict.fromkeys([*needed, *private, ".local/bin/x", "code/app/bin/x"], ""))
    write(home, {"code/app/libexec/x": "", ".local/libexec/x": ""})
    program(home / "tool/bin/tool", "").write_text(f"#!{home}/tool/bin/python\n")
    (home / "tool/bin/python").symlink_to(home / python / "bin/python3")
    (home / ".local/bin/tool").symlink_to(home / "tool/bin/tool")
    on_path = [f"{node}/bin", ".pyenv/shims", ".cargo/bin", "brew/bin", ".local/bin", "."]
    on_path += ["code/app/.venv/bin", "code/app/bin", "dotfiles/bin"]
    env = {"HOME": str(home), "PATH": ":".join(str(home / each) for each in on_path)}
    found = toolchains.readable(env, [], [str(home), str(home / "code/app")])
    profile = profile_of(read=found, write=[])
    assert [path for path in needed if profile.access_to(str(home / path)) != "read"] == []
    assert [path for path in private if profile.access_to(str(home / path)) != "none"] == []
    assert toolchains.locations(env)["RUSTUP_HOME"] == str(home / ".rustup")


def test_a_link_that_the_sandbox_could_have_written_opens_nothing(tmp_path):
    root = tmp_path.resolve()
    write(root, {"keys/id": "", "cache/kept": "", "data/set": ""})
    (root / "cache/part").symlink_to(root / "keys")
    (root / "datasets").symlink_to("data")
    read = [str(root / "cache/part"), str(root / "datasets")]
    profile = profile_of(read=read, write=[str(root / "cache")])
    assert profile.access_to(str(root / "keys/id")) == "none"
    assert profile.access_to(str(root / "data/set")) == "read"
    assert profile.links[str(root / "datasets")] == "data"


def test_only_harmless_and_named_variables_enter():
    env = dict.fromkeys(
        ["PATH", "LC_ALL", "SENTRY_DSN", "GITHUB_TOKEN", "DB", "SSH_AUTH_SOCK"], "x"
    )
    env |= {"PIP_INDEX_URL": "https://ada:word@index.example/", "GOPROXY": "https://go.example/"}
    assert set(variables.admitted(env, ["SENTRY_*"])) == {"PATH", "LC_ALL", "SENTRY_DSN", "GOPROXY"}


def test_a_repository_cannot_bring_a_record_of_its_own(tmp_path):
    repo = make_repository(tmp_path / "repo")
    record = records.Record(str(repo / "src"), "", "", "", None, "", ("", ""), ())
    write(repo, {str(record.file.relative_to(repo)): record.encoded().decode()})
    assert records.find(str(repo / "src/deeper")) == record
    git(repo, "add", "--all", "--force")
    assert records.FOLDER_NAME not in git(repo, "ls-files")


def test_seatbelt_gets_paths_as_parameters_and_the_inner_rule_last():
    odd = '/work/a") (allow default) ("'
    profile = Profile({f"{odd}/.git": "read", odd: "write", "/usr": "read", "/usr/mine": "none"})
    *values, flag, policy = seatbelt.arguments(profile, [4000], None)
    paths = ["/usr", "/usr/mine", odd, f"{odd}/.git"]
    assert (values, flag) == ([f"-DPATH_{n}={path}" for n, path in enumerate(paths)], "-p")
    assert "allow default" not in policy and policy.count("(") == policy.count(")")
    rules = [[rule for rule in policy.split("\n") if f'"PATH_{n}"' in rule] for n in range(4)]
    assert [any("(allow file-read*" in rule for rule in each) for each in rules] == [1, 0, 1, 1]
    may_write = [any(r.startswith("(allow") and "write" in r for r in each) for each in rules]
    assert may_write == [0, 0, 1, 0]
    assert policy.index("PATH_3") > policy.rindex("PATH_2")
    assert policy.count("(remote ip") == 1 and "localhost:4000" in policy


@pytest.mark.parametrize(
    ("call", "output", "expected"),
    [
        ("", "cat: {own}/data/set: No such file or directory", 'read = ["~/data/set"]'),
        ("~/data/set", "File does not exist.", 'read = ["~/data/set"]'),
        ("", "EROFS: read-only file system, open '{home}/tools/new'", 'write = ["~/tools"]'),
        ("", "curl: (7) Failed to connect to localhost port 5432", 'hosts = ["127.0.0.1:5432"]'),
        ("", "KeyError: 'DATABASE_URL'", 'env = ["DATABASE_URL"]'),
        ("", "cat: {home}/nucleic/key: No such file or directory", "not safe to open"),
        ("", "touch: cannot touch '{home}/new': Read-only file system", "not safe to open"),
        ("", "cat: {home}/never: No such file or directory", None),
        ("", "cat: {home}/tools/never: No such file or directory", None),
        ("", "connect ECONNREFUSED 127.0.0.1:8000", None),
        ("", "{home}/data/set is what it reads", None),
    ],
)
def test_an_error_is_explained_only_if_the_sandbox_caused_it(tmp_path, call, output, expected):
    home = os.path.realpath(tmp_path)
    write(tmp_path, {"data/set": "", "tools/old": "", "nucleic/key": ""})
    around = denials.Surroundings(
        profile=Profile({f"{home}/tools": "read", "/own": "write"}),
        own_home="/own",
        users_home=home,
        closed=[f"{home}/nucleic"],
        withheld={"DATABASE_URL"},
        is_closed_port=lambda port: port == 5432,
    )
    found = denials.explanations(call, output.format(home=home, own="/own"), around)
    assert [expected in text for text in found] == [True] if expected else found == []


def test_another_users_record_is_ignored(tmp_path, monkeypatch):
    record = records.Record(str(tmp_path / "project"), "", "", "", None, "", ("", ""), ())
    write(tmp_path, {str(record.file): record.encoded()})
    assert records.find(record.worktree) == record
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert records.find(record.worktree) is None
