"""A verdict's words, in sections. The Markdown, the page, the terminal and the comment are all made of these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wildlife_assets.core.files import Row
from wildlife_assets.tables.markdown import escape, prose

HEADLINES = {"passed": "Passed", "regressed": "Blocked", "incomplete": "Incomplete", "ungated": "Not gated"}
SUMMARY = ("ship", "changed", "sure", "next")
"""The ids of the sections that make up the summary, in their order."""


@dataclass(frozen=True)
class Section:
    """One section, which a page finds by its `id` and never by its words."""

    id: str
    title: str
    text: str
    """Markdown."""
    is_urgent: bool = False
    """Whether a page must draw the eye to it."""
    lines: Sequence[str] = ()
    """A section of the summary as plain text, for the terminal."""

    @property
    def markdown(self) -> str:
        return f"## {self.title}\n\n{self.text}" if self.title else self.text


def section(id: str, title: str, *blocks: str, is_urgent: bool = False) -> Section:
    """Makes a section of paragraphs and tables. Empty ones are left out."""
    return Section(id, title, "\n\n".join(filter(None, blocks)), is_urgent)


@dataclass(frozen=True)
class Wording:
    """All that is said of one verdict. An attempt that did not reach the gate has only a reason."""

    subject: str
    outcome: str
    reason: str
    sections: Sequence[Section] = ()

    @classmethod
    def stored(cls, subject: str, judged: Row) -> Wording:
        sections = [Section(**each) for each in judged.get("sections", ())]
        return cls(subject, judged["verdict"], judged["reason"], sections)

    @property
    def summary(self) -> list[Section]:
        return [each for each in self.sections if each.id in SUMMARY]

    @property
    def markdown(self) -> str:
        """The whole report. What matters most comes first, since a comment may have to cut the rest."""
        return f"{self._heading}\n\n{self._report}"

    @property
    def brief(self) -> str:
        """The summary as Markdown."""
        parts = [f"**{each.title}**\n\n{each.text}" for each in self.summary] or [prose(self.reason)]
        return "\n\n".join([self._heading, *parts]) + "\n"

    @property
    def beyond_brief(self) -> str:
        """The Markdown that a comment folds away under the summary."""
        return self._report if self.sections else ""

    @property
    def _heading(self) -> str:
        return f"# {self.outcome.upper()}: {escape(self.subject)}"

    @property
    def _report(self) -> str:
        sections = (each.markdown for each in self.sections if each.id not in SUMMARY)
        return "\n\n".join([prose(self.reason), *sections]) + "\n"
