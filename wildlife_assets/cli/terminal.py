"""Shows a verdict's summary on one screen of a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from wildlife_assets.cli.console import inert
from wildlife_assets.verdicts.sections import HEADLINES, Wording

_COLOURS = {"passed": "green", "regressed": "red", "incomplete": "yellow", "ungated": "blue"}
_LAST_COMMAND = re.compile(r"(?<=:) `([^`]+)`$")


def show_summary(wording: Wording, footer: str = "") -> None:
    console, colour = Console(highlight=False), _COLOURS[wording.outcome]
    headline = Text(f" {HEADLINES[wording.outcome].upper()} ", f"bold reverse {colour}")
    console.print(Text.assemble(headline, " ", (inert(wording.subject), "bold")))
    for part in wording.summary:
        console.print(Text(part.title, f"bold {colour}"))
        _show_lines(console, part.lines, is_numbered=part.id == "next")
    if not wording.summary:
        console.print(Text(inert(wording.reason)), soft_wrap=True)
    if footer:
        console.print(Text(inert(footer), "dim"), soft_wrap=True)


def _show_lines(console: Console, lines: Sequence[str], *, is_numbered: bool) -> None:
    for number, line in enumerate(map(inert, lines), start=1):
        mark = f" {number}. " if is_numbered else " - " if line.startswith("  - ") else " "
        words, *command = _LAST_COMMAND.split(line.removeprefix("  - "))
        row = Table.grid()
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(Text(mark), Text.assemble(*_styled(words)))
        console.print(row)
        if command:  # never broken by a line's end, so that it can be pasted
            console.print(Text(f"    {command[0]}", "cyan"), soft_wrap=True)


def _styled(words: str) -> list[tuple[str, str]]:
    return [(piece, "cyan" if number % 2 else "") for number, piece in enumerate(words.split("`"))]
