"""The requests with which a device sends code and fetches work. Each is safe to repeat."""

import base64
import contextlib
import os
import time
from pathlib import Path

from pydantic import ValidationError

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.operations.authorisation import require_scope
from nucleic.operations.caller import Caller
from nucleic.sync import calls
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import exporting, mirrors
from nucleic.sync.travel import messages as m

NAMES = (
    *("mirror_tips", "upload", "update_mirror", "export_work", "download", "end_transfer"),
    *("record_landing", "record_refusal", "take_back_commit"),
)
_ABANDONED_AFTER_S = 3600


def answer(caller: Caller, name: str, args: Json) -> object:
    require_scope(caller.principal, "control", "sending code or fetching work")
    try:
        with keystore.explained(caller.home):
            return _answer(caller, name, args)
    except ValidationError:
        raise calls.unsupported() from None


def _answer(caller: Caller, name: str, args: Json) -> object:
    match name:
        case "mirror_tips":  # Every transfer begins with this.
            _delete_abandoned(caller)
            return mirrors.tips(caller.home, caller.env, m.Mirror.model_validate(args))
        case "upload":
            _write(caller, m.Chunk.model_validate(args))
        case "update_mirror":
            update = m.Update.model_validate(args)
            bundle = _file(caller, update.transfer) if update.transfer else None
            return mirrors.update(caller.home, caller.env, update, bundle)
        case "export_work":
            return _export(caller, m.ExportRequest.model_validate(args)).model_dump()
        case "download":
            return _read(caller, m.Chunk.model_validate(args))
        case "end_transfer":
            _file(caller, m.Chunk.model_validate(args).transfer).unlink(missing_ok=True)
        case "record_landing":
            exporting.record_landing(caller, m.Landing.model_validate(args))
        case "record_refusal":
            exporting.record_refusal(caller, m.Refused.model_validate(args))
        case "take_back_commit":
            exporting.take_back(caller, m.TakeBack.model_validate(args))
    return None


def _export(caller: Caller, asked: m.ExportRequest) -> m.Export:
    bundle = _file(caller, os.urandom(16).hex())
    try:
        return exporting.export(caller, asked, bundle)
    except BaseException:
        bundle.unlink(missing_ok=True)
        raise


def _write(caller: Caller, chunk: m.Chunk) -> None:
    path = _file(caller, chunk.transfer)
    if chunk.offset > (path.stat().st_size if path.exists() else 0):
        raise _gone()
    try:
        data = base64.b64decode(chunk.base64)
    except ValueError:
        raise calls.unsupported() from None
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(chunk.offset)
        file.write(data)


def _read(caller: Caller, chunk: m.Chunk) -> str:
    path = _file(caller, chunk.transfer)
    try:
        os.utime(path)  # So that a slow transfer does not seem to be abandoned.
        with path.open("rb") as source:
            source.seek(chunk.offset)
            return base64.b64encode(source.read(m.CHUNK_BYTES)).decode()
    except FileNotFoundError:
        raise _gone() from None


def _gone() -> NucleicError:
    message = "The transfer stopped, because the host no longer has the file that it was using."
    return NucleicError("transfer_lost", message, "run the command again")


def _file(caller: Caller, transfer: str) -> Path:
    return keystore.folder(caller.home, "transfers") / transfer


def _delete_abandoned(caller: Caller) -> None:
    for path in keystore.folder(caller.home, "transfers").iterdir():
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                path.unlink()
