"""A run's answers as the gate needs them, and the file that saves them as a baseline."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import json_text, read_json, write_atomic
from wildlife_assets.core.records import FAILED
from wildlife_assets.stages.score import Scores
from wildlife_assets.stats.gate import Answers

FORMAT_VERSION = 1


@dataclass(frozen=True)
class AnswerSheet:
    model: str
    run_id: str
    tasks_hash: str
    grading: str | None
    answers: Answers
    gaps: str | None = None
    """Why some answers are not the model's own, if so."""
    blind_spots: str = ""

    @classmethod
    def of(cls, model: str, scores: Scores) -> AnswerSheet:
        lacking = {
            "unasked task": scores.levels["missing"],
            "failed call": scores.levels[FAILED],
            "failed extractor call": scores.extractor_errors,
        }
        return cls(
            model=model,
            run_id=scores.run.id,
            tasks_hash=scores.tasks.tasks_hash,
            grading=scores.summary["grading"],
            answers={each.task.task_id: each.predicted for each in scores.graded},
            gaps=" and ".join(plural(count, noun) for noun, count in lacking.items() if count) or None,
            blind_spots=scores.blind_spots,
        )

    def save(self, path: Path, mend: str) -> bool:
        """Returns whether the file changed."""
        if self.gaps:
            raise WildlifeError(f"The run of {self.model} has {self.gaps}, so it cannot be a baseline. {mend}")
        if path.exists() and path.stat().st_size and path.suffix != ".json":
            try:
                self.load(path)
            except WildlifeError:
                raise WildlifeError(f"{path} is no baseline, and is not replaced. Save to a .json file.") from None
        fields = {"model": self.model, "run_id": self.run_id, "tasks_hash": self.tasks_hash, "grading": self.grading}
        return write_atomic(
            path, json_text({"format_version": FORMAT_VERSION, **fields, "answers": dict(self.answers)})
        )

    @classmethod
    def load(cls, path: Path) -> AnswerSheet:
        saved = read_json(path)
        answers, version = saved.get("answers"), saved.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise WildlifeError(f"{path} was saved by a later release of wildlife-assets. Upgrade to read it.")
        readable = isinstance(answers, dict) and all(
            isinstance(answer, (str, type(None))) for answer in answers.values()
        )
        if version != FORMAT_VERSION or not readable or not isinstance(saved.get("tasks_hash"), str):
            raise WildlifeError(f"{path} is not a saved baseline.")
        return cls(
            str(saved.get("model")),
            str(saved.get("run_id")),
            saved["tasks_hash"],
            saved.get("grading"),
            saved["answers"],
        )
