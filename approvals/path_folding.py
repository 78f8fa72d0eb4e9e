"""Compares names as macOS does, where several spellings open the same file."""

import unicodedata


def folded(name: str) -> str:
    """One spelling for all that differ only in case, Unicode form or invisible characters."""
    if name.isascii():
        return name.lower()
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", visible).casefold())
