"""Reads the conversations of an ACP agent that can list and load its sessions.

No turn has a position, so such a conversation always goes on from a brief. ACP's own fork is not
safe to use: opencode 1.19.5 runs a fork's commands in the folder of the original.
"""

import contextlib
from collections.abc import Callable, Sequence
from datetime import datetime

from nucleic.adapters import fields
from nucleic.adapters.acp.link import Link
from nucleic.adapters.acp.updates import Speech, Tools
from nucleic.adapters.base import Report
from nucleic.adapters.history import Access, Listed, NativeTurn
from nucleic.core.model import Json
from nucleic.core.transcript.events import Event, Request, TextDelta

_PAGES_MAX = 50


def is_offered(capabilities: Json) -> bool:
    can_list = fields.mapping(capabilities.get("sessionCapabilities")).get("list")
    return isinstance(can_list, dict) and capabilities.get("loadSession") is True


class AcpHistory:
    def __init__(self, access: Access, describe: Callable[[Json], Request]) -> None:
        self._access = access
        self._describe = describe

    def listed(self, checkouts: Sequence[str]) -> list[Listed]:
        found: list[Listed] = []
        for checkout in checkouts:
            params = {"cwd": checkout}
            for _ in range(_PAGES_MAX):
                page = self._access.call("session/list", params).result
                found += map(_listed, fields.objects(page["sessions"]))
                if not page.get("nextCursor"):
                    break
                params = params | {"cursor": page["nextCursor"]}
        return found

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]:
        """The agent replays a conversation as it loads it."""
        turns = [NativeTurn()]

        def keep(report: Report) -> None:
            if isinstance(report, Event) and not isinstance(report, TextDelta):
                turns[-1].events.append(report)

        link = Link(lambda _message: None, keep)
        speech = Speech(link)
        tools = Tools(link, speech, self._describe)
        params = {"sessionId": native_id, "cwd": folder, "mcpServers": []}
        for message in self._access.call("session/load", params).notifications:
            update = fields.mapping(fields.mapping(message.get("params")).get("update"))
            match kind := update.get("sessionUpdate"):
                case "user_message_chunk":
                    speech.end()
                    tools.give_up()
                    if turns[-1].events:
                        turns.append(NativeTurn())
                    text = update["content"].get("text") or f"[{update['content']['type']}]"
                    turns[-1].prompt = (turns[-1].prompt or "") + text
                case "agent_message_chunk" | "agent_thought_chunk":
                    speech.add(update, is_thought=kind == "agent_thought_chunk")
                case "tool_call" | "tool_call_update":
                    tools.update(update)
        speech.end()
        tools.give_up()
        return [turn for turn in turns if turn.prompt or turn.events]


def _listed(session: Json) -> Listed:
    updated_at = None
    with contextlib.suppress(ValueError):
        updated_at = datetime.fromisoformat(str(session.get("updatedAt"))).timestamp()
    title = fields.text(session.get("title")) or ""
    return Listed(
        fields.string(session["sessionId"]), title, fields.string(session["cwd"]), updated_at
    )
