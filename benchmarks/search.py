"""`search` as a whole process, over 10,000 sessions and a million events.

Every one of those events is a prompt, a reply or a tool call, so all of them are indexed. All but
20 sessions are archived. They are spread over a year, 40 repositories and three agents. The service
is down. Each search is timed in turn with `nucleic --version`, and its hits are checked.
"""

import json
import resource
import statistics
import time
from collections import defaultdict
from datetime import date, timedelta
from unittest import mock

from benchmarks.conversations import Author
from benchmarks.figures import Figure, machine
from nucleic.core import names
from nucleic.core.transcript import events as e
from nucleic.store.home import Home
from nucleic.store.sessions import archive
from nucleic.store.transcript import writer
from tests.support.sample_events import PLACE, started

SESSIONS, EVENTS_EACH, UNARCHIVED = 10_000, 100, 20
REPOSITORIES = 40
ROUNDS = 9
TARGET_MS = 300
PATIENCE_S = 1800
RARE_WORD, RARE_AGENT = "heliotrope", "opencode"
OLD_SESSION = 7  # It alone has the rare word.


def fill(home):
    author = Author(seed=1)
    home.create()
    for number in range(SESSIONS):
        name = f"task-{number}"
        folder, worktree = home.session(names.session_id(name)), f"/home/ada/worktrees/{name}"
        agent = RARE_AGENT if number % 300 == 0 else ("claude", "codex")[number % 3 == 0]
        repo = f"/home/ada/code/project-{number % REPOSITORIES}"
        events = [
            started(
                name=name,
                agent=e.AgentSpec(name=agent, protocol="claude", command=(agent,)),
                place=PLACE.model_copy(update={"repo": repo, "worktree": worktree}),
            ),
            *author.conversation(EVENTS_EACH, worktree),
            *[e.Message(text=f"The button is now {RARE_WORD}.")] * (number == OLD_SESSION),
            e.PromptsCancelled(prompts=tuple(range(2, EVENTS_EACH + 2)), reason="it was stopped"),
            e.SessionStopped(),
            *[e.SessionArchived()] * (number < SESSIONS - UNARCHIVED),
        ]
        then = time.time() - 365 * 86400 * (1 - number / SESSIONS)
        with mock.patch.object(writer, "time", mock.Mock(time=lambda then=then: then)):
            writer.create(folder, events)
        archive.mark(home, folder)
    assert len(home.archived_ids()) == SESSIONS - UNARCHIVED
    return author.paths


def timed(harness, *args):
    """Returns the command's output, and its milliseconds of wall time and of CPU time."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = harness.cli(*args, timeout=PATIENCE_S).stdout
    wall_s, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return output, 1000 * wall_s, 1000 * cpu_s


def cost_of_search(harness, what, args, hits, prepare=lambda: None):
    times = defaultdict(list)
    for _ in range(ROUNDS):
        prepare()
        output, wall_ms, cpu_ms = timed(harness, "search", *args, "--json")
        found = json.loads(output)
        assert len(found) == hits and all(hit["matches"] for hit in found), (what, found)
        times["wall"].append(wall_ms)
        times["cpu"].append(cpu_ms)
        times["version"].append(timed(harness, "--version")[1])
    wall, cpu, version = (statistics.median(times[each]) for each in ("wall", "cpu", "version"))
    basis = f"{cpu:.0f} ms of CPU; {wall / version:.1f}x `--version`, which took {version:.0f} ms"
    return Figure(f"search: {what}", wall, " ms", basis, at_most=TARGET_MS)


def cost_of_first_build(harness, home):
    output, wall_ms, cpu_ms = timed(harness, "search", RARE_WORD, "--json")
    assert [hit["name"] for hit in json.loads(output)] == [f"task-{OLD_SESSION}"]
    yield Figure("search: the first build", wall_ms / 1000, " s", f"{cpu_ms / 1000:.0f} s of CPU")
    stored_mib = sum(folder.transcript.stat().st_size for folder in home.session_folders()) / 2**20
    size_mib = home.search_index.stat().st_size / 2**20
    yield Figure("search: the index", size_mib, " MiB", f"{stored_mib:,.0f} MiB of transcripts")


def cost_of_purge(harness, home):
    assert RARE_WORD.encode() in home.search_index.read_bytes()
    _, wall_ms, cpu_ms = timed(harness, "rm", "--purge", f"task-{OLD_SESSION}")
    assert RARE_WORD.encode() not in home.search_index.read_bytes()
    return Figure("search: `rm --purge` with that index", wall_ms, " ms", f"{cpu_ms:.0f} ms of CPU")


def searches(paths):
    """What each search is, its arguments, and how many hits it must give."""
    last_month = str(date.today() - timedelta(days=30))
    project = "/home/ada/code/project-0"
    return (
        ("a rare word", [RARE_WORD], 1),
        ("a word in most rows", ["src"], 20),
        ("several words", ["return", "default", "value"], 20),
        ("several common words that never stand in a row", ["the", "src", "py", "in", "file"], 20),
        ("a path", [paths[len(paths) // 2]], 20),
        ("a path of common words that is nowhere", ["src/in.py"], 0),
        ("one Chinese character", ["的"], 20),
        ("Chinese words", ["修复数据库"], 20),
        ("Japanese words", ["接続が失敗"], 20),
        ("a common word, with a rare `--agent`", ["the", "--agent", RARE_AGENT], 20),
        ("a common word, with `--repo`", ["the", "--repo", project], 20),
        (
            "a common word, with all three filters",
            ["the", "--repo", project, "--agent", "codex", "--since", last_month],
            20,
        ),
    )


def measure():
    with machine() as harness:
        home = Home.at(harness.home)
        paths = fill(home)
        yield from cost_of_first_build(harness, home)
        for what, args, hits in searches(paths):
            yield cost_of_search(harness, what, args, hits)

        def reply():
            with writer.TranscriptWriter(home.current_folders()[0]) as transcript:
                transcript.record([e.Message(text="The tests pass.")])

        def renew_a_marker():
            archive.mark(home, home.session(names.session_id("task-0")))

        yield cost_of_search(harness, "a common word, after a new reply", ["the"], 20, reply)
        what = "a common word, after a session was archived"
        yield cost_of_search(harness, what, ["the"], 20, renew_a_marker)
        yield cost_of_purge(harness, home)
