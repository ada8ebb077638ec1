"""This module holds the records that pass between suites, models and stages."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Union

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256, sha256_file, sha256_json

Modality = Literal["audio", "image"]
TaxonId = Union[int, str, None]
Synonym = tuple[str, str]
"""An old name and a new one."""

ANSWERED = "answered"
FAILED = "transport_error"
"""The published status of a call that brought no reply. Every other status is the model's own answer."""
COST_FIELDS = ("estimated_cost_usd", "failed_attempts_cost_usd", "unmetered", "reused_from")
"""The fields of a row that say what its reply and its failed attempts cost, and which run paid."""
_MOST_TOKENS = 10**9
LETTERS = "ABCD"
UNIDENTIFIED = "?"
"""The label of a call that its annotator could not name."""


@dataclass(frozen=True)
class Media:
    """A media record names one recording or photo, and where it lies."""

    name: str
    """As the dataset spells it. Never shown to a model."""
    source: str
    """A local path or an s3:// URI."""
    sha256: str
    """The declared hash, else the file's own; empty when there is neither."""
    place: str
    """Where the dataset lists it, for messages."""
    credit: str = ""
    """Its maker, licence and origin, where the dataset gives them."""

    @property
    def remote(self) -> bool:
        return self.source.startswith("s3://")


@dataclass(frozen=True)
class Label:
    """A label is a species or another class, with every name that its source gives."""

    name: str
    scientific: str = ""
    common: str = ""
    code: str = ""

    @property
    def display(self) -> str:
        return f"{self.common} ({self.name})" if self.common and self.common != self.name else self.name

    @property
    def line(self) -> str:
        """The label as BirdNET's label files write it."""
        return f"{self.scientific}_{self.common}" if self.scientific and self.common else self.name


@dataclass(frozen=True)
class Taxon:
    """A taxon is a resolved name, in Wildlife CSI's format. The last three ids come from its lineage."""

    taxon_id: TaxonId
    taxon: str
    rank: str
    species_id: TaxonId
    genus_id: TaxonId
    family_id: TaxonId


class Annotation(NamedTuple):
    """An annotation says that a species is heard in a recording. One with no times covers all of it."""

    label: str
    """A species, `UNIDENTIFIED`, or empty for a stretch that was heard and holds no species."""
    start_s: float | None = None
    end_s: float | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    place: str = ""


@dataclass(frozen=True)
class Segments:
    """The segments of a recording are its grid, and the truth on that grid."""

    step_s: float
    duration_s: float
    count: int
    present: Mapping[str, frozenset[int]]
    """The segments that hold each species."""
    unsure: frozenset[int]
    """The segments in which a species that is not annotated may still be heard."""
    unjudged: frozenset[str]
    """The name keys of species that may be anywhere in the recording."""
    only: frozenset[str]
    """If there are any, the name keys of the only species that are known to be absent."""
    annotations: tuple[Annotation, ...]

    def span(self, index: int) -> tuple[float, float]:
        return round(index * self.step_s, 6), round(min((index + 1) * self.step_s, self.duration_s), 6)

    def rules_out(self, keys: Collection[str]) -> bool:
        """Tells whether a species with these name keys is known to be absent where it is not annotated."""
        return self.unjudged.isdisjoint(keys) and not (self.only and self.only.isdisjoint(keys))


@dataclass(frozen=True)
class Task:
    """A task is one question to a model: its media, its prompt and the right answer."""

    task_id: str
    media: tuple[Media, ...]
    truth: str
    system_prompt: str
    prompt: str
    options: tuple[str, ...] = ()
    """The classes to choose from, in the order shown. Empty for open answers."""
    lineage: Taxon | None = None
    clue_type: str | None = None
    location_basis: str | None = None
    group: str = ""
    """Shared by tasks that are not independent, such as cuts of one recording."""
    segments: Segments | None = None
    """Set where the truth is given segment by segment."""
    country: str = ""
    repeat: int = 1
    """Which asking of the question this is, in a suite with `repeats`."""
    repeat_of: str = ""
    """The id of the first asking, for each later one."""

    @property
    def name(self) -> str:
        return " + ".join(media.name for media in self.media)

    @property
    def content(self) -> str:
        """The hashes of its files."""
        return "+".join(media.sha256 for media in self.media)

    @property
    def unit(self) -> str:
        """What the noise test moves as one: the task's group, or else the task with its repeats."""
        return f"group {self.group}" if self.group else f"task {self.repeat_of or self.task_id}"


