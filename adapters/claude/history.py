"""Reads the conversations that Claude Code keeps as files, since it has no call that lists them.

Each is `projects/FOLDER/ID.jsonl`. Its messages form a tree, because the user can go back, and the
conversation is the path from the last message to the root.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from nucleic.adapters import fields
from nucleic.adapters.claude import content, own_files
from nucleic.adapters.history import Files, Listed, NativeTurn, Unreadable
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.transcript.events import ToolFinished, ToolStarted

_SUFFIX = ".jsonl"
_FOLDER_CHARS_COMPARED = 100  # Claude Code shortens a long folder name, and adds a hash.
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_TITLE_ROW = re.compile(rb'\{"type": ?"(custom-title|ai-title|summary)"')
_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
# Claude Code stores these as messages from the user, though the user did not write them.
_NOT_TYPED = ("<local-command-", "<system-reminder>", "<task-notification>", "<bash-std")
_INTERRUPTED = "[Request interrupted by user"


class ClaudeHistory:
    def __init__(self, access: Files) -> None:
        self._access = access
        self._projects = posixpath.join(own_files.config_folder(access.env), "projects")

    def listed(self, checkouts: Sequence[str]) -> list[Listed]:
        found = []
        for project in self._access.files(self._projects):
            if not _plain(project).startswith(tuple(map(_plain, checkouts))):
                continue
            own = next((path for path in checkouts if _plain(path) == _plain(project)), None)
            for name, time in self._access.files(f"{self._projects}/{project}").items():
                if name.endswith(_SUFFIX) and not name.startswith("agent-"):
                    title, folder = self._described(f"{self._projects}/{project}/{name}", own)
                    if title and folder:
                        found.append(Listed(name.removesuffix(_SUFFIX), title, folder, time))
        return found

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]:
        return _turns(self._rows(f"{self._projects}/{self._file(native_id, folder)}"), folder)

    def files(self, native_id: str, folder: str) -> dict[str, Iterator[bytes]]:
        file = self._file(native_id, folder)
        lines = self._access.lines(f"{self._projects}/{file}")
        return {f"{own_files.FOLDER}/projects/{file}": lines}

    def _file(self, native_id: str, folder: str) -> str:
        name = native_id + _SUFFIX
        projects = sorted(
            self._access.files(self._projects), key=lambda p: _plain(p) != _plain(folder)
        )
        for project in projects:
            if name in self._access.files(f"{self._projects}/{project}"):
                return f"{project}/{name}"
        raise Unreadable(f"it is no longer in {self._projects}")

    def _described(self, path: str, likely_folder: str | None) -> tuple[str | None, str | None]:
        """Returns the title and the folder. A damaged file is listed, so that `import` says why."""
        titles, prompt, folder, is_damaged = dict[str, object](), None, None, False
        try:
            for line in self._access.lines(path):
                if prompt is not None and not _TITLE_ROW.match(line):
                    continue
                if (row := _parsed(line)) is None:
                    is_damaged = True
                elif (kind := str(row.get("type"))) in _TITLES:
                    titles[kind] = row.get(_TITLES[kind])
                elif prompt := _typed(row):
                    folder = fields.text(row.get("cwd"))
        except Unreadable:
            is_damaged = True
        if prompt is None:
            return "(damaged)" if is_damaged else None, likely_folder
        title = next(filter(None, (fields.text(titles.get(kind)) for kind in _TITLES)), prompt)
        return title, folder or likely_folder

    def _rows(self, path: str) -> dict[str, Json]:
        """Returns the rows of the main conversation by their ids, in the file's order.

        Claude Code passes over a bad line, so one is an error only if something is missing.
        """
        rows, bad_line, number = dict[str, Json](), None, 0
        for number, line in enumerate(self._access.lines(path), 1):
            if (row := _parsed(line)) is None:
                bad_line = number
            elif (uuid := fields.text(row.get("uuid"))) and not row.get("isSidechain"):
                rows[uuid] = row
        has_gap = any(_parent(row) not in rows for row in rows.values() if _parent(row))
        if bad_line is not None and (has_gap or bad_line == number or not rows):
            raise Unreadable(f"line {bad_line} of {path} is damaged or cut short")
        return rows


def _turns(rows: dict[str, Json], folder: str) -> list[NativeTurn]:
    chain, forkable = _chain(rows)
    # The blocks of one reply are separate rows, and parallel tool calls put some on side branches.
    replies = {_message(rows[uuid]).get("id") for uuid in chain} - {None}
    results = {result.tool_id: result for row in rows.values() for result in _results(row)}
    turns: list[NativeTurn] = []
    for uuid, row in rows.items():
        is_said = row.get("type") in ("user", "assistant")
        if not is_said or not (uuid in chain or _message(row).get("id") in replies):
            continue
        if prompt := _typed(row):
            turns.append(NativeTurn(prompt, [uuid]))
        elif not turns:
            continue
        turn = turns[-1]
        if uuid in chain and not row.get("isCompactSummary"):
            turn.end = uuid if uuid in forkable else None
        if row["type"] == "assistant" and not row.get("isApiErrorMessage"):
            for block in fields.objects(_message(row).get("content")):
                try:
                    said = content.said({}, block, folder)
                except (LookupError, TypeError, ValueError):
                    continue  # It is a kind of block that Nucleic does not show.
                turn.events += [said] if said else []
                if isinstance(said, ToolStarted):
                    cut_off = ToolFinished(tool_id=said.tool_id, status="interrupted")
                    is_own = block["type"] == "tool_use"  # A server's result is a block too.
                    turn.events += [results.get(said.tool_id, cut_off)] if is_own else []
        elif content.text_of(_message(row).get("content")).startswith(_INTERRUPTED):
            turn.outcome = "interrupted"
    if turns:  # Even if the conversation has just been compacted, it can be forked at its end.
        turns[-1].end = next(uuid for uuid in reversed(rows) if uuid in chain)
    return turns


def _chain(rows: dict[str, Json]) -> tuple[set[str], set[str]]:
    """Returns the conversation's rows, and those since its last compaction, where a fork can be."""
    said = (uuid for uuid in reversed(rows) if rows[uuid].get("type") in ("user", "assistant"))
    uuid, chain, forkable = next(said, None), set[str](), None
    while uuid in rows and uuid not in chain:
        assert uuid is not None
        chain.add(uuid)
        if forkable is None and rows[uuid].get("subtype") == "compact_boundary":
            forkable = set(chain)
        uuid = _parent(rows[uuid])
    return chain, chain if forkable is None else forkable


