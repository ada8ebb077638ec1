"""Makes any text fit to be stored and shown, and lines it up."""

import re


def as_unicode(text: str) -> str:
    """Mends text that no file or database can hold.

    A byte of a file name that is not UTF-8 is read as Latin-1, so that two such names stay apart. Half a surrogate
    pair, which a truncated reply can hold, becomes a question mark.
    """
    if text.isascii():
        return text
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) & 0xFF), text).encode("utf-8", "replace").decode()


def columns(rows: list[list[str]]) -> str:
    """Lines up rows of text."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
