"""The stand-in agents as programs. The package installs none, so that no user's PATH gets them."""

import functools
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build" / "stand-ins"
_SOURCE = FOLDER.parents[1] / "fake_clis"
_SHEBANG_BYTES_MAX = 127
# They need only the standard library, so they skip `site`, which takes longer than Python's start.
_PROGRAM = """{head}
import sys
for name in ("nucleic", "nucleic.fake_clis"):
    sys.modules[name] = type(sys)(name)
sys.modules["nucleic.fake_clis"].__path__ = [{source!r}]
from nucleic.fake_clis.{protocol} import main
raise SystemExit(main())
"""


@functools.cache
def stand_in(protocol):
    """The path of `fake-claude`, `fake-codex` or `fake-acp`."""
    head = f"#!{sys.executable} -S"
    if " " in sys.executable or len(head.encode()) > _SHEBANG_BYTES_MAX:
        head = f"#!/bin/sh\n'''exec' \"{sys.executable}\" -S \"$0\" \"$@\"\n' '''"
    FOLDER.mkdir(parents=True, exist_ok=True)
    draft = FOLDER / f".{protocol}-{os.urandom(4).hex()}"  # Another test may be running it.
    draft.write_text(_PROGRAM.format(head=head, source=str(_SOURCE), protocol=protocol))
    draft.chmod(0o755)
    return draft.replace(FOLDER / f"fake-{protocol}")
