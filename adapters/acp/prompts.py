"""Turns a prompt and its attachments into ACP's content blocks."""

from collections.abc import Sequence
from urllib.parse import quote

from nucleic.adapters import fields
from nucleic.adapters.base import Part
from nucleic.core.model import Json
from nucleic.core.transcript.values import AttachmentKind

# ACP can carry any file, but the agents pass it straight to a model, whose API then fails the turn.
_OFFERED_AS: dict[AttachmentKind, str] = {"image": "image", "pdf": "embeddedContext"}


def attachment_kinds(capabilities: Json) -> frozenset[AttachmentKind]:
    offered = fields.mapping(capabilities.get("promptCapabilities"))
    return frozenset(["text", *(k for k, name in _OFFERED_AS.items() if offered.get(name) is True)])


def blocks(text: str, parts: Sequence[Part] = ()) -> list[Json]:
    return [*map(_block, parts), {"type": "text", "text": text}]


def _block(part: Part) -> Json:
    if part.kind == "text":
        return {"type": "text", "text": part.data.decode() + "\n\n"}  # Some agents join the blocks.
    if part.kind == "image":
        return {"type": "image", "mimeType": part.media_type, "data": part.base64}
    uri = f"attachment:///{quote(part.name)}"
    return {
        "type": "resource",
        "resource": {"uri": uri, "mimeType": part.media_type, "blob": part.base64},
    }
