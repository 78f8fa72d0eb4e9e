"""What the maker of a stored home shares with its test."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

from nucleic.cli.main import run
from tests.support.harness import Harness

HOMES = Path(__file__).parent / "homes"
_TEXT_CHARS_MAX = 2000


def root_of(release):
    """Transcripts, git and trust all hold absolute paths, so a home opens only where it was."""
    return Path(f"/tmp/nucleic-stored-{release}")


@contextlib.contextmanager
def machine_at(root):
    """Waits for any other test run that is using that folder."""
    lock = os.open(f"{root}.lock", os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(0o700)
        machine = Harness(root)
        with mock.patch.dict(os.environ, machine.env, clear=True), contextlib.chdir(root):
            try:
                yield machine
            finally:
                faults = machine.close()
        assert not faults
        shutil.rmtree(root)
    finally:
        os.close(lock)


def unpack(release, machine):
    for folder in (machine.home, machine.repo):
        shutil.rmtree(folder)
    with tarfile.open(HOMES / release / "home.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
        archive.extractall(machine.root, map(_as_ours, archive))
        for member in archive:  # `rm` knows set-up's files by their exact times.
            time_ns = int(member.pax_headers["NUCLEIC.mtime_ns"])
            os.utime(machine.root / member.name, ns=(time_ns, time_ns))
    make_keys(machine.home)


def _as_ours(member):
    member.uid, member.gid = os.getuid(), os.getgid()
    return member


def make_keys(home):
    """The same each time, to match the stored public keys. They guard nothing but this test."""
    (home / "sync").mkdir(0o700, exist_ok=True)
    for role in ("host", "device"):
        path = home / "sync" / f"{role}.key"
        path.touch(0o600)
        path.write_bytes(hashlib.sha256(f"stored home, {role}".encode()).digest())


def printed(machine, command):
    """What `nucleic COMMAND --json` prints, a value for each line. In this process, for speed."""
    with (
        tempfile.NamedTemporaryFile("w+", encoding="utf-8") as out,
        mock.patch("sys.stdout", out),
        contextlib.chdir(machine.repo),
    ):
        assert run([*command.split(), "--json"]) == 0, command
        text = Path(out.name).read_bytes()
    is_rows = command.startswith(("logs", "replay"))
    return _abridged(list(map(json.loads, text.splitlines())) if is_rows else json.loads(text))


def _abridged(value):
    if isinstance(value, dict):
        return {key: _abridged(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_abridged, value))
    if isinstance(value, str) and len(value) > _TEXT_CHARS_MAX:
        return f"{len(value)} characters, sha256 {hashlib.sha256(value.encode()).hexdigest()}"
    return value
