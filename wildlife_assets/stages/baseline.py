"""A run's answers as the gate needs them, and the file that saves them as a baseline."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, json_text, read_json, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.records import FAILED, TaskSet
from wildlife_assets.stages.score import Scores
from wildlife_assets.stats.gate import Answers
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

FORMAT_VERSION = 1
_SETTINGS = (
    *("sample_rate", "window_s", "hop_s", "min_window_s", "pooling", "output", "restrict_to_suite"),
    *("temperature", "reasoning_effort", "max_output_tokens", "normalize_audio", "max_audio_s"),
)
"""How a model was run, as opposed to which model it is."""


@dataclass(frozen=True)
class AnswerSheet:
    model: str
    run_id: str
    tasks_hash: str
    grading: str | None
    answers: Answers
    settings: Row = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)
    """By task, the model's own name for its answer, so that it can be matched again under other synonyms."""
    gaps: str | None = None
    """Why some answers are not the model's own, if so."""
    unknown: tuple[str, ...] = ()
    """The suite's species that the model has no class for."""
    moved: bool = False
    """The model's config now names an endpoint that gave none of these replies."""

    @classmethod
    def of(cls, model: str, scores: Scores) -> AnswerSheet:
        lacking = {
            "unasked task": scores.levels["missing"],
            "failed call": scores.levels[FAILED],
            "failed extractor call": scores.extractor_errors,
        }
        stored, tasks = scores.adapter_config, scores.tasks
        named = [each for each in scores.graded if tasks.kind == "naming" and not (tasks.photo_naming or each.review)]
        own = {
            e.task.task_id: (e.resolved.prediction and e.resolved.prediction.label) or e.resolved.answer for e in named
        }
        return cls(
            model=model,
            run_id=scores.run.id,
            tasks_hash=tasks.tasks_hash,
            grading=scores.summary["grading"],
            answers={each.task.task_id: each.predicted for each in scores.graded},
            settings={
                **{key: stored[key] for key in _SETTINGS if key in stored},
                "synonyms": sha256_json(tasks.synonyms)[:12] if tasks.synonyms else None,
            },
            classes={task: name for task, name in own.items() if name},
            gaps=" and ".join(plural(count, noun) for noun, count in lacking.items() if count) or None,
            unknown=tuple(scores.unknown_species),
        )

    def in_names_of(self, tasks: TaskSet, synonyms: str | None) -> Answers:
        """A name that only today's synonyms resolve counts for the baseline too, or it could hide a fall."""
        if tasks.kind not in ("naming", "choice") or (tasks.photo_naming and tasks.manifest):
            return self.answers
        spelled = LabelIndex(tasks.labels.values())
        same = self.settings.get("synonyms") == synonyms
        index = spelled if same else LabelIndex(tasks.labels.values(), tasks.synonyms)

        def today(task: str, answer: str | None) -> str | None:
            if answer in tasks.labels:
                return answer
            own = parse_label(self.classes.get(task) or answer or "")
            found = (answer and spelled.find(answer)) or (own.name and index.match(own))
            return found.name if found else answer

        return {task: today(task, answer) for task, answer in self.answers.items()}

    def save(self, path: Path, mend: str) -> bool:
        """Returns whether the file changed."""
        if self.gaps:
            raise WildlifeError(f"The run of {self.model} has {self.gaps}, so it cannot be a baseline. {mend}")
        if self.moved:
            raise WildlifeError(f"The replies of {self.model} came from another endpoint. Ask this one with `--fresh`.")
        if path.exists() and path.stat().st_size and not _may_be_replaced(path):
            raise WildlifeError(f"{path} is no baseline, and is not replaced. Save to another .json file.")
        fields = ("model", "run_id", "tasks_hash", "grading", "answers", "settings", "classes")
        return write_atomic(
            path, json_text({"format_version": FORMAT_VERSION, **{name: getattr(self, name) for name in fields}})
        )

    @classmethod
    def load(cls, path: Path) -> AnswerSheet:
        saved = read_json(path)
        version = saved.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise WildlifeError(f"{path} was saved by a later release of wildlife-assets. Upgrade to read it.")
        answers, classes, settings = saved.get("answers"), saved.get("classes", {}), saved.get("settings", {})
        readable = isinstance(settings, dict) and all(
            isinstance(names, dict) and all(isinstance(name, (str, type(None))) for name in names.values())
            for names in (answers, classes)
        )
        if version != FORMAT_VERSION or not readable or not isinstance(saved.get("tasks_hash"), str):
            raise WildlifeError(f"{path} is not a saved baseline.")
        model, run_id = str(saved.get("model")), str(saved.get("run_id"))
        return cls(model, run_id, saved["tasks_hash"], saved.get("grading"), saved["answers"], settings, classes)


def _may_be_replaced(path: Path) -> bool:
    """A baseline, or a .json file that a merge or a cut has damaged."""
    with suppress(ValueError):
        stored = json.loads(path.read_bytes())
        return not stored or (isinstance(stored, dict) and {"answers", "tasks_hash"} <= stored.keys())
    return path.suffix == ".json" and bool(re.search(rb'"answers"|^version https|<<<<<<<', path.read_bytes()))
