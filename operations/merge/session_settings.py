"""The commands that apply to one session's work: its repository's, with the session's own check."""

import shlex

from nucleic.core.session.state import State
from nucleic.store.config.repo_config import settings_for
from nucleic.store.config.user_config import RepoConfig
from nucleic.store.home import Home


def for_checking(home: Home, state: State) -> RepoConfig:
    settings, membership = settings_for(home, state.setup.place.repo), state.setup.workflow
    if membership is None or membership.check is None:
        return settings
    return settings.model_copy(update={"check": membership.check})


def for_landing(home: Home, state: State, target: str | None) -> RepoConfig:
    """The repository's check guards every branch but the one that a workflow made for itself."""
    own, membership = for_checking(home, state), state.setup.workflow
    if membership is None or membership.check is None or target == membership.own_branch:
        return own
    if (usual := settings_for(home, state.setup.place.repo).check) in (None, "", own.check):
        return own
    both = " && ".join(f"sh -c {shlex.quote(each or '')}" for each in (own.check, usual))
    return own.model_copy(update={"check": both})
