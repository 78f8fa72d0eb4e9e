"""The environment in which the engine works for a workflow: that of whoever started it."""

import os

from nucleic.core.workflows.state import WorkflowState
from nucleic.operations.caller import Caller
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime, engine_environment_id


def caller_for(home: Home, state: WorkflowState, session: str) -> Caller:
    """A reboot loses the saved environments. Until `resume` saves new ones, nothing is started."""
    saved_as = state.id if state.is_of_file else engine_environment_id(session)
    env = Runtime.of(home).load_environment(saved_as) or dict(os.environ)
    return Caller(home, env, lambda _text: None)
