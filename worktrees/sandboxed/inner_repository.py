"""Makes the git folder that a sandboxed worktree commits to. It borrows the real one's objects."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core.session.state import State
from nucleic.core.transcript.events import Place
from nucleic.processes.sandbox import records
from nucleic.processes.sandbox.records import Record
from nucleic.processes.sandbox.variables import without_login
from nucleic.store import untrusted_files
from nucleic.store.files import delete_tree, replace_file
from nucleic.store.home import Home
from nucleic.worktrees.git import Git
from nucleic.worktrees.sandboxed import inner_refs
from nucleic.worktrees.sandboxed.confinement import link_worktree, own_folders
from nucleic.worktrees.setup.filters import share_keys

# The settings that decide what a commit holds, or how git behaves day to day. The others may hold
# tokens, or name keys and helpers that the sandbox lacks.
_COPIED_SETTINGS = re.compile(
    r"(user|author|committer)\.(name|email)|init\.defaultbranch|extensions\.objectformat"
    r"|core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|whitespace"
    r"|commentchar|quotepath)|(filter|merge|diff|rebase|pull|i18n)\..+"
    r"|(remote|submodule)\..+\.(url|fetch|active)"
)
# Hooks in the tree are the agent's files, and even `git status` can run one. So the setting that
# names them is in this file, which only the sandbox's own global settings include.
_ONLY_INSIDE = "info/only-inside.config"
_GLOBAL_SETTINGS = ("user.", "author.", "committer.", "init.", "filter.lfs.")
_FIXED_SETTINGS = {
    "core.repositoryformatversion": "1",
    "core.bare": "false",
    "core.logallrefupdates": "true",
    "core.fsmonitor": "false",
    "diff.ignoresubmodules": "dirty",  # Otherwise `git status` runs git in nested repositories.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "lfs.repositoryformatversion": "0",  # Git LFS would try to write this.
}


@dataclass(frozen=True)
class Owner:
    """The session that a sandboxed worktree belongs to."""

    home: Home
    session_id: str

    @classmethod
    def of(cls, home: Home, state: State) -> "Owner | None":
        return cls(home, state.id) if state.setup.sandbox else None


def attach(place: Place, owner: Owner, admin_dir: str, env: Mapping[str, str]) -> None:
    """Links a session's worktree to its own git folder, and makes that if it has none."""
    real = Git.of_repository(admin_dir, env)
    record = Record(
        worktree=place.worktree,
        repo=place.repo,
        git_dir=place.git_dir,
        branch=place.branch,
        admin_dir=admin_dir,
        session_id=owner.session_id,
        home=tuple(owner.home.as_arguments()),
        object_stores=tuple(_object_stores(Path(place.git_dir, "objects"))),
    )
    earlier = records.find(place.worktree)
    if earlier is None or earlier.session_id != owner.session_id:
        head = real.run("rev-parse", "HEAD")
        tip = real.query("rev-parse", "--verify", "--quiet", f"refs/heads/{place.branch}")
        is_on_branch = real.query("symbolic-ref", "--quiet", "HEAD") is not None
        _start(record, tip or head, None if is_on_branch else head)
        inner_refs.note_mirrored(record, inner_refs.tips(record))
    _finish(record, env)


def attach_scratch(session: Record, git: Git, folder: Path, branch: str, head: str) -> None:
    """Makes `folder` a sandboxed worktree on `branch`. `git` is in the session's worktree."""
    stores = tuple(_object_stores(git.path_of("objects")))
    record = replace(
        session, worktree=str(folder), branch=branch, admin_dir=None, object_stores=stores
    )
    _start(record, head, None)
    _finish(record, git.env)


def may_have_hook(record: Record, name: str) -> bool:
    """Starting a sandbox only to learn that there is no such hook would slow every start."""
    has_own_folder = (record.repository / _ONLY_INSIDE).exists()
    return has_own_folder or (record.repository / "hooks" / name).exists()


def add_settings(record: Record, settings: Mapping[str, str]) -> None:
    data = (record.repository / "config").read_bytes() + _config_file(settings)
    untrusted_files.overwrite(record.repository, "config", data)


def discard(worktree: str) -> None:
    folder = records.folder_of(worktree)
    with contextlib.suppress(FileNotFoundError):
        delete_tree(folder)


def refresh_refs(record: Record, env: Mapping[str, str]) -> None:
    """Shows the sandbox where the user's branches and tags now are, so that it can rebase."""
    listing = ("for-each-ref", "--format=%(refname) %(objectname)")
    real = Git.of_repository(record.git_dir, env)
    rows = real.run(*listing, "refs/heads", "refs/remotes", "refs/tags").split("\n")
    refs = dict(row.split(" ") for row in rows if row)
    refs.pop(f"refs/heads/{record.branch}", None)
    inner_refs.give(record, refs)


