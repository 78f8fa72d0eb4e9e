"""Checks the files that go with a prompt, and tells what kind each one is."""

import hashlib
import re
from collections.abc import Sequence

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import ATTACHMENTS_BYTES_MAX, ATTACHMENTS_MAX, MIB, PROMPT_BYTES_MAX
from nucleic.core.text.decoding import decode_text
from nucleic.core.text.display import one_line
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.values import Attachment, AttachmentKind

# The formats that the models take. The content decides, because a name is often wrong.
_FORMATS: dict[bytes, tuple[AttachmentKind, str]] = {
    rb"\x89PNG\r\n\x1a\n": ("image", "image/png"),
    rb"\xff\xd8\xff": ("image", "image/jpeg"),
    rb"GIF8[79]a": ("image", "image/gif"),
    rb"(?s)RIFF....WEBP": ("image", "image/webp"),
    rb"%PDF-": ("pdf", "application/pdf"),
}
_NAME_CHARS_MAX = 200


def described(prompt: str, files: Sequence[tuple[str, bytes]]) -> list[Attachment]:
    """Describes each of the named files, or raises if they are over a limit."""
    if len(files) > ATTACHMENTS_MAX:
        raise NucleicError(
            "too_many_attachments",
            f"A prompt can have {ATTACHMENTS_MAX} attachments, and this one has {len(files)}.",
            "send the others with another prompt",
            Exit.USAGE,
        )
    if sum(len(data) for _, data in files) > ATTACHMENTS_BYTES_MAX:
        raise too_large()
    found = [_described(name, data) for name, data in files]
    pairs = zip(found, files, strict=True)
    texts = [as_text(each, data) for each, (_, data) in pairs if each.kind == "text"]
    if sum(len(text.encode()) for text in (prompt, *texts)) > PROMPT_BYTES_MAX:
        raise NucleicError(
            "attachment_too_large",
            f"The prompt and its text files are over {PROMPT_BYTES_MAX:,} bytes together.",
            "put the file where the agent can read it, and name its path in the prompt",
        )
    return found


def as_text(attachment: Attachment, data: bytes) -> str:
    """Returns a text file as the agent gets it."""
    name = attachment.name
    return f"The user attached the file {name}:\n\n{decode_text(data)}\n\n[End of {name}]"


def too_large() -> NucleicError:
    return NucleicError(
        "attachment_too_large",
        f"A prompt's attachments can be {ATTACHMENTS_BYTES_MAX // MIB} MiB together, "
        "and these are larger.",
        "make them smaller, or name a file's path in the prompt so that the agent reads it",
    )


def _described(name: str, data: bytes) -> Attachment:
    name = one_line(well_formed(name).rpartition("/")[2])[:_NAME_CHARS_MAX] or "file"
    if not data:
        message = f"{name} cannot be attached, because it is empty."
        raise NucleicError("bad_attachment", message, "leave it out")
    kind, media_type = _format_of(data)
    sha256 = hashlib.sha256(data).hexdigest()
    return Attachment(name=name, kind=kind, media_type=media_type, size=len(data), sha256=sha256)


def _format_of(data: bytes) -> tuple[AttachmentKind, str]:
    for signature, found in _FORMATS.items():
        if re.match(signature, data):
            return found
    try:
        decode_text(data)
    except ValueError:
        return "binary", "application/octet-stream"
    return "text", "text/plain"
