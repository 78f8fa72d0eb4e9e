"""Modes and rules, on the real classifier."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.api import Client, NucleicError
from nucleic.approvals.assessment import Ground
from nucleic.approvals.classify import assess
from nucleic.approvals.policy import Policy, judge
from nucleic.approvals.proposing import make_rule, propose
from nucleic.core.calls import Action
from tests.support.repositories import GIT_ENV, git, make_repository


@pytest.fixture
def ground(tmp_path):
    (tmp_path / "tree" / "src").mkdir(parents=True)
    return Ground(str(tmp_path / "tree"), str(tmp_path / "tree"), str(tmp_path / "home"))


def verdict(ground, call, *rules, mode="ask", tool="Bash", planning=False):
    action = Action(verb="shell", command=call) if isinstance(call, str) else call
    made = [make_rule(*rule, ground) if isinstance(rule, tuple) else rule for rule in rules]
    return judge(tool, assess(tool, action, ground), ground, Policy(mode, made, planning))


def decision(*args, **options):
    return verdict(*args, **options).decision


def allow(pattern, kind="command"):
    return ("allow", kind, pattern)


def deny(pattern, kind="command"):
    return ("deny", kind, pattern)


@pytest.mark.parametrize(
    ("command", "first_mode"),
    [
        ("ls", "ask"),
        ("touch a", "edits"),
        ("npm test", "auto"),
        ("curl https://example.com", "auto"),
        *((command, None) for command in ("cat .env", "touch ../a", "rm a", "eval $x")),
    ],
)
def test_each_mode_allows_up_to_its_risk(ground, command, first_mode):
    allowing = [m for m in ("ask", "edits", "auto") if decision(ground, command, mode=m) == "allow"]
    assert next(iter(allowing), None) == first_mode
    assert decision(ground, command, mode="auto", planning=True) == (
        "allow" if command == "ls" else "ask"
    )


@pytest.mark.parametrize("allowed", ["ls", "npm test"])
@pytest.mark.parametrize(
    "rest",
    [" && touch x", "; touch x", " & touch x", " | tee x", "\ntouch x", " $(touch x)", " > x"],
)
def test_a_rule_for_one_part_does_not_carry_the_others(ground, allowed, rest):
    rule = allow(f"{allowed} *")
    assert decision(ground, f"{allowed} && {allowed} -a", rule) == "allow"
    assert decision(ground, allowed + rest, rule) == "ask"


@pytest.mark.parametrize(
    ("pattern", "command", "matches"),
    [
        ("npm test *", "npm test", True),
        ("npm test *", "bash -lc 'npm  \"test\" -- -k x'", True),
        ("npm test *", "npm testing", False),
        ("npm test *", "./npm test", False),
        ("npm test *", "PATH=. npm test", False),
        ("npm test", "npm test --all", False),
        ("npm run test:*", "npm run test:unit -- x", True),
        ("make * check", "make -j4 -k check", True),
        ("find *", "find . -delete", False),
        ("cp *", "cp a ../b", False),
        ("git *", "git push --force", False),
    ],
)
def test_what_an_allow_rule_covers(ground, pattern, command, matches):
    assert (decision(ground, command, allow(pattern)) == "allow") == matches


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        (deny("git push *"), "ls && git -C . push origin"),
        (deny("touch *"), "env A=1 /usr/bin/touch x"),
        (deny("touch *"), "echo $(touch x)"),
        (deny("touch *"), "ls | xargs touch"),
        (deny("notes.txt", "read"), "cat src/../src/NOTES.txt"),
        (deny("./src", "edit"), "echo x > src/deep"),
        (deny("Bash", "tool"), "ls"),
    ],
)
def test_deny_wins_however_it_is_spelled(ground, rule, command):
    assert decision(ground, command, allow("*"), rule, mode="auto") == "deny"


def test_an_ask_rule_beats_the_mode_and_an_allow_rule_and_admits_no_always(ground):
    asked = verdict(ground, "make x", allow("make *"), ("ask", "command", "make x"), mode="auto")
    assert asked.decision == "ask"
    assert propose("Bash", asked, ground) == []


def test_a_tool_rule_allows_an_opaque_tool_but_no_destructive_command(ground):
    rule = allow("mcp__linear__*", "tool")
    assert decision(ground, Action(), rule, tool="mcp__linear__list") == "allow"
    assert decision(ground, Action(), rule, tool="mcp__other__list", mode="auto") == "ask"
    assert decision(ground, "rm -r src", allow("Bash", "tool")) == "ask"


@pytest.mark.parametrize(
    ("asked", "patterns", "also", "but_not"),
    [
        ("touch a", ["touch *"], "touch b c", "rm a"),
        ("touch a", ["touch *"], "touch b", "touch ../b"),
        ("ls && npm run build -- -w", ["npm run build *"], "npm run build", "npm run deploy"),
        ("make a > src/log", ["make a *", "./src/**"], "make a > src/x", "make a > x"),
        ("rm -r build", ["rm -r build"], "rm -r 'build'", "rm -r build src"),
        ("rm '*'", ["rm '[*]'"], 'rm "*"', "rm a"),
    ],
)
def test_always_proposes_a_rule_of_useful_width(ground, asked, patterns, also, but_not):
    rules = propose("Bash", verdict(ground, asked), ground)
    assert sorted(rule.pattern for rule in rules) == sorted(patterns)
    assert [decision(ground, c, *rules) for c in (asked, also, but_not)] == [
        "allow",
        "allow",
        "ask",
    ]


def test_always_on_a_fetch_covers_its_host_and_on_the_unreadable_nothing(ground):
    def fetch(url):
        return Action(verb="fetch", url=url)

    rules = propose("WebFetch", verdict(ground, fetch("https://docs.example/a")), ground)
    assert decision(ground, fetch("https://docs.example/b"), *rules) == "allow"
    assert decision(ground, fetch("https://docs.example@other.example/"), *rules) == "ask"
    assert propose("Bash", verdict(ground, "touch a; eval $x"), ground) == []


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "repo"))
    return Client(tmp_path / "nucleic", env=GIT_ENV | {"HOME": str(tmp_path / "home")})


def test_a_rule_applies_in_its_repositorys_worktrees_and_no_other(client, tmp_path):
    rule = client.add_rule("allow", "make *")
    assert client.add_rule("allow", "make *") == rule
    git(tmp_path / "repo", "worktree", "add", tmp_path / "linked")
    other = make_repository(tmp_path / "other")
    assert client.check_command("make x", cwd=tmp_path / "linked").rule_id == rule.id
    assert client.check_command("make x", cwd=other).decision == "ask"
    assert (client.rules(repo=other), client.rules(repo=other, everything=True)) == ([], [rule])
    assert client.remove_rules(rule.id) == [rule]
    assert client.check_command("make x").decision == "ask"


def test_a_hand_written_file_keeps_its_comments_and_racing_edits_lose_nothing(client, tmp_path):
    file = tmp_path / "nucleic" / "rules.toml"
    file.parent.mkdir()
    file.write_bytes('\ufeff# Mine é\r\n[[rules]]\r\neffect = "deny"\r\ntool = "X"\r\n'.encode())
    patterns = [f'echo "é\\\\" \x1b{number}' for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pattern: client.add_rule("deny", pattern), patterns))
    assert sorted(rule.pattern for rule in client.rules()) == ["X", *patterns]
    assert file.read_text().startswith("# Mine é\n")


@pytest.mark.parametrize("pattern", ["", " ", "ls && rm *", "ls>x", "echo 'a", "x" * 2001])
def test_a_pattern_that_could_never_match_is_refused(client, pattern):
    with pytest.raises(NucleicError, match="cannot be a rule"):
        client.add_rule("deny", pattern)
    assert client.rules() == []


def test_claudes_rules_come_over_but_a_repository_grants_nothing(client, tmp_path):
    def settings(path, **permissions):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"permissions": permissions}), encoding="utf-8-sig")

    mine = ["Bash(npm run test:*)", "WebFetch(domain:a.example)", "mcp__linear", "Agent(Explore)"]
    settings(tmp_path / "home/.claude/settings.json", allow=mine, deny=["Read(//etc/x/**)"])
    settings(tmp_path / "repo/.claude/settings.json", allow=["Bash"], ask=["Edit(/docs/**)"])
    settings(tmp_path / "repo/.claude/settings.local.json", allow=["Bash(make *)"])
    assert len(client.import_claude_rules(dry_run=True).rules) == 6
    assert client.rules() == []
    imported = client.import_claude_rules()
    assert [(r.effect, r.kind, r.pattern, r.scope) for r in imported.rules] == [
        ("deny", "read", "/etc/x/**", "everywhere"),
        ("allow", "command", "npm run test *", "everywhere"),
        ("allow", "fetch", "a.example", "everywhere"),
        ("allow", "tool", "mcp__linear__*", "everywhere"),
        ("ask", "edit", "./docs/**", "repo"),
        ("allow", "command", "make *", "repo"),
    ]
    assert [left["entry"] for left in imported.skipped] == ["Agent(Explore)", "Bash"]
    assert client.import_claude_rules().rules == client.rules() == imported.rules
    git(tmp_path / "repo", "add", "--force", ".claude")
    assert "Bash(make *)" in [left["entry"] for left in client.import_claude_rules().skipped]
