"""Furnishes a sandbox's own home for the agent that is about to start, and says what to keep of it.

The home holds only links to the agent's login and set-up. Scripts share the home, but their
sandboxes lack what the links lead to.
"""

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from nucleic.adapters.needs import Login, Needs
from nucleic.store import untrusted_files
from nucleic.store.files import delete_tree, replace_file
from nucleic.store.home import SessionFolder
from nucleic.workers.runtime import shared_logins
from nucleic.workers.runtime.shared_logins import LoginKeeper, SharedLogin
from nucleic.workers.runtime.users_files import UsersFiles

_CACHES = (
    *(".cache", ".ccache", ".npm", ".yarn", ".pnpm-store", ".bun", ".deno", ".node-gyp", ".nvm"),
    *(".cargo", ".rustup", ".gradle", ".m2", ".ivy2", ".sbt", ".gem", ".bundle", ".nuget", "go"),
    *(".conda", ".pub-cache", ".cabal", ".stack", ".hex", ".composer"),
)


@dataclass
class Furnished:
    links: dict[str, str] = field(default_factory=dict)
    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)


def entries_to_keep(names: Iterable[str]) -> list[str]:
    """Of the names at the top of a sandbox's home, returns those that a resume may need.

    Any ACP agent may keep its conversations anywhere, so only what is known to be a cache goes.
    """
    return [name for name in names if name not in _CACHES]


def furnish(folder: SessionFolder, needs: Needs, user: UsersFiles) -> Furnished:
    """Removes what an earlier agent or account was given. The caller makes the returned links."""
    own_home, found = folder.sandbox / "home", Furnished()
    own_home.mkdir(0o700, parents=True, exist_ok=True)
    LoginKeeper(folder).close()  # A killed worker may have left a renewal unsaved.
    # A file left in a login's place would be taken for a renewal of the next account's.
    earlier = [login.link for login in shared_logins.remembered(folder)]
    for link in (*earlier, *(login.inside for login in needs.logins)):
        untrusted_files.remove(own_home, link)
    _add_closed_folders(found, folder.sandbox / "empty", needs)
    _add_shared(found, needs, user)
    _add_copies(found, folder.sandbox / "copies", needs)
    _add_logins(found, folder, [login for login in needs.logins if user.may_share(login.path)])
    listed = folder.sandbox / "links.json"
    with contextlib.suppress(OSError, ValueError):
        for link in set(json.loads(listed.read_bytes())) - set(found.links):
            untrusted_files.remove(own_home, link)
    replace_file(listed, json.dumps(list(found.links)).encode(), durable=False)
    return found


def _add_closed_folders(found: Furnished, empty: Path, needs: Needs) -> None:
    if needs.closed_folders:
        empty.mkdir(0o700, exist_ok=True)
        found.read.append(str(empty))
        found.links |= dict.fromkeys(needs.closed_folders, str(empty))


def _add_shared(found: Furnished, needs: Needs, user: UsersFiles) -> None:
    found.read += filter(user.may_share, needs.read)
    for shared in needs.shared:
        for name in user.matching(shared.folder, shared.patterns):
            path = found.links[os.path.join(shared.inside, name)] = os.path.join(
                shared.folder, name
            )
            if shared.is_writable:
                found.write.append(path)
            else:
                found.read += [path, *user.links_in(path)]


def _add_copies(found: Furnished, copies: Path, needs: Needs) -> None:
    """Their folder is writable, because an agent may replace its copy by renaming."""
    _make_empty(copies)
    for inside, text in needs.copies.items():
        untrusted_files.write(copies, name := inside.replace("/", "_"), text.encode())
        found.links[inside] = str(copies / name)
    found.write += [str(copies)] if needs.copies else []


def _add_logins(found: Furnished, folder: SessionFolder, logins: list[Login]) -> None:
    stand_ins, shared = folder.sandbox / "logins", list[SharedLogin]()
    # After a crash, the earlier list must not pair its account with the new stand-ins.
    shared_logins.remember(folder, ())
    _make_empty(stand_ins)
    for login in logins:
        path = target = os.path.realpath(login.path)
        if login.has_stand_in:
            target = str(stand_ins / os.path.basename(login.inside))
            shared_logins.make_stand_in(path, target)
        shared.append(SharedLogin(path, login.inside, target, login.renewable))
        found.links[login.inside] = target
        found.write.append(str(stand_ins) if login.has_stand_in else path)
    shared_logins.remember(folder, shared)


def _make_empty(folder: Path) -> None:
    """The folder itself stays, because `open` comes here while the last agent has it mounted."""
    folder.mkdir(0o700, exist_ok=True)
    folder.chmod(0o700)
    for entry in folder.iterdir():
        if entry.is_dir():
            delete_tree(entry)
        else:
            entry.unlink(missing_ok=True)
