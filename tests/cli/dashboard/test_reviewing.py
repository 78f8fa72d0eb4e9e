"""Moving through a diff, commenting on it, and what counts as having looked at a session."""

from dataclasses import replace

import pytest
from textual import events

from nucleic.api import Comment, Diff, FileChange
from nucleic.cli.dashboard.actions import reviewing
from nucleic.cli.dashboard.model.attention import AWAY_S, LOOK_S
from nucleic.cli.dashboard.model.diff_lines import Selection, diff_lines, selection
from nucleic.core.transcript import events as e
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, needing, request, session
from tests.support.waiting import until

CART = """\
diff --git a/cart.py b/cart.py
index 1111111..2222222 100644
--- a/cart.py
+++ b/cart.py
@@ -10,4 +10,5 @@ class Cart:
     def total(self):
-        return 0
--- a line that only looks like a header
+        prices = (line.price for line in self.lines)
+        total = sum(prices)
+        return total
     # The end.
@@ -40 +41 @@ class Cart:
-TAX = 0
+TAX = 0.2
"""
NOTES = (
    'diff --git "a/my \\"notes\\".md" "b/my \\"notes\\".md"\n@@ -0,0 +1,40 @@\n'
    + "".join(f"+note {number}\n" for number in range(1, 40))
    + "+The Total includes tax.\n"
)


def changed(path, status="modified", added=1, removed=0):
    return FileChange(
        path=path, old_path=None, status=status, lines_added=added, lines_removed=removed
    )


def diff_of(patch, *files, **facts):
    return Diff(files=list(files), lines_added=44, lines_removed=3, patch=patch, **facts)


FILES = changed("cart.py", added=4, removed=3), changed('my "notes".md', "added", 40)


class Reviewed(Host):
    def __init__(self, *sessions):
        super().__init__(*sessions or [session("cart")])
        self.kept, self.patch, self.asked = [], CART + NOTES, []

    def _diff(self, id, binary, **options):
        self.asked.append(options)
        if options:
            return diff_of("")
        return diff_of(self.patch, *FILES, seq=self.listed[0].seq, snapshot="files")

    def _comments(self, _):
        return list(self.kept)

    def _add_comment(self, _, path, line, text, **facts):
        made = Comment(id=len(self.calls), path=path, line=line, text=text, created_at="", **facts)
        self._keep([*self.kept, made])
        return made

    def _drop_comment(self, _, id):
        [dropped] = [each for each in self.kept if each.id == id]
        self._keep([each for each in self.kept if each is not dropped])
        return dropped

    def _send_comments(self, _):
        sent = self.kept
        self._keep([])
        return sent

    def _keep(self, comments):
        self.kept = comments
        self.put(replace(self.listed[0], unsent_comments=len(comments)))


def under_cursor(ui):
    return ui.app.state.detail.cursor.line.text


def test_a_range_is_on_the_new_lines_unless_it_has_only_removed_ones():
    lines = diff_lines(diff_of(CART + NOTES, *FILES))

    def chosen(first, last):
        start, end = (next(n for n, x in enumerate(lines) if t in x.text) for t in (first, last))
        return selection(lines[start : end + 1])

    quote = ["        return 0", "-- a line that only looks like a header"]
    assert chosen("return 0", "only looks") == Selection("cart.py", 11, 12, True, quote)
    quote = ["    def total(self):", "        prices = (line.price for line in self.lines)"]
    assert chosen("def total", "prices =") == Selection("cart.py", 10, 11, False, quote)
    assert chosen("return total", "TAX = 0.2") == Selection("cart.py", 13, 41, False, None)
    assert chosen("note 2", "note 2") == Selection('my "notes".md', 2, 2, False, ["note 2"])
    assert chosen("TAX = 0.2", "note 1") is None


def test_a_file_that_became_a_link_does_not_shift_the_names_of_later_files():
    part = "diff --git a/{0} b/{0}\n@@ -1 +1 @@\n{1}\n"
    patch = part.format("link", "-old") + part.format("link", "+target") + part.format("z", "+last")
    lines = diff_lines(diff_of(patch, changed("link"), changed("z")))
    found = [(line.path, line.text) for line in lines if line.is_code]
    assert found == [("link", "old"), ("link", "target"), ("z", "last")]


@in_loop
async def test_comments_are_gathered_listed_dropped_and_sent():
    host = Reviewed()
    async with dashboard(host) as ui:
        await ui.press("l")
        await ui.see("def total", without="loading…")
        await ui.press("c")
        await ui.see("A comment goes on a line")
        await ui.press("/", *"prices =", "enter", "v", "down", "c", *"Mind the quantity.")
        await ui.see("Comment on cart.py:11-12")
        await ui.press("enter")
        await ui.see("│ Mind the quantity.", "1 comment not sent")
        await ui.press("/", *"TAX = 0", "enter", "enter", *"Keep it.", "enter")
        await ui.see("│ Keep it.", "2 comments not sent")
        await ui.press("escape", "down", "down", "enter", *"Too high.", "enter")
        await ui.see("│ Too high.", "3 comments not sent")
        await ui.matches("review")
        await ui.press("down", "d")
        await ui.see("Dropped the comment on cart.py:41: Too high.", "2 comments not sent")
        await ui.press("L")
        await ui.see("cart.py:40 (removed)")
        await ui.matches("review-comments")
        await ui.press("down", "d")
        await ui.see("1 of 1", without="│ Keep it.")
        await ui.press("s")
        await ui.see("Sent 1 comment to cart.", without="│ Mind")
    quote = ["        prices = (line.price for line in self.lines)", "        total = sum(prices)"]
    range_facts = {"end_line": 12, "removed": False, "quote": quote}
    removed_facts = {"end_line": 40, "removed": True, "quote": ["TAX = 0"]}
    assert host.calls[:2] == [
        ("add_comment", "cart", "cart.py", 11, "Mind the quantity.", range_facts),
        ("add_comment", "cart", "cart.py", 40, "Keep it.", removed_facts),
    ]
    assert [call[0] for call in host.calls[3:]] == [*["drop_comment"] * 2, "send_comments"]


