"""Reads the options of `fake-claude`, and does what they ask for."""

import argparse
import os
import sys

from nucleic.fake_clis import engine, stdio
from nucleic.fake_clis.claude_messages import VERSION, refused_resume
from nucleic.fake_clis.claude_wire import AGENT, ClaudeWire
from nucleic.fake_clis.records import Conversation

_REQUIRED = {
    "print": True,
    "verbose": True,
    "input_format": "stream-json",
    "output_format": "stream-json",
}


def run() -> None:
    if sys.argv[1:] == ["--version"]:
        print(f"{VERSION} (Claude Code)")
    elif (options := _options()).print or options.resume is None:
        _check(options)
        _serve(options)
    else:
        from nucleic.fake_clis.terminal import converse

        converse(AGENT, options.resume)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fake-claude", allow_abbrev=False)
    parser.add_argument("--print", "-p", action="store_true")
    parser.add_argument("--verbose", action="store_true")
    for flag in ("input-format", "output-format", "permission-prompt-tool", "session-id", "resume"):
        parser.add_argument(f"--{flag}")
    parser.add_argument("--model", default="fake-model")
    options, _users_own = parser.parse_known_args()
    return options


def _check(options: argparse.Namespace) -> None:
    for name, value in _REQUIRED.items():
        if getattr(options, name) != value:
            stdio.die(f"--{name.replace('_', '-')} is missing or wrong", 1)
    if options.permission_prompt_tool is None:
        stdio.die("--permission-prompt-tool is missing", 1)


def _serve(options: argparse.Namespace) -> None:
    if folder := os.environ.get("NUCLEIC_FAKE_FIXTURE"):
        from nucleic.fake_clis.replay import replay  # Scripted runs start faster without it.

        sys.exit(replay(folder, options.resume or options.session_id))
    engine.begin_session()
    if options.resume is None:
        conversation: Conversation | None = Conversation(AGENT, options.session_id)
    else:
        conversation = Conversation.resume(AGENT, options.resume)
    if conversation is None:
        reason = f"No conversation found with session ID: {options.resume}"
        stdio.send(refused_resume(reason))
        stdio.die(reason, 1)
    ClaudeWire(conversation, options.model, options.permission_prompt_tool).engine.serve()
