"""Reads and writes the refs of a sandbox's git folder as plain files, without running git."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.limits import MIB
from nucleic.processes.sandbox.records import Record
from nucleic.store import untrusted_files
from nucleic.store.files import replace_file

_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MIRRORED = "nucleic-mirrored"
_REF_BYTES_MAX = 4096
_LIST_BYTES_MAX = 64 * MIB
_SYMBOLIC_REFS_MAX = 5  # Git's own limit.


@dataclass(frozen=True)
class Tips:
    """The objects that the sandbox's refs name. They may be missing, or not be commits."""

    head: str | None
    branch: str | None
    merging: str | None
    is_on_branch: bool


def tips(record: Record) -> Tips:
    branch = f"refs/heads/{record.branch}"
    return Tips(
        head=_resolved(record, "HEAD"),
        branch=_resolved(record, branch),
        merging=_resolved(record, "MERGE_HEAD"),
        is_on_branch=_loose(record, "HEAD") == f"ref: {branch}",
    )


def is_mirrored(record: Record, found: Tips) -> bool:
    """Whether the real repository's refs for the session were last set to these."""
    assert record.admin_dir is not None
    file = Path(record.admin_dir, _MIRRORED)
    return file.exists() and file.read_text() == repr(found)


def note_mirrored(record: Record, found: Tips) -> None:
    assert record.admin_dir is not None
    replace_file(Path(record.admin_dir, _MIRRORED), repr(found).encode(), durable=False)


def side_work(record: Record) -> list[str]:
    """Lists the stashes, and the tips of the branches and tags that the sandbox made or moved."""
    given = _parsed(_given(record))
    loose = untrusted_files.files_under(record.repository, "refs")
    names = dict.fromkeys([*_packed(record), *loose])
    names.pop(f"refs/heads/{record.branch}", None)
    own = (name for name in names if name.startswith(("refs/heads/", "refs/tags/")))
    found = [tip for name in own if (tip := _resolved(record, name)) != given.get(name)]
    stashes = _text(record, "logs/refs/stash", _LIST_BYTES_MAX).splitlines()
    found += (word for line in stashes for word in line.split()[1:2])
    return [tip for tip in dict.fromkeys(found) if tip and _OBJECT_NAME.fullmatch(tip)]


def give(record: Record, refs: Mapping[str, str]) -> None:
    """Shows the sandbox these refs of the real repository, in place of those that it last got."""
    text, earlier = _listed(refs), _given(record)
    if text == earlier:
        return
    given = _parsed(earlier)
    own = {name: tip for name, tip in _packed(record).items() if given.get(name) != tip}
    untrusted_files.write(record.repository, "packed-refs", os.fsencode(_listed({**own, **refs})))
    untrusted_files.write(record.own_files, "given-refs", os.fsencode(text))


def _given(record: Record) -> str:
    return os.fsdecode(untrusted_files.read(record.own_files, "given-refs") or b"")


def _resolved(record: Record, name: str) -> str | None:
    for _ in range(_SYMBOLIC_REFS_MAX):
        value = _loose(record, name)
        if not value.startswith("ref: "):
            value = value or (_packed(record).get(name, "") if "/" in name else "")
            return value if _OBJECT_NAME.fullmatch(value) else None
        name = value.removeprefix("ref: ")
    return None


def _loose(record: Record, name: str) -> str:
    return _text(record, name, _REF_BYTES_MAX).partition("\n")[0].strip()


def _packed(record: Record) -> dict[str, str]:
    return _parsed(_text(record, "packed-refs", _LIST_BYTES_MAX))


def _parsed(text: str) -> dict[str, str]:
    rows = (line.partition(" ") for line in text.split("\n"))
    return {name: tip for tip, _, name in rows if name.startswith("refs/")}


def _listed(refs: Mapping[str, str]) -> str:
    return "".join(f"{tip} {name}\n" for name, tip in refs.items())


def _text(record: Record, path: str, limit: int) -> str:
    return os.fsdecode(untrusted_files.read(record.repository, path, limit) or b"")
