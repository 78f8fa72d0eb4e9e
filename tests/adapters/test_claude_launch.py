import pytest

from nucleic.core.errors import NucleicError
from tests.adapters.claude_wire import adapter


def test_a_conversation_is_named_or_resumed_but_never_both():
    assert adapter().argv()[-1] == "--session-id=new"
    assert adapter(resume_id="old").argv() == [*adapter().argv()[:-1], "--resume=old"]


def test_the_users_flags_follow_our_defaults_and_yield_to_the_sessions_own_choices():
    argv = adapter(args=("--permission-mode", "acceptEdits"), model="m", plan=True).argv()
    assert argv[-4:] == ["--permission-mode", "acceptEdits", "--model=m", "--permission-mode=plan"]


@pytest.mark.parametrize("flag", ["--output-format=json", "-c", "--resume", "--worktree"])
def test_a_flag_that_would_break_the_session_is_refused_by_name(flag):
    with pytest.raises(NucleicError) as refusal:
        adapter(args=("--effort", "low", flag)).argv()
    assert flag.partition("=")[0] in refusal.value.fix


def test_the_environment_loses_only_what_would_break_the_session():
    inherited = {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1", "CLAUDE_CODE_SIMPLE": "1", "MINE": "x"}
    assert adapter().environment(inherited) == {
        "MINE": "x",
        "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
        "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
    }


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        (b'banner\n{\n  "loggedIn": true,', True),
        (b'{"loggedIn": false}', False),
        (b'{"loggedIn": fa', None),
        (b"error: unknown command", None),
    ],
)
def test_the_login_verdict_is_false_only_when_claude_says_so(output, verdict):
    assert adapter().logged_in(output) is verdict


def test_there_is_no_login_probe_when_the_users_flags_may_bring_a_key():
    assert adapter(args=("--settings=mine.json",)).login_probe() is None
