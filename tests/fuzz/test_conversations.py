"""The readers of the agents' own conversations, as `import` and `fork` call them."""

import contextlib
import itertools
import json

import pytest

from nucleic.adapters.base import Launch
from nucleic.adapters.history import Reply, Unreadable, usable
from nucleic.adapters.registry import ADAPTERS
from nucleic.core.text import jsonlines
from nucleic.core.transcript.records import timestamp
from nucleic.core.transcript.values import ForkPoint
from nucleic.operations.conversations import history_rows
from nucleic.operations.sessions.inquiry import known_forms_only
from tests.fuzz.cases import calls_at_most, fuzz
from tests.fuzz.dice import line_of, members
from tests.fuzz.storing import check_can_be_stored
from tests.operations.conversations.test_claude_history import ROWS as CLAUDE_ROWS
from tests.recording import fixture

CALLS_MAX = 2_000_000  # Enough for an agent that offers the same page until a reader's limit.
FOLDER = "/é r"
CLAUDE_FILE = "/home/.claude/projects/---r/id.jsonl"
ROLLOUT = "/home/.codex/sessions/2026/01/01/rollout-0-{}.jsonl"


class Agent:
    """The files and the answers of an agent, in memory. An answer is lines, as on its pipe."""

    def __init__(self, contents):
        self.env, self._contents = {"HOME": "/home"}, contents

    def files(self, folder):
        paths = (path for path in self._contents if path.startswith(f"{folder}/"))
        return {path[len(folder) + 1 :].partition("/")[0]: 1.0 for path in paths}

    def lines(self, path):
        return iter(b"".join(self._contents[path]).splitlines(keepends=True))

    def call(self, method, params):
        notifications = []
        for line in self._contents.get(method, [b'{"result": {}}']):
            with contextlib.suppress(ValueError):
                if isinstance(message := jsonlines.parse(line), dict):
                    if isinstance(message.get("result"), dict):
                        return Reply(message["result"], notifications)
                    notifications.append(message)
        raise Unreadable("the agent exited")

    def notify(self, method):
        pass


def said_by(agent):
    """All that the agent said in each of its recordings."""
    recordings = map(fixture.read_rows, fixture.folders(agent))
    return [[row["out"] for row in rows if "out" in row] for rows in recordings]


def claude_seeds():
    yield {CLAUDE_FILE: CLAUDE_ROWS}
    for said in said_by("claude"):
        rows = [CLAUDE_ROWS[1], *(row for row in said if row["type"] in ("user", "assistant"))]
        chained = [r | {"uuid": f"u{at}", "parentUuid": f"u{at - 1}"} for at, r in enumerate(rows)]
        yield {CLAUDE_FILE: chained}


def codex_seeds():
    thread = {"id": "id", "cwd": FOLDER, "name": "A name", "preview": "hi", "updatedAt": 1.7e9}
    for said in said_by("codex"):
        items = [row["params"]["item"] for row in said if row.get("method") == "item/completed"]
        if any(item["type"] == "userMessage" for item in items):
            turn = {"id": "t1", "status": "completed", "items": items}
            yield {
                "thread/list": [{"result": {"data": [thread], "nextCursor": None}}],
                "thread/turns/list": [{"result": {"data": [turn]}}],
            }


def acp_seeds():
    offer = {"agentCapabilities": {"loadSession": True, "sessionCapabilities": {"list": {}}}}
    listed = {"sessionId": "id", "cwd": FOLDER, "title": "hi", "updatedAt": "2026-01-01T00:00:00Z"}
    typed = {"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": "hi"}}
    for said in (*said_by("gemini"), *said_by("opencode")):
        updates = [row for row in said if row.get("method") == "session/update"]
        yield {
            "initialize": [{"result": offer}],
            "session/list": [{"result": {"sessions": [listed], "nextCursor": None}}],
            "session/load": [{"params": {"update": typed}}, *updates, {"result": {}}],
        }


def rollout_seeds():
    def turn(name):
        events = [
            {"type": "task_started", "turn_id": name},
            {"type": "item_completed", "item": {"type": "UserMessage", "client_id": f"n-{name}"}},
            {"type": "task_complete", "turn_id": name},
        ]
        return [{"type": "event_msg", "payload": event} for event in events]

    base = {"thread_id": "parent", "end_byte_offset": 300}
    yield {
        ROLLOUT.format("parent"): [{"type": "session_meta", "payload": {}}, *turn("a"), *turn("b")],
        ROLLOUT.format("id"): [
            {"type": "session_meta", "payload": {"id": "id", "history_base": base}},
            *turn("c"),
        ],
    }


def agent_with(seed, dice=None):
    contents = {name: [*map(line_of, rows)] for name, rows in seed.items()}
    if dice:
        name, donors = dice.choice([*seed]), [*itertools.chain(*seed.values())]
        contents[name] = dice.changed_list(
            contents[name], lambda line: dice.show(dice.changed_line(line, donors))
        )
    return Agent(contents)


def read(adapter, agent):
    with known_forms_only():
        history = ADAPTERS[adapter](Launch((adapter,), "/", "new")).history(agent)
        if history is None:
            raise Unreadable("the agent offers no such list")
        return usable(history.listed([FOLDER])), history.turns("id", FOLDER)


@pytest.mark.parametrize(
    ("adapter", "seeds"), [("claude", claude_seeds), ("codex", codex_seeds), ("acp", acp_seeds)]
)
def test_a_conversation_is_unreadable_or_can_be_imported(adapter, seeds):
    def check(dice):
        agent = agent_with(dice.choice(seeds), dice)
        try:
            with calls_at_most(CALLS_MAX):
                listed, turns = read(adapter, agent)
        except Unreadable:
            return
        for each in listed:
            assert all(isinstance(text, str) for text in (each.native_id, each.title, each.folder))
            assert "\0" not in each.folder, "no file call takes such a path"
            assert timestamp(each.updated_at or 0)
        for turn in turns:
            assert turn.end is None or ForkPoint(native_id="id", position=turn.end)
        check_can_be_stored(history_rows.imported(turns))

    seeds = list(seeds())
    for seed in seeds:
        listed, turns = read(adapter, agent_with(seed))
        assert [each.native_id for each in listed] == ["id"]
        assert turns[0].prompt
    fuzz(check, cases=80)


@pytest.mark.parametrize(("adapter", "seeds"), [("claude", claude_seeds), ("codex", rollout_seeds)])
def test_a_sandboxs_files_are_unreadable_or_give_only_their_own_lines_and_places(adapter, seeds):
    def stored_by(agent):
        stored = ADAPTERS[adapter](Launch((adapter,), "/", "new")).stored(agent)
        with known_forms_only():
            files = {path: b"".join(lines) for path, lines in stored.files("id", FOLDER).items()}
            return stored.turns("id", FOLDER), files

    def check(dice):
        agent = agent_with(dice.choice(seeds), dice)
        with contextlib.suppress(Unreadable):
            with calls_at_most(CALLS_MAX):
                turns, files = stored_by(agent)
            for path, content in files.items():
                assert b"".join(agent.lines(f"/home/{path}")).startswith(content)
            places = {turn.end for turn in turns} - {None}
            assert places <= set(texts_in(b"".join(files.values())))

    seeds = list(seeds())
    assert len(stored_by(agent_with(seeds[0]))[0]) == 2
    fuzz(check, cases=60)


def texts_in(content):
    for line in content.splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            found = members(json.loads(line.decode(errors="replace")))
            yield from (jsonlines.well_formed(text) for _, text in found if isinstance(text, str))
