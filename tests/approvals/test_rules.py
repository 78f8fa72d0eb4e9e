"""Modes and rules, on the real classifier."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nucleic.api import Client, NucleicError
from nucleic.approvals.assessment import PathContext
from nucleic.approvals.classify import assess
from nucleic.approvals.policy import Policy, judge
from nucleic.approvals.rules.claude_import import Source, translate
from nucleic.approvals.rules.proposals import make_rule, propose
from nucleic.core.transcript.calls import Action
from tests.support.repositories import GIT_ENV, git, make_repository


@pytest.fixture
def path_context(tmp_path):
    (tmp_path / "tree" / "src").mkdir(parents=True)
    return PathContext(str(tmp_path / "tree"), str(tmp_path / "tree"), str(tmp_path / "home"))


def verdict(path_context, call, *rules, mode="ask", tool="Bash", planning=False):
    action = Action(verb="shell", command=call) if isinstance(call, str) else call
    made = [make_rule(*rule, path_context) if isinstance(rule, tuple) else rule for rule in rules]
    return judge(
        tool, assess(tool, action, path_context), path_context, Policy(mode, made, planning)
    )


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
def test_each_mode_allows_up_to_its_risk(path_context, command, first_mode):
    allowing = [
        m for m in ("ask", "edits", "auto") if decision(path_context, command, mode=m) == "allow"
    ]
    assert next(iter(allowing), None) == first_mode
    assert decision(path_context, command, mode="auto", planning=True) == (
        "allow" if command == "ls" else "ask"
    )


@pytest.mark.parametrize("allowed", ["ls", "npm test"])
@pytest.mark.parametrize(
    "rest",
    [" && touch x", "; touch x", " & touch x", " | tee x", "\ntouch x", " $(touch x)", " > x"],
)
def test_a_rule_for_one_part_does_not_carry_the_others(path_context, allowed, rest):
    rule = allow(f"{allowed} *")
    assert decision(path_context, f"{allowed} && {allowed} -a", rule) == "allow"
    assert decision(path_context, allowed + rest, rule) == "ask"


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
        ("rm *", "rm -r src", True),
        ("rm *", "rm -rf ~", False),
        ("rm *", "rm -rf src ..", False),
        ("cp *", "cp a ../b", False),
        ("git *", "git push --force", False),
        ("rm -rf build/*", "rm -rf build/x", True),
        ("rm -rf build/*", "rm -rf build/x src ~", False),
        ("rm -rf build/*", "rm -rf build/../../x", False),
        ("rm -rf build/*", "rm -rf build/.{.,}/src", False),
        ("git push origin feature/*", "git push origin feature/a", True),
        ("git push origin feature/*", "git push origin feature/a main", False),
        ("git config *", "git config --global core.hooksPath /x", False),
        ("git remote *", "git remote set-url origin x", False),
        ("touch *", "touch a", True),
        ("tee *", "tee a", True),
        ("rm *", "rm a", True),
        ("git push *", "git push origin main", True),
        ("curl *", "curl https://example.com", True),
    ],
)
def test_what_an_allow_rule_covers(path_context, pattern, command, matches):
    assert (decision(path_context, command, allow(pattern)) == "allow") == matches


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
        (deny("git push *"), "uv run -- git push"),
        (deny("git push *"), "uv run --no-sync git push"),
        (deny("git push *"), "npm exec -- git push"),
        (deny("git push *"), "npm exec -c 'git push'"),
        (deny("npm publish *"), "npm -w a publish"),
        (deny("bash -c *"), "bash -c ls"),
        (deny("env *"), "env ls"),
        (deny("export *"), "export CI=1"),
        (deny("unset *"), "unset CI"),
        (deny("src/**", "read"), "mv src/a x"),
        (deny("src/**", "edit"), "curl -sLo src/a https://example.com"),
        (deny("src/a", "edit"), "wget -P src https://example.com/a"),
        (deny("src/**", "edit"), "perl -pi -e s/a/b/ src/a"),
        (deny("src/**", "edit"), "git mv src old"),
        (deny("*.example.com", "fetch"), "curl https://a.example.com/x"),
        (deny("*.example.com", "fetch"), "wget -q A.example.com:80/x"),
    ],
)
def test_deny_wins_however_it_is_spelled(path_context, rule, command):
    assert decision(path_context, command, allow("*"), rule, mode="auto") == "deny"


@pytest.mark.parametrize("command", ["git reset --hard", "rm -rf build", "git clean -fd"])
def test_a_rule_to_destroy_in_the_worktree_does_not_apply_in_another_folder(path_context, command):
    rules = [allow("cd /repo"), allow("/repo/**", "read"), allow(command)]
    assert decision(path_context, command, *rules) == "allow"
    assert decision(path_context, "cd /repo && git status", *rules) == "allow"
    assert decision(path_context, f"cd /repo && {command}", *rules) == "ask"
    assert (
        decision(path_context, Action(verb="shell", command=command, cwd="/repo"), *rules) == "ask"
    )


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        *(("read", command) for command in ("grep -r foo .", "rg foo", "git grep foo")),
        ("read", Action(verb="read", paths=(".",))),
        ("edit", "git mv db old"),
    ],
)
@pytest.mark.parametrize("pattern", ["db/secrets/**", "db/*/a.txt"])
def test_going_through_a_folder_is_asked_once_it_holds_a_denied_path(
    path_context, kind, call, pattern
):
    rule = deny(pattern, kind)
    Path(path_context.worktree, "db").mkdir()
    assert decision(path_context, call, rule, mode="auto") == "allow"
    Path(path_context.worktree, "db/secrets").mkdir()
    Path(path_context.worktree, "db/secrets/a.txt").touch()
    assert decision(path_context, call, rule, mode="auto") == "ask"
    assert decision(path_context, "rg foo src", rule) == "allow"


def test_a_path_rule_may_name_a_link(path_context, tmp_path):
    (tmp_path / "tree/CLAUDE.md").symlink_to("README.md")
    (tmp_path / "tree/src/CLAUDE.md").symlink_to("other.md")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/notes").symlink_to(tmp_path / "real")
    for command in ("echo x >> CLAUDE.md", "touch README.md", "touch src/CLAUDE.md"):
        assert decision(path_context, command, deny("CLAUDE.md", "edit")) == "deny"
    for command in ("cat ~/notes/a", "cat ../real/a"):
        assert decision(path_context, command, deny("~/notes/**", "read")) == "deny"
    assert decision(path_context, "touch a", deny("CLAUDE.md", "edit"), mode="edits") == "allow"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (deny("https://example.com/a", "fetch"), "matches a host"),
        (deny("example.com:443", "fetch"), "matches a host"),
        (deny("FOO=1 make *"), "an assignment"),
        (allow("timeout 5 make *"), "the command that it runs"),
    ],
)
def test_a_rule_that_names_what_is_never_matched_is_refused(path_context, rule, cause):
    with pytest.raises(NucleicError, match=cause):
        make_rule(*rule, path_context)


def test_of_claudes_bare_tools_only_read_and_edit_stand_for_their_kind(tmp_path):
    source = Source(tmp_path / "settings.json", False, True)
    for tool in ("NotebookEdit", "Write", "Glob", "Grep"):
        assert translate(tool, source) == ("tool", tool)
    assert [translate(tool, source) for tool in ("Read", "Edit")] == [("read", "*"), ("edit", "*")]


def test_an_ask_rule_beats_the_mode_and_an_allow_rule_and_admits_no_always(path_context):
    asked = verdict(
        path_context, "make x", allow("make *"), ("ask", "command", "make x"), mode="auto"
    )
    assert asked.decision == "ask"
    assert propose("Bash", asked, path_context) == []


def test_a_tool_rule_allows_an_opaque_tool_but_no_destructive_command(path_context):
    rule = allow("mcp__linear__*", "tool")
    assert decision(path_context, Action(), rule, tool="mcp__linear__list") == "allow"
    assert decision(path_context, Action(), rule, tool="mcp__other__list", mode="auto") == "ask"
    assert decision(path_context, "rm -r src", allow("Bash", "tool")) == "ask"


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
def test_always_proposes_a_rule_of_useful_width(path_context, asked, patterns, also, but_not):
    rules = propose("Bash", verdict(path_context, asked), path_context)
    assert sorted(rule.pattern for rule in rules) == sorted(patterns)
    assert [decision(path_context, c, *rules) for c in (asked, also, but_not)] == [
        "allow",
        "allow",
        "ask",
    ]


def test_always_on_a_fetch_covers_its_host_and_on_the_unreadable_nothing(path_context):
    def fetch(url):
        return Action(verb="fetch", url=url)

    rules = propose(
        "WebFetch", verdict(path_context, fetch("https://docs.example/a")), path_context
    )
    assert decision(path_context, fetch("https://docs.example/b"), *rules) == "allow"
    assert decision(path_context, fetch("https://docs.example@other.example/"), *rules) == "ask"
    assert propose("Bash", verdict(path_context, "touch a; eval $x"), path_context) == []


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
