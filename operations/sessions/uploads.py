"""A file on its way to or from a session."""

import base64
import os
from dataclasses import dataclass
from typing import Self

from nucleic.core.errors import NucleicError
from nucleic.core.limits import ATTACHMENTS_BYTES_MAX


@dataclass(frozen=True)
class Upload:
    """A file to attach to a prompt. It holds its content, so it can be sent to another machine."""

    name: str
    base64: str

    @classmethod
    def of(cls, name: str, data: bytes) -> Self:
        return cls(name, base64.b64encode(data).decode())

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with open(os.path.expanduser(path), "rb") as file:
                data = file.read(ATTACHMENTS_BYTES_MAX + 1)
        except OSError as error:
            raise NucleicError(
                "bad_attachment",
                f"{os.fspath(path)} cannot be attached: {error.strerror}.",
                "give the path of a file that you can read",
            ) from None
        if len(data) > ATTACHMENTS_BYTES_MAX:
            from nucleic.core.attachments import too_large

            raise too_large()
        return cls.of(os.path.basename(path), data)

    def read(self) -> bytes:
        try:
            return base64.b64decode(self.base64, validate=True)
        except ValueError:
            message = "An attachment was refused, because its content is not base64."
            raise NucleicError("bad_attachment", message, "make it with Upload.of") from None
