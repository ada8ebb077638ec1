"""Writes Markdown in which labels, file names and answers stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def escape(text: object) -> str:
    one_line = " ".join(str(text).split())
    # Between letters an underscore is no markup, and file names are full of them.
    marked = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def prose(text: str) -> str:
    """Keeps a message's list items and its `commands`, inside which nothing is markup."""
    lines = []
    for line in text.split("\n"):
        item = line.startswith("  - ")
        pieces = re.split(r"(`[^`]+`)", line.removeprefix("  - "))
        inert = "".join(
            piece if odd % 2 else re.sub(r"\S(?:.*\S)?", lambda words: escape(words[0]), piece)
            for odd, piece in enumerate(pieces)
        )
        lines.append(f"- {inert}" if item else f"\n{inert}\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
