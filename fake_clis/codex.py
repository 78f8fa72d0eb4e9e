"""`fake-codex`: a stand-in for `codex app-server`."""

import os
import sys

from nucleic.fake_clis import stdio
from nucleic.fake_clis.codex_shapes import VERSION
from nucleic.fake_clis.codex_wire import AGENT, CodexWire


def main() -> None:
    args = sys.argv[1:]
    if args in (["--version"], ["-V"]):
        print(f"codex-cli {VERSION}")
    elif args[:1] == ["resume"] and args[1:]:
        from nucleic.fake_clis.terminal import converse

        converse(AGENT, args[1])
    elif args[:1] != ["app-server"]:
        stdio.die("usage: fake-codex app-server | resume ID | --version", 2)
    elif folder := os.environ.get("NUCLEIC_FAKE_FIXTURE"):
        from nucleic.fake_clis.replay import replay

        # These depend on where the client keeps its repository.
        sys.exit(replay(folder, ignored=("runtimeWorkspaceRoots", "config")))
    else:
        CodexWire().engine.serve()


if __name__ == "__main__":
    main()
