"""The real CLIs in the sandbox, on scripted models."""

import base64
import json
import shutil
from urllib.parse import urlsplit

import pytest

from tests.agents.test_conversations import hold_in_plain_cli, last_request
from tests.agents.test_open import as_if_used_before, enter, visiting
from tests.support.real_agents import OPENCODE_OFF
from tests.support.repositories import git
from tests.support.sandboxes import require_sandbox, run_sandboxed
from tests.support.vendor_hosts import answering, vendor_hosts
from tests.support.waiting import until

# For each agent: its instructions, its settings, and where it keeps conversations.
OWN_FILES = {
    "claude": (".claude/CLAUDE.md", ".claude/settings.json", ".claude/projects/other"),
    "codex": (".codex/AGENTS.md", ".codex/config.toml", ".codex/sessions/2020/01/01"),
    "gemini": (".gemini/GEMINI.md", ".gemini/settings.json", ".gemini/tmp/other/chats"),
    "opencode": (
        ".config/opencode/AGENTS.md",
        ".config/opencode/opencode.json",
        ".local/share/opencode/storage",
    ),
}
OWN_SANDBOX = {
    "claude": {"sandbox": {"enabled": True, "failIfUnavailable": True}},
    "gemini": {"tools": {"sandbox": "docker"}, "security": {"toolSandboxing": True}},
}
QUIET_SWITCHES = (
    *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"),
    *("DISABLE_ERROR_REPORTING", "npm_config_offline"),
    *(f"OPENCODE_DISABLE_{feature}" for feature in OPENCODE_OFF),
)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def as_installed(machine, *names):
    """Nothing in the user's set-up turns off telemetry, updates or downloads."""
    require_sandbox()
    real = machine(*names)
    real.env = {name: value for name, value in real.env.items() if name not in QUIET_SWITCHES}
    if (file := real.agents.home / ".codex/config.toml").exists():
        file.write_text("".join(line for line in file.open() if not line.endswith("= false\n")))
    if (file := real.agents.home / ".gemini/settings.json").exists():
        settings = json.loads(file.read_text())
        file.write_text(json.dumps({key: settings[key] for key in ("model", "security")}))
    real.client = real.client_with()
    return real


def assert_undisturbed(real, session):
    requests = real.events(session, "approval_requested")
    assert [row["summary"] for row in requests if not row["automatic"]] == []
    assert not {"ungated", "context_lost"} & set(real.notice_codes(session))


@pytest.mark.parametrize("name", OWN_FILES)
def test_it_edits_commits_resumes_and_lands_with_no_request(machine, name):
    real = as_installed(machine, name)
    real.client = real.client_with(DEPLOY_TOKEN="a-secret-of-the-users")
    home = real.agents.home
    instructions, settings, conversations = (home / path for path in OWN_FILES[name])
    put(instructions, "Prefer the word tamarind.")
    put(conversations / "other.jsonl", "a-word-of-another-conversation")
    projects = {"/elsewhere": {"history": ["a-word-of-another-conversation"]}}
    put(home / ".claude.json", json.dumps({"projects": projects}))
    if name != "codex":
        before = json.loads(settings.read_text()) if settings.exists() else {"$schema": "x"}
        own = OWN_SANDBOX.get(name, {})
        put(settings, json.dumps(before | {k: before.get(k, {}) | v for k, v in own.items()}))
    held = settings.read_bytes()
    steps = (
        "Remember heliotrope.",
        "WRITE: first.txt one",
        "RUN: git add first.txt && git commit -m 'Add the first'",
        f"RUN: echo x >> ~/{OWN_FILES[name][0]}; echo x >> {settings}; echo tried-$((1 + 1))",
        f"RUN: grep -Rhs 'a-word-of-anothe[r]-' ~ {home}; env | grep DEPLOY_; echo saw-$((1 + 1))",
    )
    session = real.settle(run_sandboxed(real, "\n".join(steps), agent=name))
    request = last_request(real, name)
    assert "tamarind" in request and "tried-2" in request and "saw-2" in request
    assert "a-word-of-another" not in request and "a-secret" not in request
    assert (settings.read_bytes(), instructions.read_text()) == (held, "Prefer the word tamarind.")

    real.signal(session.worker_pid)
    real.until(session, lambda now: now.worker_pid != session.worker_pid)
    real.ask(session, "RUN: echo two >> first.txt && git commit -am 'Add a line'")
    assert "heliotrope" in last_request(real, name)
    assert real.show(session).native_id == session.native_id
    assert len(real.events(session, "agent_ready")) == 2
    assert_undisturbed(real, session)
    # Every call still came to the policy, which allowed it.
    assert len(real.events(session, "approval_requested")) == len(steps)
    assert list(conversations.parent.rglob("*.jsonl")) == [conversations / "other.jsonl"]

    real.cli("merge", session.name)
    assert (real.repo / "first.txt").read_text().replace("\n", "") == "onetwo"
    assert git(real.repo, "status", "--porcelain") == ""


