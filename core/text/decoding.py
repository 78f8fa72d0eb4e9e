"""Turns the bytes of a file that a person saved into text."""

import math


def decode_text(data: bytes) -> str:
    """Read UTF-8, or UTF-16 or UTF-32 with a byte order mark, and end every line with LF.

    Anything else raises a ValueError that names the cause.
    """
    from charset_normalizer import from_bytes  # Most commands never need this slow import.

    # Older encodings are left out because they could only be guessed. The threshold is off so
    # that valid text is never refused for looking unusual.
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_32"], threshold=math.inf).best()
    if match is None:
        raise ValueError(
            f"it is not valid UTF-8{_first_bad_byte(data)}, nor UTF-16 or UTF-32 with a byte "
            "order mark; it may be cut short, or in an older encoding such as Windows-1252"
        )
    text = str(match)
    if "\0" in text:
        raise ValueError("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _first_bad_byte(data: bytes) -> str:
    """Say where to look in the file, which the library does not report."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return f" (byte 0x{data[error.start]:02X} on line {line})"
    return ""
