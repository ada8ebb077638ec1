"""A section of a verdict's report. The Markdown, the page and the comment are all put together from these."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """One section, which a page finds by its `id` and never by its words."""

    id: str
    title: str
    text: str
    """Markdown."""
    is_urgent: bool = False
    """Whether a page must show it unfolded."""

    @property
    def markdown(self) -> str:
        return f"## {self.title}\n\n{self.text}" if self.title else self.text


def section(id: str, title: str, *blocks: str, is_urgent: bool = False) -> Section:
    """Makes a section of paragraphs and tables. Empty ones are left out."""
    return Section(id, title, "\n\n".join(filter(None, blocks)), is_urgent)