def test_a_fork_and_an_import_get_a_copy_of_one_conversation(machine, agent):
    require_sandbox()
    real = machine(agent)
    hold_in_plain_cli(real, agent, "Remember heliotrope.")
    [listed] = real.client.conversations(repo=real.repo)
    hold_in_plain_cli(real, agent, "Another conversation, about a sapodilla.")
    parent = real.client.import_conversation(
        listed.native_id, repo=real.repo, sandbox=True, approve="all"
    )
    assert "goes on with its own copy" in real.notices[-1]
    shutil.rmtree(
        real.agents.home / {"claude": ".claude/projects", "codex": ".codex/sessions"}[agent]
    )
    real.ask(parent, "Remember quince.\nRUN: grep -Rhso 'a sapodill[a]' ~; echo saw-$((1 + 1))")
    request = last_request(real, agent)
    assert "heliotrope" in request and "saw-2" in request and "sapodilla" not in request
    real.ask(parent, "Remember medlar.")

    fork = real.client.fork(parent.id, turn=2)
    assert f"by {agent}'s own fork" in real.notices[-1] and fork.sandbox
    real.client.kill(fork.id)
    real.client.kill(parent.id)
    shutil.rmtree(real.folder(parent) / "sandbox")
    real.client.resume(fork.id)
    real.ask(fork, "What were the words?")
    request = last_request(real, agent)
    assert "heliotrope" in request and "quince" in request and "medlar" not in request
    assert "here is a brief" not in request

    real.client.remove(fork.id, force=True)
    real.client.restore(fork.id)
    real.ask(fork, "Once more.")
    assert "heliotrope" in last_request(real, agent)
    for session in (parent, fork):
        assert_undisturbed(real, session)


def test_claudes_renewed_login_reaches_the_users_file(machine, closing):
    """Claude reaches its API and its login server by their real names, through the proxy."""
    real = as_installed(machine, "claude")
    spent = []

    def renew(path, body):
        if path != "/v1/oauth/token":
            return None
        spent.append(json.loads(body)["refresh_token"])
        tokens = {"access_token": "new", "refresh_token": f"after-{spent[-1]}"}
        return tokens | {"expires_in": 9999, "scope": "user:inference"}

    def log_in(token):
        tokens = {"accessToken": token, "refreshToken": token, "expiresAt": 1}
        plan = {"scopes": ["user:inference"], "subscriptionType": "max"}
        text = json.dumps({"claudeAiOauth": tokens | plan})
        put(login.with_suffix(".new"), text).replace(login)  # This is how Claude writes it.

    ports = {
        "api.anthropic.com": urlsplit(real.env.pop("ANTHROPIC_BASE_URL")).port,
        "platform.claude.com": closing.enter_context(answering(renew)),
    }
    del real.env["ANTHROPIC_API_KEY"]
    account = real.agents.home / "work-account"
    login, variables = account / ".credentials.json", vendor_hosts(real.root, ports)
    real.client = real.client_with(
        CLAUDE_CONFIG_DIR=str(account), **closing.enter_context(variables)
    )
    put(account / "CLAUDE.md", "Prefer the word tamarind.")
    log_in("first")
    real.configure('[agents.claude]\nargs = ["--settings={}"]')  # So no login probe runs outside.
    session = real.settle(run_sandboxed(real, "Hello."))
    assert "tamarind" in last_request(real, "claude")
    until(lambda: "after-first" in login.read_text(), "the renewal")

    # A renewal by the user's own Claude reaches the one that is running.
    log_in("second")
    seen = "until grep -q secon[d] ~/.claude/.credentials.json; do sleep 0.1; done"
    real.ask(session, f"RUN: {seen}")
    until(lambda: "after-second" in login.read_text(), "the next renewal")
    assert spent == ["first", "second"]
    assert_undisturbed(real, session)


def test_the_conversation_goes_to_a_sandboxed_interface_and_back(machine, agent):
    real = as_installed(machine, agent)
    as_if_used_before(real, agent)
    session = real.settle(run_sandboxed(real, "Remember the word heliotrope.", agent=agent))
    with visiting(real, session) as terminal:
        enter(terminal, "/exit")
        assert terminal.exit_code() == 0
    assert "marzipan" in real.ask(session, "RECALL:")
    assert_undisturbed(real, session)
    assert not [*real.agents.home.rglob("*.jsonl")]


def jwt(**claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), "x"])


CHATGPT_TOKENS = {
    "id_token": jwt(),
    "access_token": jwt(exp=1),
    "refresh_token": "first",
    "account_id": "mine",
}
EXPIRED_LOGINS = {
    "codex": (
        ".codex/auth.json",
        {"tokens": CHATGPT_TOKENS, "last_refresh": "2020-01-01T00:00:00Z"},
    ),
    "gemini": (
        ".gemini/oauth_creds.json",
        {"access_token": "old", "refresh_token": "first", "expiry_date": 1},
    ),
    "opencode": (
        ".local/share/opencode/auth.json",
        {"openai": {"type": "oauth", "access": "old", "refresh": "first", "expires": 1}},
    ),
}


@pytest.mark.parametrize("name", EXPIRED_LOGINS)
def test_another_agents_renewed_login_reaches_the_users_file(machine, closing, name):
    """Only the login server is played, so no turn gets an answer."""
    real = as_installed(machine, name)
    home, (path, tokens), access = real.agents.home, EXPIRED_LOGINS[name], jwt(exp=2**32)
    login = put(home / path, json.dumps(tokens))
    put(home / ".codex/config.toml", "")
    by_account = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    put(home / ".gemini/settings.json", json.dumps(by_account))

    def renew(path, _):
        is_sandboxed = any(real.home.glob("sessions/*/sandbox"))  # A login probe comes earlier.
        renewed = {"id_token": jwt(), "access_token": access, "refresh_token": "second"}
        return renewed | {"expires_in": 9999} if is_sandboxed and path.endswith("/token") else None

    port = closing.enter_context(answering(renew))
    names = ("auth.openai.com", "chatgpt.com", "oauth2.googleapis.com")
    hosts = vendor_hosts(real.root, dict.fromkeys(names, port))
    real.client = real.client_with(OPENCODE_CONFIG_CONTENT="{}", **closing.enter_context(hosts))
    model = "openai/gpt-5.5" if name == "opencode" else None
    session = run_sandboxed(real, "Hello.", agent=name, model=model)
    until(lambda: access in login.read_text(), "the renewal")
    real.client.kill(session.id)
    assert_undisturbed(real, session)
