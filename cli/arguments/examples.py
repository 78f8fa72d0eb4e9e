"""What each command's `--help` ends with. A test parses every line."""

EXAMPLES = {
    "run": (
        'nucleic run "fix the flaky test"',
        "nucleic run - --agent codex -d < task.md",
        'nucleic run "port the parser" --approve auto --budget-usd 5',
        'nucleic run "update the docs" --agent claude -- --add-dir ../wiki',
    ),
    "demo": ("nucleic demo",),
    "ls": ("nucleic ls --status waiting", "nucleic ls --repo . --json", "nucleic ls --all-hosts"),
    "show": ("nucleic show fix-flaky-test",),
    "logs": (
        "nucleic logs fix-flaky-test -n 20 -f",
        "nucleic logs docs --json --since 120",
        "nucleic logs docs --output check",
    ),
    "attach": ("nucleic attach fix-flaky-test",),
    "wait": ("nucleic wait parser docs --any", "nucleic wait parser --until done --timeout 600"),
    "path": ('cd "$(nucleic path fix-flaky-test)"',),
    "send": (
        'nucleic send parser "add a test for it"',
        'nucleic send parser "leave the lexer alone" --steer',
    ),
    "interrupt": ("nucleic interrupt parser",),
    "kill": ("nucleic kill parser docs", "nucleic kill --all"),
    "resume": ("nucleic resume --interrupted", "nucleic resume parser --budget-usd 10"),
    "open": ("nucleic open parser",),
    "approvals": ("nucleic approvals", "nucleic approvals parser --json"),
    "approve": ("nucleic approve k3f9ab-2", "nucleic approve k3f9ab-2 --always"),
    "deny": ('nucleic deny k3f9ab-2 -m "use the staging database"',),
    "answer": ('nucleic answer k3f9ab-3 "PostgreSQL"',),
    "rules": (
        "nucleic rules add allow 'npm test *'",
        "nucleic rules add deny 'git push *' --everywhere",
        "nucleic rules add allow --tool 'mcp__linear__*'",
        "nucleic rules check 'npm test && git push'",
        "nucleic rules import claude --dry-run",
    ),
    "set": ("nucleic set parser --approve auto",),
    "audit": ("nucleic audit summary --since 2026-12-01", "nucleic audit export --format csv"),
    "diff": ("nucleic diff parser --stat", "nucleic diff parser --turn 2"),
    "rewind": ("nucleic rewind parser --turn 1", "nucleic rewind parser --undo"),
    "conflicts": ("nucleic conflicts --repo .",),
    "rm": ("nucleic rm --merged", "nucleic rm parser --force"),
    "merge": ("nucleic merge parser docs", "nucleic merge parser --strategy rebase --fix"),
    "pr": ("nucleic pr parser -- --draft", "nucleic pr parser --into main"),
    "trust": ("nucleic trust",),
    "usage": ("nucleic usage --since 2026-12-01",),
    "metrics": ("nucleic metrics --prometheus",),
    "trace": ("nucleic trace parser --turn 2", "nucleic trace parser --export trace.json"),
    "replay": ("nucleic replay parser --speed 10",),
    "report": ("nucleic report parser",),
    "capture": ("nucleic capture parser on", "nucleic capture parser export --output fixture"),
    "pair": ("nucleic pair", "nucleic pair --scope approve --name tablet"),
    "devices": ("nucleic devices ls", "nucleic devices revoke tablet"),
    "hosts": (
        "nucleic hosts add work ssh://me@box",
        "nucleic hosts add work nucleic1-CODE",
        "nucleic hosts ls",
        "nucleic hosts rm work",
    ),
    "relay": ("nucleic relay --listen 0.0.0.0:7421",),
    "gateway": ("nucleic gateway --scope view",),
    "service": ("nucleic service install", "nucleic service restart"),
    "doctor": ("nucleic doctor",),
    "prune": ("nucleic prune --dry-run", "nucleic prune --older-than 30"),
    "repair": ("nucleic repair ~/code/renamed",),
    "notify": ("nucleic notify",),
    "completion": (
        'eval "$(nucleic completion bash)"   # in ~/.bashrc',
        'eval "$(nucleic completion zsh)"    # in ~/.zshrc, after compinit',
        "nucleic completion fish > ~/.config/fish/completions/nucleic.fish",
    ),
}


def epilog(path: str) -> str | None:
    """`path` is a command, or a command and its subcommand. Click leaves \\b blocks unwrapped."""
    lines = [line for line in EXAMPLES.get(path.split()[0], ()) if f"nucleic {path}" in line]
    return "\n  ".join(["\b\nExamples:", *lines]) if lines else None
