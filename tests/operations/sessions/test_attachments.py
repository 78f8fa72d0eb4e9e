"""Files that go with a prompt, and prompts that are withdrawn."""

import pytest

from nucleic.api import NucleicError, Upload
from nucleic.core import attachments
from nucleic.core.limits import ATTACHMENTS_BYTES_MAX, ATTACHMENTS_MAX, PROMPT_BYTES_MAX
from tests.support.images import png
from tests.support.stand_in_agents import stand_in

IMAGE = Upload.of("shot.png", png())
PDF = Upload.of("paper.pdf", b"%PDF-1.4\n\xff")


@pytest.mark.parametrize(
    ("data", "kind", "media_type"),
    [
        (png(), "image", "image/png"),
        (b"\xff\xd8\xff\xe0", "image", "image/jpeg"),
        (b"RIFF\n\0\0\0WEBPVP8 ", "image", "image/webp"),
        ("a,b\r\né\r\n".encode("utf-16"), "text", "text/plain"),
        (b"PK\x03\x04\0\xff", "binary", "application/octet-stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_decides_the_kind(data, kind, media_type):
    [found] = attachments.described("", [("../in\nthe/a\nb.txt", data)])
    assert (found.name, found.kind, found.media_type) == ("a b.txt", kind, media_type)


@pytest.mark.parametrize(
    ("sizes", "code"),
    [
        ([0], "bad_attachment"),
        ([1] * (ATTACHMENTS_MAX + 1), "too_many_attachments"),
        ([ATTACHMENTS_BYTES_MAX, 1], "attachment_too_large"),
        ([PROMPT_BYTES_MAX], "attachment_too_large"),
    ],
)
def test_past_a_limit_comes_a_refusal(sizes, code):
    with pytest.raises(NucleicError) as raised:
        attachments.described("", [("a", b"a" * size) for size in sizes])
    assert raised.value.code == code


def test_what_an_agent_cannot_take_is_refused_before_anything_is_stored(nucleic):
    nucleic.configure(f'[agents.toy]\nprotocol = "acp"\ncommand = ["{stand_in("acp")}"]')
    for agent, upload in (("codex", PDF), ("toy", IMAGE)):
        with pytest.raises(NucleicError, match=f"{agent} cannot take {upload.name}") as raised:
            nucleic.run("Look.", agent, attachments=[upload])
        assert raised.value.exit_code == 5
    assert "No such file" in nucleic.cli("run", "Look.", "--attach", "gone.png", code=1).stderr
    assert nucleic.client.sessions() == [] and not (nucleic.home / "incoming").exists()

    session = nucleic.run("Hello.", "codex")
    with pytest.raises(NucleicError, match="codex cannot take"):
        nucleic.client.send(session.id, "Look.", attachments=[IMAGE, PDF])
    assert not (nucleic.folder(session) / "blobs").exists()


def test_a_fallback_gets_the_attachments_that_it_can_take_and_unsend_returns_the_rest(nucleic):
    gate = nucleic.gate()
    script = f"HOLD: {gate}\nLIMIT: 60"
    session = nucleic.run(script, attachments=[IMAGE, PDF], fallbacks=["codex"])
    nucleic.until_holding(gate)
    nucleic.client.send(session.id, "Second thoughts.")
    assert nucleic.json("unsend", session.id)["withdrawn"] == ["Second thoughts."]
    assert nucleic.client.unsend(session.id) == []
    gate.touch()
    assert nucleic.settle(session).agent == "codex"
    first, second = nucleic.acts("prompt", session)
    assert first["attachments"] == [IMAGE.base64, PDF.base64]
    assert second["attachments"] == [IMAGE.base64]
    assert "paper.pdf was attached, but" in second["text"]
    assert "Second thoughts" not in second["text"]
    assert "attachment_left_out" in nucleic.notice_codes(session)
