"""Damages the two indexes, and kills what writes to them. Each fault returns whether it hit."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil

_PAGE_BYTES = 4096
# The supervisor's own writes are too brief to hit, so this leaves what a killed one would leave.
_DYING_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(f"file:{sys.argv[1]}?mode=rw", uri=True, isolation_level=None, timeout=0)
database.executescript('''PRAGMA cache_size = 1; BEGIN; DELETE FROM sessions;
    INSERT INTO usage VALUES ('', '', '', zeroblob(200000))''')
os.kill(os.getpid(), 9)
"""


def delete(path, _dice):
    with contextlib.suppress(FileNotFoundError):
        path.unlink()
        return True
    return False


def truncate(path, dice):
    with contextlib.suppress(FileNotFoundError):
        if size := path.stat().st_size:
            os.truncate(path, dice.randrange(size))
            return True
    return False


def overwrite(path, dice):
    """Replaces a whole page. SQLite has no checksums, so it could miss a few changed bytes."""
    with contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
        if pages := os.fstat(file.fileno()).st_size // _PAGE_BYTES:
            file.seek(dice.randrange(pages) * _PAGE_BYTES)
            file.write(dice.choice([bytes, dice.randbytes])(_PAGE_BYTES))
            return True
    return False


DAMAGES = {"delete": delete, "truncate": truncate, "overwrite": overwrite}


def kill_sessions_writer(nucleic):
    argv = [sys.executable, "-S", "-c", _DYING_WRITER, nucleic.home / "index.db"]
    return subprocess.run(argv, env={}, capture_output=True).returncode == -signal.SIGKILL


def kill_search_writer(nucleic):
    """Starts a real search, and kills it if it is caught with its journal open."""
    journal, env = nucleic.home / "search.db-journal", nucleic.env | {"NUCLEIC_COMMAND_SERVER": "0"}
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(nucleic.argv("search", "hello"), env=env, **silent) as search:
        while search.poll() is None:
            if journal.exists():
                search.send_signal(signal.SIGSTOP)
                if str(journal) in _open_files(search.pid):
                    search.kill()
                    return True
                search.send_signal(signal.SIGCONT)
            time.sleep(0.001)
    return False


def _open_files(pid):
    with contextlib.suppress(psutil.Error):
        return [file.path for file in psutil.Process(pid).open_files()]
    return []
