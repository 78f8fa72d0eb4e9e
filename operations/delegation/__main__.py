"""Performs one tool call for a session's agent. The session's worker starts this process."""

import os
import select
import sys
from dataclasses import replace
from pathlib import Path

from nucleic.adapters import delegation_protocol as protocol
from nucleic.operations.caller import Caller
from nucleic.operations.delegation import tools
from nucleic.operations.delegation.delegators import Delegator
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime


def main(root: str, config_file: str, session_id: str, pipe: str) -> None:
    home = Home(Path(root), Path(config_file))
    env = Runtime.of(home).load_environment(session_id) or dict(os.environ)
    poller = select.poll()
    poller.register(int(pipe), select.POLLIN)
    caller = replace(Caller(home, env, lambda _text: None), has_left=lambda: bool(poller.poll(0)))
    call = protocol.read(sys.stdin.buffer.read())
    assert isinstance(call, protocol.Call)
    delegator = Delegator.of_session(home, session_id)
    sys.stdout.buffer.write(tools.answer(caller, delegator, call))


if __name__ == "__main__":
    main(*sys.argv[1:])
