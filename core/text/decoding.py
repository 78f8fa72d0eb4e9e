"""Reads text as people save it."""

import codecs

_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's, so it goes first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes) -> str:
    """UTF-8, or any Unicode with a byte order mark, as LF lines. ValueError names the cause."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"it is not valid {encoding.upper()} (byte 0x{data[error.start]:02X} on line {line}); "
            "it may be in an older encoding such as Windows-1252"
        ) from None
    if "\0" in text:
        raise ValueError("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
