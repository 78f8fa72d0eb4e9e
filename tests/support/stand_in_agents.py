"""The stand-in agents as programs. The package installs none, so that no user's PATH gets them."""

import functools
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build" / "stand-ins"
_SHEBANG_BYTES_MAX = 127


@functools.cache
def stand_in(protocol):
    """The path of `fake-claude`, `fake-codex` or `fake-acp`."""
    head = f"#!{sys.executable}"
    if " " in head or len(head.encode()) > _SHEBANG_BYTES_MAX:
        head = f"#!/bin/sh\n'''exec' \"{sys.executable}\" \"$0\" \"$@\"\n' '''"
    FOLDER.mkdir(parents=True, exist_ok=True)
    draft = FOLDER / f".{protocol}-{os.urandom(4).hex()}"  # Another test may be running it.
    draft.write_text(
        f"{head}\nfrom nucleic.fake_clis.{protocol} import main\nraise SystemExit(main())\n"
    )
    draft.chmod(0o755)
    return draft.replace(FOLDER / f"fake-{protocol}")
