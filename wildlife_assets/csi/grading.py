"""Grades the naming of photos by Wildlife CSI's protocol, for its own suites and for a user's photos."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from wildlife_assets.config.model import ModelConfig, RecordedConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.csi.extraction import extractions_path, extractor_bill
from wildlife_assets.csi.extractor import PROVIDER_ERROR, Extractor
from wildlife_assets.csi.parser import BINOMIAL
from wildlife_assets.csi.resolver import Resolver, Scoring, score_folder
from wildlife_assets.csi.score_files import NOT_COMPARABLE, SCORE_FILES, ScoredRun, write_score_files
from wildlife_assets.grading.animals import Animals
from wildlife_assets.grading.one_answer.levels import Graded, higher_ranks
from wildlife_assets.grading.one_answer.naming import Naming
from wildlife_assets.grading.protocol import Grading, PaysToGrade, Scores
from wildlife_assets.grading.saved import SavedAnswers
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.runs.cap import kept_cap
from wildlife_assets.runs.journal import Journal
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats.metrics import Counts
from wildlife_assets.suites.dataset import Item

_OFFLINE = "Graded offline: only the set's own names and synonyms count, so any other name for a species is a miss."
# Part of the tasks hash of a user's own photos. Only runs that began with it are still sent it.
_SYSTEM_PROMPT = (
    "Name the one species that a photo shows, or whose trace it shows. Reply on one line: ANIMAL: <scientific name>"
)


class CsiNaming(Naming, PaysToGrade):
    """Grades replies of one line that names an animal. A run also gets the benchmark's `score/` folder."""

    def __init__(self, tasks: TaskSet, run: Run, scoring: Scoring) -> None:
        super().__init__(tasks, run)
        self.scoring = scoring
        if tasks.frozen_media:  # a published suite's names never change
            self.saved = SavedAnswers(tasks)

    @classmethod
    def configured(
        cls, tasks: TaskSet, run: Run, suite: SuiteConfig, model: ModelConfig, workspace: Workspace
    ) -> Grading:
        stored, recorded = Extractor.stored_in(run.folder), isinstance(model, RecordedConfig)
        extractor = stored if recorded else None
        if suite.extractor and not extractor:
            extractor = Extractor(workspace.extractor(suite.extractor)).continue_as(stored)
        cache, own_cap = workspace.cache / "taxon-cache.sqlite3", kept_cap(run.folder.parent)
        cap = suite.max_cost if own_cap is None else own_cap
        scoring = Scoring(cache, suite.grading, extractor, suite.max_workers, recorded, cap, suite.offline)
        return cls(tasks, run, scoring)

    @staticmethod
    def _prompts(item: Item) -> tuple[str, str]:
        place = f"This photo was taken in {item.country}. " if item.country else ""
        return _SYSTEM_PROMPT, f"{place}Which species is it?"

    @staticmethod
    def _fitted_prompts(tasks: TaskSet) -> tuple[str | None, str | None]:
        is_scientific = any(label.scientific or re.fullmatch(BINOMIAL, name) for name, label in tasks.labels.items())
        name = "scientific" if is_scientific else "common"
        return f"Name the one species that a photo is of. Reply on one line: ANIMAL: <{name} name>", None

    def settings(self, stage: str) -> object:
        return [self.scoring.name, self.scoring.extractor and self.scoring.extractor.identity]

    def files(self, stage: str) -> list[Path]:
        folder = score_folder(self.run, self.scoring.grading)
        written = {
            "resolutions": [folder / "resolutions.jsonl", extractions_path(self.run)],
            "scores": [folder / name for name in SCORE_FILES],
        }
        return written.get(stage, [])

    def check_credentials(self) -> None:
        if self.scoring.extractor:
            self.scoring.extractor.hosted.check()

    def spent_usd(self) -> float:
        return extractor_bill(self.run).paid_usd

    def has_calls_to_repeat(self) -> bool:
        rows = Journal(extractions_path(self.run)).rows()
        last = {row.get("task_id"): row.get("extraction", {}).get("status") for row in rows}
        return PROVIDER_ERROR in last.values()

    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        with Resolver(self.run, self.tasks, replies, self.scoring, online, self._look_up) as resolver:
            answers = resolver.assist(self._each(replies, resolver.read))
            return self._rows(answers, resolver.true_lineages(answers))

    def _scores(self, replies: Replies, graded: list[Graded]) -> Scores:
        scores = super()._scores(replies, graded)
        write_score_files(ScoredRun(self.run, self.tasks, self.scoring, replies, graded, scores.summary))
        return scores

    def _figures(self, graded: list[Graded], counts: Mapping[str, Counts]) -> Row:
        calls = [each.resolved.extraction for each in graded if each.resolved.extraction]
        bill, notes = extractor_bill(self.run), [*self.tasks.notes, *[NOT_COMPARABLE] * self.scoring.improved]
        notes += [_OFFLINE] * self.scoring.offline
        unmetered = {"extractor_unmetered_calls": bill.unmetered_calls, "extractor_unmetered_usd": bill.unmetered_usd}
        return {
            # Without a taxonomy, nothing says that a wrong answer is of the right genus.
            **(higher_ranks(graded) if self.tasks.taxonomy or not self.scoring.offline else {}),
            "grading": self.scoring.name,
            "extractor_errors": sum(call["status"] == PROVIDER_ERROR for call in calls),
            "extractor_cost_usd": round(bill.total_usd, 8),
            **(unmetered if bill.unmetered_calls else {}),
            "notes": " ".join(notes) or None,
        }

    def animals(self, *runs: Answers) -> list[Animals]:
        """A chat model is asked for a species and never for a blank, and the benchmark has its own figures by rank."""
        return []

    def _own_names(self, scores: list[Row]) -> dict[str, str]:
        return {}
