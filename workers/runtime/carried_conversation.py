"""Carries one conversation's files to the sandbox of a forked or imported session.

They are packed when the session is created, and stored among its attachments, so nothing that later
happens to the source can reach them.
"""

import contextlib
import io
from collections.abc import Iterable, Mapping

from nucleic.adapters.history import Unreadable
from nucleic.core.limits import MIB
from nucleic.store import untrusted_files
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import incoming

CONVERSATION_BYTES_MAX = 256 * MIB
BLOB_NAME = "conversation.zip"


def packed(files: Mapping[str, Iterable[bytes]]) -> bytes:
    import zipfile  # Few sessions need it.

    buffer, size = io.BytesIO(), 0
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, lines in files.items():
            with archive.open(path, "w") as member:
                # The agent may be halfway through the last line.
                for line in (line for line in lines if line.endswith(b"\n")):
                    if (size := size + len(line)) > CONVERSATION_BYTES_MAX:
                        raise too_large()
                    member.write(line)
    return buffer.getvalue()


def too_large() -> Unreadable:
    return Unreadable(f"the conversation is larger than {CONVERSATION_BYTES_MAX // MIB} MiB")


def unpack(folder: SessionFolder) -> None:
    """If this fails, the agent refuses to fork, and is given a summary."""
    import zipfile

    data = io.BytesIO(incoming.attachment(folder, BLOB_NAME) or b"")
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(data) as archive:
        for path in archive.namelist():
            untrusted_files.write(folder.sandbox / "home", path, archive.read(path))
