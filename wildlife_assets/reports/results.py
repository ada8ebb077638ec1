"""What a verdict's report shows of a scored run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from wildlife_assets.core.files import Row
from wildlife_assets.core.records import TaskSet
from wildlife_assets.reports.text import escape
from wildlife_assets.stats.metrics import Counts


@dataclass(frozen=True)
class Results:
    tasks: TaskSet
    summary: Row
    per_class: Mapping[str, Counts]
    ranked: Mapping[str, Row]
    """A classifier's average precision and AUROC, by species."""
    unknown: Mapping[str, list[str]]
    outside: Mapping[str, list[str]]

    def name(self, name: str | None) -> str:
        return escape(self.tasks.display(name))

    @property
    def noun(self) -> str:
        return "pair" if self.tasks.kind == "pairs" else "recording" if self.tasks.modality == "audio" else "photo"

    @property
    def heading(self) -> str:
        return "Species" if self.tasks.kind in ("naming", "choice") else "Class"