def _results(row: Json) -> Iterator[ToolFinished]:
    for block in fields.objects(_message(row).get("content")):
        if block.get("type") == "tool_result" and fields.text(block.get("tool_use_id")):
            yield content.tool_finished({"tool_use_result": row.get("toolUseResult")}, block, ())


def _typed(row: Json) -> str | None:
    """Returns the prompt, if the row is one that the user typed."""
    if row.get("type") != "user" or any(
        map(row.get, ("isMeta", "isCompactSummary", "isSidechain"))
    ):
        return None
    said = _message(row).get("content")
    blocks = [{"text": said}] if isinstance(said, str) else fields.objects(said)
    if any(block.get("type") == "tool_result" for block in blocks):
        return None
    texts = (content.text_of([block]).strip() for block in blocks)
    text = "\n".join(text for text in texts if not text.startswith((*_NOT_TYPED, _INTERRUPTED)))
    if text.startswith("<command-"):
        text = " ".join(_COMMAND.findall(text)).strip()
    return text or None


def _message(row: Json) -> Json:
    return fields.mapping(row.get("message"))


def _parent(row: Json) -> str | None:
    return fields.text(row.get("parentUuid")) or fields.text(row.get("logicalParentUuid"))


def _parsed(line: bytes) -> Json | None:
    try:
        row = jsonlines.parse(line) if line.strip() else {}
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _plain(path: str) -> str:
    """Makes a path comparable with the name of its project's folder, which has dashes for signs."""
    return re.sub(r"[^A-Za-z0-9]+", "-", path)[:_FOLDER_CHARS_COMPARED].rstrip("-")
