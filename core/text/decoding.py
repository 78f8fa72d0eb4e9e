"""Turns the bytes of a file that a person saved into text."""

import math


def decode_text(data: bytes) -> str:
    """Read UTF-8, or UTF-16 or UTF-32 with a byte order mark, and end every line with LF.

    Anything else raises a ValueError that names the cause.
    """
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        text = _decoded_by_its_mark(data, error.start)
    if "\0" in text:
        raise ValueError("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decoded_by_its_mark(data: bytes, first_bad_byte: int) -> str:
    # This import is slow, and would add a megabyte to each worker that reads config.toml.
    from charset_normalizer import from_bytes

    # Older encodings are left out because they could only be guessed. The threshold is off so
    # that valid text is never refused for looking unusual.
    match = from_bytes(data, cp_isolation=["utf_16", "utf_32"], threshold=math.inf).best()
    if match is None:
        line = data.count(b"\n", 0, first_bad_byte) + 1
        raise ValueError(
            f"it is not valid UTF-8 (byte 0x{data[first_bad_byte]:02X} on line {line}), nor UTF-16 "
            "or UTF-32 with a byte order mark; it may be cut short, or in an older encoding such "
            "as Windows-1252"
        )
    return str(match)
