"""Reads Codex's conversations, which it calls threads, through `codex app-server`."""

from collections.abc import Iterator, Sequence

from nucleic.adapters import fields
from nucleic.adapters.codex import handshake, tools
from nucleic.adapters.history import Access, Listed, NativeTurn
from nucleic.core.model import Json
from nucleic.core.transcript.events import Message, Outcome, ToolFinished, ToolStarted

_PAGE_SIZE = 100
_THREAD_PAGES_MAX = 50  # Codex cannot filter by a parent folder, so the newest threads are read.
_TURN_PAGES_MAX = 1_000
_STARTED_BY_PEOPLE = ["cli", "vscode", "exec", "appServer"]
_OUTCOMES: dict[object, Outcome] = {"completed": "completed", "failed": "failed"}


class CodexHistory:
    def __init__(self, access: Access) -> None:
        self._access = access
        access.call("initialize", handshake.INITIALIZE)
        access.notify("initialized")

    def listed(self, checkouts: Sequence[str]) -> list[Listed]:
        wanted = {"sourceKinds": _STARTED_BY_PEOPLE, "modelProviders": [], "sortKey": "updated_at"}
        return [
            Listed(
                native_id=fields.string(thread["id"]),
                title=fields.text(thread.get("name")) or fields.text(thread.get("preview")) or "",
                folder=fields.string(thread["cwd"]),
                updated_at=fields.amount(thread.get("updatedAt")) or None,
            )
            for thread in self._pages("thread/list", wanted, _THREAD_PAGES_MAX)
        ]

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]:
        wanted = {"threadId": native_id, "itemsView": "full", "sortDirection": "asc"}
        pages = self._pages("thread/turns/list", wanted, _TURN_PAGES_MAX)
        turns = [_turn(native, folder) for native in pages]
        if end := next((turn.end for turn in reversed(turns) if turn.end), None):
            # The turns come from Codex's own cache. Only a fork shows that their file is whole, and
            # this one is not stored.
            trial = {"threadId": native_id, "lastTurnId": end, "excludeTurns": True}
            self._access.call("thread/fork", trial | {"ephemeral": True, "sandbox": "read-only"})
        return turns

    def _pages(self, method: str, params: Json, pages_max: int) -> Iterator[Json]:
        cursor = None
        for _ in range(pages_max):
            page = self._access.call(
                method, params | {"limit": _PAGE_SIZE, "cursor": cursor}
            ).result
            yield from fields.objects(page["data"])
            if not (cursor := page.get("nextCursor")):
                return


def _turn(native: Json, folder: str) -> NativeTurn:
    status, prompts = native.get("status"), []
    turn = NativeTurn(outcome=_OUTCOMES.get(status, "interrupted"))
    turn.end = None if status == "inProgress" else fields.string(native["id"])
    for item in fields.objects(native.get("items")):
        if item["type"] == "userMessage":
            parts = fields.objects(item.get("content"))
            prompts += [fields.text(part.get("text")) or f"[{part.get('type')}]" for part in parts]
            turn.nonces += filter(None, [fields.text(item.get("clientId"))])
        elif item["type"] in ("agentMessage", "plan") and fields.text(item.get("text")):
            turn.events.append(Message(text=item["text"]))
        elif tool := tools.describe(item, folder):
            turn.events += (
                ToolStarted(
                    tool_id=item["id"], tool=tool.name, summary=tool.summary, input=tool.input
                ),
                ToolFinished(
                    tool_id=item["id"],
                    status=tools.status(item),
                    output=tools.output(item),
                    exit_code=item.get("exitCode"),
                ),
            )
    turn.prompt = "\n".join(prompts) or None
    return turn
