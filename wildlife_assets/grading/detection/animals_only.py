"""Grades `task: animals`: whether a photo holds an animal, a person, a vehicle or nothing, as a detector tells."""

from __future__ import annotations

from dataclasses import replace

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.taxonomy.kinds import ANIMAL, kind_of


class AnimalDetection(Detection):
    """Detection on a set in which every species has become `animal`. An answer that names any animal meets that."""

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        species = {name for name, label in dataset.labels.items() if kind_of(label) == "animal"}

        def merged(item: Item) -> Item:
            marks = (each._replace(label=ANIMAL) if each.label in species else each for each in item.annotations or ())
            return replace(item, annotations=tuple(marks))

        others = {name: label for name, label in dataset.labels.items() if name not in species}
        labels, taxa = {**others, ANIMAL: Label(ANIMAL)}, {ANIMAL: {"rank": ANIMAL}}
        items = list(map(merged, dataset.items))
        return super().tasks_of(replace(dataset, items=items, labels=labels, taxa=taxa), config)
