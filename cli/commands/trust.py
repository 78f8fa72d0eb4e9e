"""`nucleic trust`."""

import click

from nucleic.api import NucleicError, RepoSettings
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.screen import Screen
from nucleic.core.errors import Exit
from nucleic.core.text.display import revealed

EXAMPLES = {"trust": ("nucleic trust",)}

_MEANINGS = {
    "setup": "runs in each new worktree",
    "teardown": "runs before a worktree is removed",
    "check": "runs on a merged result before it lands",
    "base": "is what sessions start from",
}


@click.command()
@click.option("--repo", metavar="PATH", help="The repository. Default: the current folder.")
@click.option("-y", "--yes", is_flag=True, help="Accept it without being asked.")
@json_option
@click.pass_obj
def trust(call: Invocation, repo: str | None, yes: bool) -> None:
    """Show this repository's .nucleic.toml, and let it take effect."""
    settings = call.client.repo_settings(repo=repo)
    if settings is not None and not call.as_json:
        call.out.line(settings_text(call.out, settings))
    if settings is not None and not settings.trusted:
        if not (yes or (call.can_ask and agrees(call, "These run as you, unasked. Trust them?"))):
            raise NucleicError(
                "untrusted_config",
                f"{settings.path} was not trusted, because you have not accepted it.",
                call.for_host("nucleic trust --yes"),
                Exit.REFUSED,
            )
        settings = call.client.trust(settings)
    if call.as_json:
        call.out.json(settings and settings.to_dict())
    else:
        call.tell(
            "Trusted, until it changes." if settings else "No .nucleic.toml sets anything here."
        )


def settings_text(screen: Screen, settings: RepoSettings) -> str:
    lines = [screen.paint(revealed(settings.path), "bold")]
    for key, meaning in _MEANINGS.items():
        if (value := getattr(settings, key)) is not None:
            lines.append(screen.paint(f"{key} {meaning}:", "dim"))
            lines += (
                screen.paint(f"│ {line}") for line in revealed(value).rstrip("\n").split("\n")
            )
    return "\n".join(lines)


def agrees(call: Invocation, question: str) -> bool:
    call.out.write(f"{question} [y/n] ")
    try:
        return input().strip().lower() in ("y", "yes")
    except EOFError:
        return False