@dataclass(frozen=True)
class TaskSet:
    """A task set is a suite's frozen tasks, their hash and what is known of their dataset."""

    tasks: tuple[Task, ...]
    tasks_hash: str
    kind: str
    """The suite's `task`."""
    modality: Modality
    labels: Mapping[str, Label]
    """The classes of the media, by name: species, or kinds of cough."""
    chance: float
    classes_available: int
    """How many classes the dataset had before sampling."""
    label_source: str = ""
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    taxonomy: Path | None = None
    """The eBird table that resolves names, where the dataset has one."""
    frozen_media: bool = False
    """Whether the files are a published benchmark's: fetched from a public bucket, and sent byte for byte."""
    description: Mapping[str, Any] = field(default_factory=dict)
    """The suite's own account of itself, which each run's manifest repeats."""
    sources: tuple[Path, ...] = ()
    """The local files and folders that the tasks were read from, apart from the media."""
    synonyms: tuple[Synonym, ...] = ()

    ignored: tuple[Label, ...] = ()
    annotated: tuple[Label, ...] = ()
    """If there are any, the only species that were annotated."""
    slices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By column of the manifest, each file's value."""
    is_open: bool = False
    """Whether each task is one file's alone, so that a saved answer holds when other files come or go."""
    hashed: Mapping[str, object] = field(default_factory=dict, repr=False)
    """What the tasks hash takes of each task."""
    repeats: int = 1
    """How often each question is asked. Every asking is a task of its own."""

    @cached_property
    def by_id(self) -> dict[str, Task]:
        return {task.task_id: task for task in self.tasks}

    @cached_property
    def media(self) -> list[Media]:
        return list({media.source: media for task in self.tasks for media in task.media}.values())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that grading may use. The tasks hash covers only what a model is asked, and the truth."""
        details = [(t.task_id, t.truth, t.lineage, t.group, t.clue_type, t.location_basis) for t in self.tasks]
        taxonomy = self.taxonomy and sha256_file(self.taxonomy)
        return sha256(repr([replace(self, tasks=(), taxonomy=None, sources=()), details, taxonomy]))

    @property
    def synonyms_hash(self) -> str | None:
        return sha256_json(self.synonyms)[:12] if self.synonyms else None

    def common_name(self, name: str) -> str | None:
        return (self.labels[name].common or None) if name in self.labels else None

    def short(self, name: str) -> str:
        return self.common_name(name) or name

    def display(self, name: str | None) -> str:
        return self.labels[name].display if name and name in self.labels else name or "no answer"


@dataclass(frozen=True)
class Prediction:
    """A prediction is what grading needs of a row of predictions.jsonl. The full response stays on disk."""

    task_id: str
    status: str
    reply: str
    is_label: bool
    """A classifier's class, which needs no parsing."""
    label: str
    """That class as the model itself names it."""
    score: float | None
    error: str | None
    finish_reason: str | None
    attempts: int
    latency_s: float | None
    cost_usd: float
    prompt_tokens: int | None
    completion_tokens: int | None
    billing: Row | None = None
    """The row's cost fields, unless it is just one metered reply."""
    is_cached: bool = False
    """Whether the answer, and so its latency, is an earlier run's."""

    @classmethod
    def from_row(cls, row: Row) -> Prediction:
        top = (row.get("predictions") or [{}])[0]
        usage = row.get("usage") or {}
        is_label = row.get("answer_format") == "label"
        return cls(
            task_id=row["task_id"],
            status=row["status"],
            reply=top.get("taxon") or "",
            is_label=is_label,
            label=top.get("label") or "",
            score=top.get("score") if is_label else None,
            error=row.get("error"),
            finish_reason=row.get("finish_reason"),
            attempts=int(row.get("attempts") or 1),
            latency_s=None if row.get("latency_s") is None else float(row["latency_s"]),
            cost_usd=cost_of(row),
            prompt_tokens=tokens(usage, "prompt_tokens"),
            is_cached=bool(row.get("cached") or row.get("reused_from")),
            completion_tokens=output_tokens(usage),
            billing={key: row[key] for key in COST_FIELDS if key in row} if row.keys() & COST_FIELDS[1:] else None,
        )


def cost_of(row: Row) -> float:
    return float(row.get("estimated_cost_usd") or 0.0) + float(row.get("failed_attempts_cost_usd") or 0.0)


def tokens(usage: Any, key: str) -> int | None:
    """Returns a count from a provider's usage, or None if it is missing or cannot be one."""
    count: Any = usage.get(key) if isinstance(usage, dict) else None
    return int(count) if type(count) in (int, float) and 0 <= count < _MOST_TOKENS else None


def output_tokens(usage: Any) -> int | None:
    """Returns the tokens that are billed as output. Gemini and xAI count their thinking only in the total."""
    sent, stated, total = (tokens(usage, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    return max(total - sent, stated or 0) if sent is not None and total is not None else stated
