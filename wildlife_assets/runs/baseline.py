"""A run's answers as the gate needs them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wildlife_assets.core.device import Weights
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json

Answers = Mapping[str, Any]
"""What a run answered to each task, in the form that its way of grading counts."""
ONE_ANSWER = (
    "has only one class to name, so it gives that answer whatever it hears. "
    "Judge its scores with `task: detection` in a suite, or with `--task detection` in `orpheus-model-eval`."
)
WITH_FRESH = "with `--fresh`, in `wildlife run` or as the --model of `orpheus-model-eval`"
"""Names the commands, because paying for the candidate again does not mend a fault of the baseline."""
SETTINGS = (
    *("sample_rate", "window_s", "hop_s", "min_window_s", "pooling", "output", "restrict_to_suite"),
    *("temperature", "reasoning_effort", "max_output_tokens", "normalize_audio", "max_audio_s"),
    "image",
    "treatment",
    "absent_is_silent",
    *("sensitivity", "software"),
    "method_revision",
)
"""How a model was run, as opposed to which model it is."""


@dataclass(frozen=True)
class AnswerSheet:
    """What one run answered to each task, and how that run was made."""

    model: str
    run_id: str
    tasks_hash: str
    grading: str | None
    answers: Answers
    settings: Row = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)
    """The model's own names, so that they can be matched again: by task, or in detection each with its species."""
    gaps: Mapping[str, int] = field(default_factory=dict)
    """The answers that are not the model's own, counted by the column of `run_summaries` that holds them."""
    unknown: tuple[str, ...] = ()
    """The suite's species that the model has no class for."""
    moved: bool = False
    """The model's config now names an endpoint that gave none of these replies."""
    task: str | None = None
    """The suite's task. A file that does not say has one answer for each task."""
    by_segment: bool = False
    """Whether each answer lists the segments in which each class was reported, rather than naming one class."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """What its way of grading keeps of the model's scores, to explain a verdict."""
    tasks: Mapping[str, Row] = field(default_factory=dict)
    """What each task was: its file's `sha256`, its `truth` and whatever else its answer rests on. Format 1 has none."""
    scope: str | None = None
    """Set where the answers also hold for a changed set, as long as this hash of what is left out stays the same."""
    facts: Row = field(default_factory=dict)
    """What reports say of the model, such as its file and its hash."""
    identity: str | None = None
    """A hash of the model's weights and settings, which does not depend on the set."""
    rules: Row = field(default_factory=dict)
    """The `policy`, and the hash of the `accepted` falls, at the time that it was saved as a baseline."""
    behind_best: Mapping[str, Row] = field(default_factory=dict)
    """For each species that an earlier baseline scored higher, this one's `f1` and the `best_f1` before it."""
    inherited: Sequence[str] = ()
    """The settings that the model took from the saved baseline. It is not saved."""
    weights: Weights | None = field(default=None, compare=False, repr=False)
    """Set while the model is at hand as a network, which a saved baseline's is not."""

    @property
    def failures(self) -> Row:
        """What `runs.failures.failures_of` says of its failed calls, if it has any."""
        return dict(self.facts.get("failures", {}))

    @property
    def has_one_answer(self) -> bool:
        """Whether the model's top class is the same whatever it is given."""
        return bool(self.facts.get("has_one_answer"))

    @property
    def per(self) -> str:
        """What one answer is about, if the set is of photos."""
        return "sequence" if self.facts.get("per_sequence") else "photo"

    @property
    def unreportable(self) -> set[str]:
        """The suite's species that the model can never report: it has no class for them, or its list drops them."""
        return {*self.unknown, *self.facts.get("unreported", ())}

    def setting(self, key: str) -> Any:
        """Returns a setting as a person knows it: one that is kept as the hash of a file, by that file's name."""
        return self.facts.get("setting_files", {}).get(key, self.settings.get(key))

    @property
    def digest(self) -> str:
        return sha256_json(self.answers)


def is_decoded_here(settings: Row) -> bool:
    """Tells whether a model with these settings hears what this package decodes. Others read the files themselves."""
    return not settings.keys().isdisjoint(("sample_rate", "normalize_audio"))
