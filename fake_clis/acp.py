"""`fake-acp`: a stand-in for an agent that speaks the Agent Client Protocol."""

import os
import sys

from nucleic.fake_clis.acp_wire import VERSION, AcpWire


def main() -> None:
    if "--version" in sys.argv[1:]:
        print(VERSION)
    elif folder := os.environ.get("NUCLEIC_FAKE_FIXTURE"):
        from nucleic.fake_clis.replay import replay

        sys.exit(replay(folder, ignored=("clientInfo",)))
    else:
        AcpWire().engine.serve()


if __name__ == "__main__":
    main()
