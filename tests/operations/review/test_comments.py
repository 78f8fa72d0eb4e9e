"""Comments on a session's lines, and the follow-up that carries them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.api import NucleicError
from nucleic.core.transcript import events as e
from nucleic.operations.review import comments
from nucleic.operations.sessions import steering
from tests.support.files import numbered, write


def prompts(reviews):
    return [event.text for event in reviews.events("one", "prompt_queued")]


def test_one_follow_up_quotes_the_lines_as_they_were(reviews):
    tree, client = reviews.started("one"), reviews.client
    (tree / "a.txt").unlink()
    write(tree, {"moved.txt": numbered(l2="new\x0ctwo", l3="new three\r")})
    client.add_comment("one", "./moved.txt", 2, "Why these?\nSay so.", end_line=3)
    dropped = client.add_comment("one", str(tree / "dir/b.txt"), 1, "Never mind.")
    assert client.drop_comment("one", dropped.id) == dropped
    client.add_comment("one", "moved.txt", 3, "Keep this.", removed=True)
    client.add_comment("one", "gone.txt", 7, "As shown.", quote=["from the screen"])
    write(tree, {"moved.txt": "rewritten\n"})
    kept = client.comments("one")
    assert [comment.id for comment in kept] == [1, 3, 4]

    assert client.send_comments("one") == kept
    assert client.send_comments("one") == client.comments("one") == []

    [prompt] = prompts(reviews)
    assert prompt.split("\n\n")[1:] == [
        "moved.txt:2-3\n> newtwo\n> new three\nWhy these?\nSay so.",
        "moved.txt:3 (lines that you removed, numbered as in the old file)\n> line 3\nKeep this.",
        "gone.txt:7\n> from the screen\nAs shown.",
    ]
    assert client.add_comment("one", "moved.txt", 1, "More.").id == 5


def test_bad_comments_are_refused_and_nothing_outside_is_read(reviews, monkeypatch):
    tree, client = reviews.started("one"), reviews.client
    write(reviews.root, {"outside/secret": "private\n", "one/image": b"\0\1"})
    (tree / "link").symlink_to(reviews.root / "outside/secret")
    (tree / "linked").symlink_to(reviews.root / "outside")
    os.mkfifo(tree / "pipe")
    outside = ("../outside/secret", "dir/../../outside/secret", f"{reviews.root}/outside/secret")
    for path in (*outside, "link", "linked/secret", ".git", "pipe", "dir", "image", "missing", ""):
        with pytest.raises(NucleicError) as refused:
            client.add_comment("one", path, 1, "Text")
        assert refused.value.exit_code == 2, path
    for line, end_line, text in ((0, 1, "x"), (3, 2, "x"), (20, 21, "x"), (1, 1, " ")):
        with pytest.raises(NucleicError) as refused:
            client.add_comment("one", "a.txt", line, text, end_line=end_line)
        assert refused.value.exit_code == 2
    with pytest.raises(NucleicError, match="no unsent comment 1"):
        client.drop_comment("one", 1)

    monkeypatch.setattr(comments, "COMMENTS_MAX", 1)
    client.add_comment("one", "a.txt", 20, "The last line.")
    with pytest.raises(NucleicError, match="at most 1 comments"):
        client.add_comment("one", "a.txt", 1, "One too many.")
    file = reviews.home.session("one").comments
    file.write_text(damaged := file.read_text()[:-5])
    with pytest.raises(NucleicError, match="cannot be read"):
        client.add_comment("one", "a.txt", 1, "Text")
    assert (file.read_text(), reviews.listed("one").health) == (damaged, "ok")


@pytest.mark.parametrize("arrives", ["before the kill", "late", "never"])
def test_a_send_that_is_killed_is_repeated_exactly_once(reviews, monkeypatch, arrives):
    reviews.started("one")
    client, in_flight = reviews.client, []

    def killed(*command):
        in_flight.append(command)
        if arrives == "before the kill":
            reviews.submit(*command)
        raise KeyboardInterrupt

    client.add_comment("one", "a.txt", 1, "First.")
    monkeypatch.setattr(steering, "submit", killed)
    with pytest.raises(KeyboardInterrupt):
        client.send_comments("one")
    monkeypatch.setattr(steering, "submit", reviews.submit)
    assert len(client.comments("one")) == (arrives != "before the kill")
    client.add_comment("one", "a.txt", 2, "Second.")
    client.send_comments("one")
    if arrives == "late":
        reviews.submit(*in_flight[0])

    assert [prompt.split("\n")[-1] for prompt in prompts(reviews)] == ["First.", "Second."]
    assert ("".join(prompts(reviews)).count("First."), client.comments("one")) == (1, [])


def test_a_refused_send_keeps_the_comments_together(reviews):
    reviews.started("one")
    reviews.client.add_comment("one", "a.txt", 1, "First.")
    reviews.record("one", e.SessionStopped())
    with pytest.raises(NucleicError, match="is stopped"):
        reviews.client.send_comments("one")
    reviews.client.add_comment("one", "a.txt", 2, "Second.")
    reviews.record("one", e.SessionResumed())

    assert (len(reviews.client.send_comments("one")), len(prompts(reviews))) == (2, 1)


def test_no_comment_is_lost_or_doubled_in_a_race(reviews):
    reviews.started("one")

    def comment_and_send(number):
        reviews.client.add_comment("one", "a.txt", 1, f"Note {number}")
        if number % 3 == 0:
            reviews.client.send_comments("one")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(comment_and_send, range(24)))
    reviews.client.send_comments("one")

    sent = re.findall(r"Note (\d+)", "\n".join(prompts(reviews)))
    assert sorted(map(int, sent)) == list(range(24))