def _start(record: Record, tip: str, detached_at: str | None) -> None:
    discard(record.worktree)
    record.folder.mkdir(0o700, parents=True)
    files = {
        "HEAD": detached_at or f"ref: refs/heads/{record.branch}",
        f"refs/heads/{record.branch}": tip,
        "commondir": ".",  # If it were missing, the sandbox could lead git to another config.
    }
    for name, line in files.items():
        (record.repository / name).parent.mkdir(parents=True, exist_ok=True)
        (record.repository / name).write_bytes(os.fsencode(f"{line}\n"))
    # With that lock in place, git outside cannot replace the config, which would undo its mount.
    for name in ("config.lock", "hooks", "info", "objects/info", "objects/pack"):
        (record.repository / name).mkdir(parents=True)
    with contextlib.suppress(FileNotFoundError):
        shutil.copyfile(Path(record.git_dir, "shallow"), record.repository / "shallow")


def _finish(record: Record, env: Mapping[str, str]) -> None:
    """Writes what depends on where the real repository is."""
    has_checkout = os.path.exists(os.path.join(record.repo, ".git"))
    users = (
        Git.at_root(record.repo, env) if has_checkout else Git.of_repository(record.git_dir, env)
    )
    rows = (row.partition("\n") for row in users.run("config", "--list", "-z").split("\0")[:-1])
    settings = {key: value if has_value else "true" for key, has_value, value in rows}
    if _are_in_the_tree(hooks := settings.get("core.hookspath", "")):
        (record.repository / _ONLY_INSIDE).write_bytes(_config_file({"core.hookspath": hooks}))
    else:
        _copy_hooks(users.path_of("hooks"), record.repository / "hooks")
    copied = {k: without_login(v) for k, v in settings.items() if _COPIED_SETTINGS.fullmatch(k)}
    untrusted_files.overwrite(record.repository, "config", _config_file(copied | _FIXED_SETTINGS))
    for name, key, usual in (
        ("exclude", "core.excludesfile", "ignore"),
        ("attributes", "core.attributesfile", "attributes"),
    ):
        sources = (_users_file(settings.get(key), usual, env), Path(record.git_dir, "info", name))
        texts = (source.read_bytes() for source in sources if source.is_file())
        (record.repository / "info" / name).write_bytes(b"\n".join(texts))
    alternates = os.fsencode("".join(f"{store}\n" for store in record.object_stores))
    untrusted_files.write(record.repository, "objects/info/alternates", alternates)
    record.own_files.mkdir(exist_ok=True)
    _give_global_settings(record, copied)
    for folder in (record.repository, record.own_files):
        share_keys([Path(record.admin_dir or record.git_dir), Path(record.git_dir)], folder)
    refresh_refs(record, env)
    record.file.parent.mkdir(exist_ok=True)
    replace_file(record.file, record.encoded(), durable=True)
    os.makedirs(record.worktree, exist_ok=True)
    link_worktree(record)


def _give_global_settings(record: Record, copied: Mapping[str, str]) -> None:
    """Submodules, and repositories that the agent makes, need the user's name and filters too."""
    wanted = {key: value for key, value in copied.items() if key.startswith(_GLOBAL_SETTINGS)}
    pattern = re.sub(r"[\\*?[]", r"\\\g<0>", os.path.realpath(record.repository))
    wanted[f"includeif.gitdir:{pattern}.path"] = str(record.repository / _ONLY_INSIDE)
    data = _config_file(wanted)
    replace_file(record.global_git_config, data, durable=False)
    if record.admin_dir is not None:
        own_home, _ = own_folders(record)
        own_home.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.suppress(IsADirectoryError):
            untrusted_files.write(own_home, ".gitconfig", data)


def _are_in_the_tree(hooks: str) -> bool:
    return bool(hooks) and not hooks.startswith(("/", "~", ".git/"))


def _copy_hooks(source: Path, target: Path) -> None:
    def unwanted(folder: str, names: list[str]) -> list[str]:
        return [n for n in names if n.endswith(".sample") or not Path(folder, n).exists()]

    if source.is_dir():
        shutil.copytree(source, target, ignore=unwanted, dirs_exist_ok=True)


def _users_file(setting: str | None, usual_name: str, env: Mapping[str, str]) -> Path:
    home = env.get("HOME", "")
    if setting is None:
        return Path(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git", usual_name)
    return Path(home + setting[1:] if setting.startswith("~/") else setting)


def _config_file(settings: Mapping[str, str]) -> bytes:
    lines = []
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        section, has_subsection, subsection = section.partition(".")
        heading = f"{section} {_quoted(subsection)}" if has_subsection else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _object_stores(objects: Path, depth: int = 5) -> Iterator[str]:
    """Yields the store and those that it borrows from, as deep as git follows them."""
    yield os.path.realpath(objects)
    with contextlib.suppress(FileNotFoundError):
        for line in os.fsdecode((objects / "info/alternates").read_bytes()).splitlines():
            if depth and line and not line.startswith("#"):
                yield from _object_stores(objects / line, depth - 1)
