"""Flags, the handshake and the login probe."""

import json

import pytest

from nucleic.adapters.base import ResumeRefused, Unusable
from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import AgentReady
from tests.adapters.codex_talk import OPENED, Talk, new_adapter


def settings(**fields):
    return Talk(**fields).sent[-1]["params"]


def test_a_thread_is_untrusted_sandboxed_and_open_to_the_git_folders():
    assert settings(writable=("/r/.git/objects",)) == {
        "cwd": "/w",
        "approvalPolicy": "untrusted",
        "approvalsReviewer": "user",
        "sandbox": "workspace-write",
        "runtimeWorkspaceRoots": ["/w", "/r/.git/objects"],
        "config": {"projects": {"/r": {"trust_level": "trusted"}}},
    }


def test_a_resume_repeats_every_setting():
    assert settings(resume_id="old") == settings() | {"threadId": "old", "excludeTurns": True}


@pytest.mark.parametrize(("path", "overridden"), [("/r", False), ("/", False), ("/rr", True)])
def test_the_users_distrust_is_never_overridden(path, overridden):
    config = {"projects": {path: {"trust_level": "untrusted"}}}
    assert ("config" in settings(config=config)) is overridden


def test_a_built_in_profile_does_not_turn_the_sandbox_off():
    chosen = settings(config={"default_permissions": ":danger-full-access"})
    assert (chosen["sandbox"], chosen.get("permissions")) == ("workspace-write", None)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("-m x", {"model": "x"}),
        ("-mx", {"model": "x"}),
        ("--model=x", {"model": "x"}),
        ("-s read-only -a on-request", {"sandbox": "read-only", "approvalPolicy": "on-request"}),
        ('-c sandbox_mode="read-only"', {"sandbox": "read-only"}),
        ("--config=approval_policy=never", {"approvalPolicy": "never"}),
        ("--yolo", {"sandbox": "danger-full-access", "approvalPolicy": "never"}),
        ("--approve-for-me", {"approvalsReviewer": "auto_review", "approvalPolicy": "on-request"}),
        ("--add-dir ../x --no-alt-screen", {"runtimeWorkspaceRoots": ["/w", "/x"]}),
        ("--oss --local-provider ollama", {"modelProvider": "ollama"}),
    ],
)
def test_flags_that_the_server_lacks_become_thread_settings(args, expected):
    assert settings(args=tuple(args.split())) == settings() | expected
    assert new_adapter(args=tuple(args.split())).argv() == ["codex", "app-server"]


def test_other_flags_are_passed_on():
    args = ("-c", "a=b", "--enable", "apps", "--strict-config", "--new=1")
    assert new_adapter(args=args).argv() == ["codex", "app-server", *args]


@pytest.mark.parametrize(
    "args", ["--listen off", "-C /x", "-p work", "--oss", "daemon", "-m", "-s open", "-a", "-h"]
)
def test_a_flag_that_cannot_work_is_refused_with_the_reason(args):
    with pytest.raises(NucleicError, match=r"Codex cannot be given `.+`: \S"):
        new_adapter(args=tuple(args.split())).argv()


def test_the_agent_is_ready_once_its_thread_is_open():
    assert Talk.ready().reports == [AgentReady(native_id="main", version="1.2.3", model="m")]


@pytest.mark.parametrize(
    "echo",
    [
        {"approvalPolicy": "never"},
        {"approvalsReviewer": "auto_review"},
        {"sandbox": {"type": "dangerFullAccess"}},
        {"sandbox": None},
    ],
)
def test_a_safety_setting_that_codex_ignores_makes_it_unusable(echo):
    (report,) = Talk().answer("thread/start", OPENED | echo).reports
    assert isinstance(report, Unusable)
    assert next(iter(echo)) in report.reason


def test_a_refused_thread_is_reported_in_codexs_words():
    assert Talk(resume_id="x").refuse("thread/resume", "empty").reports == [ResumeRefused("empty")]
    (report,) = Talk().refuse("thread/start", "untrusted is no longer supported").reports
    assert isinstance(report, Unusable)
    assert "no longer supported" in report.reason


NO_ACCOUNT = {"account": None, "requiresOpenaiAuth": True}


def probe_output(account, config):
    answers = [{"id": 2, "result": account}, {"id": 3, "result": {"config": config}}]
    return b"a banner\n" + b"".join(json.dumps(each).encode() + b"\n" for each in answers)


@pytest.mark.parametrize(
    ("account", "config", "verdict"),
    [
        (NO_ACCOUNT, {"model_provider": None}, False),
        (NO_ACCOUNT, {"model_provider": "openai"}, False),
        (NO_ACCOUNT, {"model_provider": "proxy"}, True),
        (NO_ACCOUNT, {"openai_base_url": "http://localhost"}, True),
        (NO_ACCOUNT, None, True),
        (NO_ACCOUNT | {"account": {"type": "apiKey"}}, {}, True),
        (NO_ACCOUNT | {"requiresOpenaiAuth": False}, {}, True),
        (None, {}, True),
    ],
)
def test_the_login_probe_says_no_only_when_that_is_certain(account, config, verdict):
    output = probe_output(account, config)
    assert new_adapter().logged_in(output) is verdict
    assert new_adapter().logged_in(output[:-1]) is None


def test_a_local_provider_needs_no_login():
    adapter = new_adapter(args=("--local-provider", "ollama"))
    assert adapter.logged_in(probe_output(NO_ACCOUNT, {})) is True
