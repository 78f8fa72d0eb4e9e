"""Bad input gets its cause and a fix, and leaves no session, worktree, branch or process."""

import pytest

from nucleic.api import NucleicError
from tests.support.repositories import git, make_repository

CASES = {
    "no repository": (lambda n: n.run("x", repo=n.root / "bin"), "no_repository", "git"),
    "no folder": (lambda n: n.run("x", repo=n.root / "nowhere"), "no_repository", "nowhere"),
    "no commits": (
        lambda n: n.run("x", repo=make_repository(n.root / "empty", commit=False)),
        "no_commits",
        "no commits",
    ),
    "unknown base": (lambda n: n.run("x", base="--nope"), "unknown_base", "--nope"),
    "empty prompt": (lambda n: n.run(" \n"), "empty_prompt", "empty"),
    "huge prompt": (lambda n: n.run("é" * 500_001), "prompt_too_large", "1,000,000"),
    "bad name": (lambda n: n.run("x", name="../up"), "bad_name", "--name"),
    "unknown agent": (lambda n: n.run("x", agent="cladue"), "unknown_agent", "claude, codex"),
    "agent not installed": (
        lambda n: ((n.root / "bin" / "codex").unlink(), n.run("x", agent="codex")),
        "agent_not_found",
        "/bin",
    ),
    "flag that breaks the protocol": (
        lambda n: n.run("x", agent_args=["--output-format=text"]),
        None,
        "--output-format",
    ),
    "claude logged out": (
        lambda n: n.client_with(NUCLEIC_FAKE_LOGGED_OUT="1").run("x", agent="claude", repo=n.repo),
        "not_logged_in",
        "claude is not logged in",
    ),
    "codex logged out": (
        lambda n: n.client_with(NUCLEIC_FAKE_LOGGED_OUT="1").run("x", agent="codex", repo=n.repo),
        "not_logged_in",
        "codex is not logged in",
    ),
    "broken config": (
        lambda n: (n.configure("sleep_after = 3"), n.run("x")),
        "bad_config",
        "the nearest is 'sleep_after_s'",
    ),
    "unknown session": (lambda n: n.client.send("../x", "hi"), "unknown_session", "../x"),
    "unknown approval": (lambda n: n.client.approve("abc-1"), "unknown_approval", "abc-1"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_explained_and_leaves_nothing(unstarted, case):
    act, code, cause = CASES[case]
    with pytest.raises(NucleicError) as raised:
        act(unstarted)
    assert code in (None, raised.value.code)
    assert cause in raised.value.message
    assert raised.value.fix
    assert unstarted.client.sessions() == []
    assert git(unstarted.repo, "branch", "--format=%(refname:short)") == "trunk"
    assert len(git(unstarted.repo, "worktree", "list").splitlines()) == 1
    assert unstarted.processes() == []