@in_loop
async def test_files_and_matches_are_reached_and_the_cursor_outlasts_an_edit(monkeypatch):
    host, opened = Reviewed(), []
    monkeypatch.setattr(reviewing, "open_in_editor", lambda *a, line: opened.append((*a, line)))
    async with dashboard(host) as ui:
        ui.app.lend_terminal = lambda work: work()
        await ui.press("l")
        await ui.see("def total", without="loading…")
        await ui.press("down", "enter")
        await ui.see('cart · my "notes".md', "note 19")
        await ui.press("[", "[")
        await ui.see("cart · cart.py", "There is no earlier file.")
        await ui.press("f", *"NOTES", "enter", "pagedown")
        await ui.see("note 30", without="note 1\n")
        await ui.press("/", *"total", "enter")
        await ui.see("Match 4 of 4")
        assert under_cursor(ui) == "The Total includes tax."
        await ui.press("n", "N", "N")
        await ui.see("Match 3 of 4", "return total")
        await ui.until(lambda: ui.style_of("total").reverse)

        host.patch = host.patch.replace("+        prices", "+        # New.\n+        prices")
        await ui.press("e")
        await ui.see("# New.")
        assert under_cursor(ui) == "        return total"
        await ui.press("/", *"TAX = 0", "enter", "e")
        assert opened == [("/trees/cart", ["cart.py"], 13), ("/trees/cart", ["cart.py"], 41)]

        await ui.press("u", "p", *"'my dir", "enter")
        await ui.see("unfinished quote")
        await ui.press("'", *" *.py", "enter")
        await ui.see("No changes since you last looked, in 'my dir' '*.py'.")
        assert host.asked[-1] == {"unseen": True, "paths": ("my dir", "*.py")}
        await ui.press(*"jcv]n", "escape", "escape")
        await ui.see("c new")


@in_loop
async def test_no_key_of_a_review_answers_a_request_or_acts_on_another_session():
    host = Reviewed(session("cart"), session("docs"))
    async with dashboard(host) as ui:
        await ui.press("l")
        host.ask(request("docs"))
        await ui.read("1 request waiting")
        await ui.press("n", "y", "escape", "n")
        await ui.see("that key was ignored", "$ npm test")
        await ui.press("l", ":", *"merge")
        host.listed = host.listed[1:]
        await ui.see("1 session")
        await ui.press("enter")
        await ui.see("because cart is gone", "$ npm test")
        assert [call for call in host.calls if call[0] != "mark_seen"] == []


def finished(*names):
    facts = {"unseen": True, "finished_seq": 2, **needing("review", "Done.")}
    host = Reviewed(*(session(name, **facts) for name in names))
    for name in names:
        host.say(name, e.Message(text=f"Reply of {name}."), e.TurnFinished(outcome="completed"))

    def mark(_, id, seq, snapshot):
        host.put(replace(host.session(id, brief=True), unseen=False, needs=None))

    host.results["mark_seen"] = mark
    return host


async def wait(ui, seconds):
    ui.now += seconds
    await ui.calls_ended()  # The redraw that this causes starts any call.
    await ui.calls_ended()


def seen(name, snapshot=None):
    return ("mark_seen", name, {"seq": 2, "snapshot": snapshot})


@in_loop
async def test_a_finish_is_seen_once_it_has_stayed_on_the_screen_and_the_next_is_below_it():
    host = finished("one", "two", "three")
    async with dashboard(host) as ui:
        await ui.see("Reply of one.", "3 to review", without="loading…")
        await wait(ui, LOOK_S / 2)
        await ui.press("down")
        await ui.see("Reply of two.")
        await wait(ui, LOOK_S / 2)
        assert host.calls == []
        await wait(ui, LOOK_S / 2)
        await ui.see("2 to review")
        await ui.press("down")
        await ui.see("Reply of three.")
        assert host.calls == [seen("two")]


@pytest.mark.parametrize("hindrance", ["help", "other tab", "other window", "nobody there"])
@in_loop
async def test_a_finish_that_nobody_can_see_stays_unseen(hindrance):
    host = finished("one")
    async with dashboard(host) as ui:
        await ui.see("Reply of one.", without="loading…")
        if hindrance == "other window":
            ui.app.post_message(events.AppBlur())
        await ui.press(*{"help": ["?"], "other tab": ["tab", "tab"]}.get(hindrance, []))
        await wait(ui, AWAY_S if hindrance == "nobody there" else 5 * LOOK_S)
        assert host.calls == []
        await ui.press(*["left", "left"] if hindrance == "other tab" else ["escape"])
        await ui.see("Reply of one.", without="loading…")
        await wait(ui, LOOK_S)
        assert host.calls == [seen("one")]


@pytest.mark.parametrize("quits", [False, True])
@in_loop
async def test_a_diff_counts_as_read_only_once_it_is_left(quits):
    host = finished("one")
    async with dashboard(host) as ui:
        await ui.press("right")
        await ui.see("def total", without="loading…")
        await wait(ui, LOOK_S)
        assert host.calls == [seen("one")]
        if not quits:
            await ui.press("left")
            await ui.until(lambda: len(host.calls) == 2)
    until(lambda: host.calls == [seen("one"), seen("one", "files")], lambda: host.calls)
