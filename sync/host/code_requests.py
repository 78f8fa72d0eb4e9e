"""The requests with which a device sends code and fetches work. Each is safe to repeat."""

import base64
import contextlib
import os
import time
from pathlib import Path

from pydantic import ValidationError

from nucleic.core.model import Json
from nucleic.operations.authorisation import require_scope
from nucleic.operations.caller import Caller
from nucleic.sync import calls
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import exporting, mirrors
from nucleic.sync.travel import messages as m

NAMES = (
    *("mirror_tips", "upload", "update_mirror"),
    *("export_work", "download", "end_transfer", "record_landing", "record_refusal"),
)
_ABANDONED_AFTER_S = 6 * 3600


def answer(caller: Caller, name: str, args: Json) -> object:
    require_scope(caller.principal, "control", "sending code or fetching work")
    try:
        with keystore.explained(caller.home):
            return _answer(caller, name, args)
    except ValidationError:
        raise calls.unsupported() from None


def _answer(caller: Caller, name: str, args: Json) -> object:
    match name:
        case "mirror_tips":
            return mirrors.tips(caller.home, caller.env, m.Mirror.model_validate(args))
        case "upload":
            chunk = m.Chunk.model_validate(args)
            with open(
                os.open(_file(caller, chunk.transfer), os.O_WRONLY | os.O_CREAT, 0o600), "wb"
            ) as file:
                file.seek(chunk.offset)
                file.write(base64.b64decode(chunk.base64))
        case "update_mirror":
            return _update_mirror(caller, m.Update.model_validate(args))
        case "export_work":
            _delete_abandoned(caller)
            bundle = _file(caller, os.urandom(16).hex())
            return exporting.export(
                caller, m.ExportRequest.model_validate(args), bundle
            ).model_dump()
        case "download":
            chunk = m.Chunk.model_validate(args)
            with _file(caller, chunk.transfer).open("rb") as source:
                source.seek(chunk.offset)
                return base64.b64encode(source.read(m.CHUNK_BYTES)).decode()
        case "end_transfer":
            _file(caller, m.Chunk.model_validate(args).transfer).unlink(missing_ok=True)
        case "record_landing":
            exporting.record_landing(caller, m.Landing.model_validate(args))
        case "record_refusal":
            exporting.record_refusal(caller, m.Refused.model_validate(args))
    return None


def _update_mirror(caller: Caller, update: m.Update) -> str:
    _delete_abandoned(caller)
    bundle = _file(caller, update.transfer) if update.transfer else None
    # The file is gone if this is a repeat, and its commits are then stored already.
    folder = mirrors.update(
        caller.home, caller.env, update, bundle if bundle and bundle.exists() else None
    )
    if bundle is not None:
        bundle.unlink(missing_ok=True)
    return folder


def _file(caller: Caller, transfer: str) -> Path:
    return keystore.folder(caller.home, "transfers") / transfer


def _delete_abandoned(caller: Caller) -> None:
    for path in keystore.folder(caller.home, "transfers").iterdir():
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                path.unlink()
