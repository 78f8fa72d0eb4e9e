"""Checks a prompt's attachments against its agent, and reads stored ones back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nucleic.adapters.base import Adapter
from nucleic.adapters.history import Unreadable
from nucleic.core import attachments
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.transcript.events import PromptQueued
from nucleic.core.transcript.values import Attachment, AttachmentKind
from nucleic.operations.sessions.inquiry import inquiry
from nucleic.operations.sessions.uploads import Upload
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import incoming
from nucleic.store.transcript.reader import record_at

_KINDS: dict[AttachmentKind, str] = {
    "image": "PNG, JPEG, GIF and WebP images",
    "pdf": "PDFs",
    "text": "text in UTF-8",
}


@dataclass(frozen=True)
class Attached:
    files: tuple[Attachment, ...] = ()
    blobs: dict[str, bytes] = field(default_factory=dict)  # By their hashes.


def checked(prompt: str, uploads: Sequence[Upload]) -> Attached:
    named = [(upload.name, upload.read()) for upload in uploads]
    files = attachments.described(prompt, named)
    blobs = {file.sha256: data for file, (_, data) in zip(files, named, strict=True)}
    return Attached(tuple(files), blobs)


def require_taken(attached: Attached, agent: str, adapter: Adapter, env: Mapping[str, str]) -> None:
    if all(file.kind in adapter.attachment_kinds for file in attached.files):
        return
    try:
        with inquiry(adapter, env) as access:
            kinds = adapter.ask_what_it_takes(access)
    except Unreadable as error:
        message = f"Nothing was sent, because {agent} did not say which files it takes: {error}."
        raise NucleicError("agent_not_started", message, "nucleic doctor") from None
    for file in attached.files:
        if file.kind not in kinds:
            taken = "; ".join(text for kind, text in _KINDS.items() if kind in kinds)
            raise NucleicError(
                "unsupported",
                f"Nothing was sent, because {agent} cannot take {file.name}. It takes: {taken}.",
                "convert the file, or name its path in the prompt so that the agent reads it",
                Exit.REFUSED,
            )


def stored(folder: SessionFolder, seq: int, index: int) -> Upload:
    event = record_at(folder, max(seq, 1)).event
    files = event.attachments if isinstance(event, PromptQueued) else ()
    if 0 <= index < len(files) and (data := incoming.attachment(folder, files[index].sha256)):
        return Upload.of(files[index].name, data)
    message = f"Event {seq} of session {folder.id} has no attachment {index}."
    raise NucleicError("unknown_attachment", message, "see its `attachments` in the transcript")
