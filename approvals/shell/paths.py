"""Gives the risk of accessing a path, from where it really leads and what is kept there."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from nucleic.approvals.assessment import Part, PathContext
from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.bounds import Budget, Unreadable
from nucleic.approvals.shell.temporary import TemporaryFolders, holds
from nucleic.core.risk import Risk

# `look` sees names and sizes but no content. `use` is the unknown access of an unlisted program.
Access = Literal["look", "read", "use", "write"]

# Both are matched against each name in a path, in lower case.
CONTROLS = re.compile(
    r"""\.git | \.gitattributes | \.gitmodules | \.gitconfig | \.lfsconfig
    | \.husky | \.githooks | \.git-hooks | \.hooks | \.pre-commit-config\.ya?ml
    | \.?lefthook(-local)?(\.\w+)? | \.nucleic(\.toml)? | \.worktreeinclude
    | \.claude(\.json)? | \.codex | \.gemini | \.opencode | opencode\.jsonc? | \.mcp\.json
    | \.envrc""",
    re.VERBOSE,
)
CREDENTIALS = re.compile(
    r"""(?!.*\.(example|sample|template|dist|pub)$)
    ( \.env([-._*].*|rc)? | .*\.env | \.dev\.vars | \.ssh | \.aws | \.azure | \.gnupg | \.kube
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault-token
    | id_(rsa|dsa|ecdsa|ed25519).* | .*\.(pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)
    | \.secrets? | \.?(credentials|secrets?)\.(json|ya?ml|toml|ini|txt) | \.?credentials(?!/)
    | service[-_]?account.*\.json | kubeconfig )/?""",
    re.VERBOSE,
)
_STREAMS = re.compile(r"/dev/(null|stdin|stdout|stderr|zero|u?random|fd/([012]|63))")


class Verdict(NamedTuple):
    risk: Risk
    why: str
    path: str | None  # Resolved. None for a stream such as /dev/null.


class Places:
    def __init__(self, path_context: PathContext) -> None:
        self.path_context = path_context
        self.budget = Budget()
        self.worktree = os.path.realpath(path_context.worktree)
        guarded = [
            os.path.realpath(path)
            for path in (*path_context.protected, path_context.git_dir)
            if path
        ]
        # A protected folder that contains the worktree is left out, or it would guard the worktree
        # too.
        self._guarded = [_folded(path) for path in guarded if not holds(path, self.worktree)]

    @cached_property
    def _temporary(self) -> TemporaryFolders:
        return TemporaryFolders(self.path_context, self.budget)

    @cached_property
    def unignored(self) -> list[str] | None:
        return self.path_context.backups.listed() if self.path_context.backups else None

    def expect_output(self, path: str, cwd: str) -> None:
        if not holds(self.worktree, real := os.path.realpath(os.path.join(cwd, path))):
            self._temporary.reuse_log(real)

    def is_temporary_root(self, folder: str) -> bool:
        real = os.path.realpath(folder)
        return self._temporary.root_of(real) == real

    def is_guarded(self, path: str) -> bool:
        return any(holds(guarded, _folded(path)) for guarded in self._guarded)

    def is_plain(self, folder: str) -> bool:
        """Whether the folder is in the worktree, and gives its files no special meaning."""
        if not holds(self.worktree, folder) or self.is_guarded(folder):
            return False
        names = self._names(folder + "/")
        return not any(CONTROLS.fullmatch(n[:-1]) or CREDENTIALS.fullmatch(n) for n in names)

    def with_home(self, path: str) -> str:
        return self.path_context.user_home + path[1:] if path.partition("/")[0] == "~" else path

    def part(self, path: str, cwd: str, *, writes: bool) -> Part:
        risk, why, real = self.judge(path, cwd, "write" if writes else "read")
        paths = (real,) if real else ()
        links = ((os.path.normpath(os.path.join(cwd, path)), real),) if real else ()
        if writes:
            return Part("edit", risk, path, why, writes=paths, links=links)
        trees = tuple(filter(os.path.isdir, paths))  # A tool that is given a folder searches it.
        return Part("read", risk, path, why, reads=paths, links=links, read_trees=trees)

    def judge(self, path: str, cwd: str, access: Access) -> Verdict:
        if _STREAMS.fullmatch(path):
            return Verdict("read_only", "a standard stream", None)
        given = os.path.join(cwd, path)
        self.budget.spend(4 + path.count("/") + len(path) // 64)
        real = os.path.realpath(given)
        is_inside = holds(self.worktree, real)
        root = None if is_inside else self._temporary.root_of(real)
        if not (is_inside or root) or _may_climb_out(given):
            return Verdict("outside", "reaches beyond the worktree", real)
        if root and (objection := self._temporary.objection(root, real)):
            return Verdict("outside", objection, real)
        # A link may be what gives a file its meaning, so the given names count too.
        names = self._names(real, real[len(root or "") :]) + self._names(
            os.path.normpath(given), path
        )
        if self.is_guarded(real):
            return Verdict("outside", "reaches Nucleic's or git's own files", real)
        if access in ("use", "write") and any(CONTROLS.fullmatch(n.rstrip("/")) for n in names):
            return Verdict("outside", "may change what controls Nucleic, git or an agent", real)
        if access != "look" and any(CREDENTIALS.fullmatch(name) for name in names):
            return Verdict("sensitive", "may hold credentials", real)
        if access == "write" and os.path.basename(real).startswith("-"):
            return Verdict("unknown", "a later * would turn this name into a flag", real)
        if root:
            return Verdict("execute", "uses the temporary folder", real)
        if access != "write":
            return Verdict("read_only", "reads in the worktree", real)
        return Verdict("edit", "writes in the worktree", real)

    def _names(self, path: str, otherwise: str = "") -> list[str]:
        """Returns the path's components below the worktree. Each but the last keeps its slash."""
        below = path[len(self.worktree) :] if holds(self.worktree, path) else otherwise
        return re.findall(r"[^/]+/?", _folded(below))

    def entries(self, folder: str, *, per_step: int = 1) -> list[os.DirEntry[str]]:
        found: list[os.DirEntry[str]] = []
        self.budget.spend(2 // per_step)
        try:
            with os.scandir(folder) as listing:
                for entry in listing:
                    if len(found) % per_step == 0:
                        self.budget.spend()
                    found.append(entry)
        except OSError:
            return []
        return sorted(found, key=lambda entry: entry.name)

    def beneath(self, folder: str, cwd: str, *, hidden: bool = True) -> Iterator[str]:
        """Yields every path under a folder, with the folder as prefix. Links are not followed."""
        folders = [folder]
        while folders:
            parent = folders.pop()
            for entry in self.entries(os.path.join(cwd, parent)):
                if hidden or not entry.name.startswith("."):
                    yield os.path.join(parent, entry.name)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(os.path.join(parent, entry.name))


def _folded(path: str) -> str:
    """Normalises a path as a file system that ignores case and invisible characters would."""
    if "\0" in path:
        raise Unreadable("a path holds a NUL")
    return folded(path)


def _may_climb_out(path: str) -> bool:
    """Whether `..` follows a folder that does not exist yet.

    `new/..` can lead anywhere once an earlier command has made `new` a link.
    """
    return "/../" in path + "/" and not os.path.isdir((path + "/").rpartition("/../")[0] or "/")
