"""What a dataset reader returns: labelled files, before any sampling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Callable

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.annotations import Annotation
from wildlife_assets.core.errors import IF_UNLABELLED, WildlifeError, some
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label, Synonym, Taxon
from wildlife_assets.core.pointers import awaits_dvc
from wildlife_assets.core.tasks import Media, Modality
from wildlife_assets.media.store import MediaStore

SPECIES = "species"


@dataclass(frozen=True)
class Item:
    """An item is one labelled file of a dataset."""

    id: str
    path: Path
    place: str
    label: str
    sha256: str = ""
    person: str = ""
    also_heard: frozenset[str] = frozenset()
    country: str = ""
    group: str = ""
    credit: str = ""
    row: int = 0
    """Its row or item in the manifest."""
    uri: str = ""
    """Stands in for the path of a file on S3."""
    annotations: tuple[Annotation, ...] | None = None
    """Where given, these are the truth, and `label` only sums them up."""
    not_heard: frozenset[str] = frozenset()
    """Where given, all that is known of the file is that these species are absent."""
    denied: tuple[Annotation, ...] | None = None
    """Where given, the file was only verified: a species is known to be absent in these stretches, and in no other."""
    sequence: str = ""
    """The camera's burst that a photo is a frame of."""
    frames: tuple[Item, ...] = ()
    """Set where it stands for a whole sequence."""

    @property
    def marks(self) -> tuple[Annotation, ...]:
        """All that is said of it with a time and a species, present or absent."""
        return (self.annotations or ()) + (self.denied or ())

    def media(self) -> Media:
        try:
            digest = self.sha256 or ("" if self.uri else sha256_file(self.path))
        except (OSError, ValueError):
            digest = ""  # the media check reports it, together with every other bad file
        return Media(self.id, self.uri or str(self.path), digest, self.place, self.credit)


@dataclass
class Dataset:
    """A dataset is its labelled files, their classes and where the labels came from."""

    source: Path | str
    attribute: str
    """What the labels are: species, worrying, type or severity."""
    label_source: str
    items: list[Item] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    modality: Modality = "audio"
    sampling: dict[str, int] = field(default_factory=dict)
    """The dataset's own defaults for limit, per_species, per_person and seed."""
    lineages: dict[str, Taxon] = field(default_factory=dict)
    taxa: dict[str, dict[str, str]] = field(default_factory=dict)
    """By label, where its rows say so: its `rank`, and its `class`, `order`, `family` and `genus`."""
    taxonomy: Path | None = None
    synonyms: tuple[Synonym, ...] = ()
    balanced: bool = False
    """Whether a sample takes equally many files of each class."""
    notes: tuple[str, ...] = ()
    """What every report on it must say."""
    files: list[Path] = field(default_factory=list)
    """The local tables and folders that it was read from, or would be if they existed."""
    inputs: list[InputRead] = field(default_factory=list)
    slices: dict[str, dict[str, str]] = field(default_factory=dict)
    """By column, each file's value."""
    has_sequence_labels: bool = False
    """Whether people labelled whole sequences of photos, so that a frame may lack what its label says."""
    grid_s: float | None = None
    """The length of the stretches that were labelled, where the labels come on a grid."""
    complete: Callable[[Label], Label | None] = field(default=lambda label: None)
    """Resolves a code by the dataset's table."""
    store: MediaStore | None = None


def credit_line(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def attribute_of(config: SuiteConfig, offered: Collection[str], dataset: str) -> str:
    """Returns what the task needs labels for. `offered` lists what the dataset has, its default for pairs first."""
    attribute = config.attribute or [*offered, SPECIES][0]
    if attribute not in offered:
        raise WildlifeError(
            f"The suite {config.id} asks for the task `{config.task}`, but {dataset} has no {attribute} labels. "
            f"It has labels for: {some(list(offered)) or 'nothing'}. Change the task or the dataset."
            + ("" if offered else f" {IF_UNLABELLED}")
        )
    return attribute


def find_file(folder: Path, patterns: Iterable[str], what: str) -> Path:
    """Returns the first match in `folder` or just below it, where an archive may have put it. It may be gzipped."""
    if folder.is_file():
        return folder
    if not folder.is_dir():
        cause = awaits_dvc(folder) or f"does not exist. Set `dataset.path` to the folder of {what}."
        raise WildlifeError(f"{folder} {cause}")
    patterns = list(patterns)
    for depth, name, packed in product(("", "*/"), patterns, ("", ".gz")):
        matches = sorted(filter(Path.is_file, folder.glob(depth + name + packed)))
        if len(matches) > 1:
            names = some([str(path.relative_to(folder)) for path in matches])
            raise WildlifeError(f"{folder} holds more than one candidate ({names}). Give the path of the file to use.")
        if matches:
            return matches[0]
    raise WildlifeError(f"{folder} holds no {patterns[0]}. Give the folder of {what}.")
