"""The questions that a suite puts to a model, and the files that they are about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Literal

from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.hashing import sha256, sha256_file, sha256_json
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label, Synonym, Taxon

Modality = Literal["audio", "image"]
LETTERS = "ABCD"


@dataclass(frozen=True)
class Media:
    """One recording or photo, and where it lies."""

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
class Task:
    """One question to a model: its media, its prompt and the right answer."""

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
    hashed_prompts: tuple[str, str] | None = None
    """The two prompts that the tasks hash has, where those that are sent were fitted to the set."""
    labelled: tuple[str, ...] = ()
    """What the labels of a photo or a sequence name beside `truth`: secondary labels, and what a suite ignores."""

    @property
    def name(self) -> str:
        return " + ".join(media.name for media in self.media)

    @property
    def content(self) -> str:
        """The hashes of its files."""
        return "+".join(media.sha256 for media in self.media)

    @property
    def digest(self) -> str:
        """One hash for all of its files. For a single file it is that file's own."""
        return sha256(self.content) if self.media[1:] else self.content

    @property
    def unit(self) -> str:
        """What the noise test moves as one: the task's group, or else the task with its repeats."""
        return f"group {self.group}" if self.group else f"task {self.repeat_of or self.task_id}"


@dataclass(frozen=True)
class TaskSet:
    """A suite's frozen tasks, their hash and what is known of their dataset."""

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
    inputs: tuple[InputRead, ...] = field(default=(), repr=False)
    """How the labels were read."""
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
    complete: Callable[[Label], Label | None] = field(default=lambda label: None, repr=False, compare=False)
    """Resolves a code by the dataset's table. Only a field set keeps it, since it has no labels to match with."""
    per_sequence: bool = False
    """Whether each task is a camera's burst, with its frames as the media."""
    has_sequence_labels: bool = False
    taxa: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By label, what the set says of its rank and lineage."""

    @cached_property
    def by_id(self) -> dict[str, Task]:
        return {task.task_id: task for task in self.tasks}

    @cached_property
    def media(self) -> list[Media]:
        return list({media.source: media for task in self.tasks for media in task.media}.values())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that grading may use. The tasks hash covers only what a model is asked, and the truth."""
        details = [
            (t.task_id, t.truth, t.lineage, t.group, t.clue_type, t.location_basis, t.labelled) for t in self.tasks
        ]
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
