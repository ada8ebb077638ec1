"""What the pages know of a suite. Each query is made once, and only if a page is drawn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.suites.checked import checked_labels, has_manifest
from wildlife_assets.taxonomy.keys import parse_label


class Warehouse(Protocol):
    def query(self, name: str, **parameters: Any) -> list[Row]:
        """Returns the rows of sql/report_<name>.sql."""

    def mart(self, name: str, suite: str, model: str | None = None) -> list[Row]:
        """Returns one suite's or one model's rows of a mart or table, sorted by its columns."""


def grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


class Suite:
    def __init__(self, id: str, board: list[Row], warehouse: Warehouse, workspace: Workspace) -> None:
        self.id, self.board, self.warehouse, self.workspace = id, board, warehouse, workspace
        self.ranked = [row for row in board if row["place"] is not None]
        """The runs of the present tasks, the best first. Only they are charted."""
        self.models = [row["model"] for row in self.ranked]
        self.facts = self.ranked[0] if self.ranked else None
        self.synthetic = (workspace.demo / f"configs/suites/{id}.yaml").exists() and not any(
            workspace.root.glob(f"configs/suites/{id}.y*ml")
        )

    def mart(self, name: str, model: str | None = None) -> list[Row]:
        return self.warehouse.mart(name, self.id, model)

    def query(self, name: str, **parameters: Any) -> list[Row]:
        return self.warehouse.query(name, suite=self.id, **parameters)

    @cached_property
    def classes(self) -> list[Row]:
        return self.query("detected_species" if self.detects else "classes")

    @cached_property
    def flagged(self) -> list[Row]:
        return self.query("flagged")

    @cached_property
    def broken(self) -> list[Row]:
        """The tasks that lie behind a regression."""
        return self.query("regressed_tasks")

    @property
    def blocked(self) -> set[str]:
        """The species that block any model."""
        return {row["species"] for row in self.flagged if row["status"] == "regressed"}

    @cached_property
    def names(self) -> dict[str, str]:
        """The common name of each class and wrong answer, where the set or a model has one."""
        own = {row["predicted"]: parse_label(row["own_label"]).common for row in self.query("own_labels")}
        given = {row["species"]: row["name"] for row in self.classes if row["name"] != row["species"]}
        return {**{species: common for species, common in own.items() if species and common}, **given}

    def name(self, species: str) -> str:
        return self.names.get(species, species)

    def label(self, species: str) -> Label:
        return Label(species, species, self.names.get(species, ""))

    @cached_property
    def checked(self) -> list[Row]:
        return checked_labels(self.workspace, self.id)

    @cached_property
    def has_manifest(self) -> bool:
        with suppress(WildlifeError):
            return has_manifest(self.workspace.suite(self.id))
        return False

    @property
    def has_chat_model(self) -> bool:
        return any(row["adapter"] not in ("onnx", "tflite", "results", "python") for row in self.ranked)

    @property
    def detects(self) -> bool:
        return bool(self.facts and self.facts["overall_precision"] is not None)

    @property
    def case(self) -> str:
        """What the pages count. Detection counts segments, unless it is of photos, which have no hours."""
        return "task" if not (self.facts and self.detects) else "photo" if self.facts["hours"] is None else "segment"

    @property
    def of_species(self) -> bool:
        return self.detects or bool(self.facts and self.facts["task"] in ("naming", "choice"))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(row["notes"] for row in self.board if row["notes"]))
