"""Keeps a run's journals of taxonomy look-ups and extractor calls, in Wildlife CSI's format."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Callable, Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, jsonl_text, write_atomic
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.labels import Taxon
from wildlife_assets.csi.extractor import PROVIDER_ERROR, Extractor, fault_of
from wildlife_assets.runs.journal import Journal
from wildlife_assets.runs.run import Run

LookUp = Callable[[str], Optional[Taxon]]


class CacheMiss(WildlifeError):
    """Scoring offline needs a look-up or an extraction that the run does not hold."""


class _Cache:
    """A file of rows that are bound to one suite and one predictions file. They are bound anew when the run grows."""

    def __init__(self, path: Path, run: Run, binding: Row) -> None:
        self._journal, self._binding = Journal(path), binding
        self.rows = self._journal.rows()
        earlier = set(run.manifest().get("earlier_predictions_sha256", []))
        outdated = [
            row for row in self.rows if row.get("predictions_sha256") in earlier - {binding["predictions_sha256"]}
        ]
        for row in outdated:
            row["predictions_sha256"] = binding["predictions_sha256"]
        for key, what in (("tasks_hash", "other tasks"), ("predictions_sha256", "other predictions")):
            if any(row.get(key) != binding[key] for row in self.rows):
                raise self._foreign(f"was made for {what} (its {key} differs)")
        if any("task_id" not in row for row in self.rows):
            raise self._foreign("has a row with no task_id")
        if outdated:
            write_atomic(path, jsonl_text(self.rows))

    def _foreign(self, why: str) -> WildlifeError:
        return WildlifeError(
            f"{self._journal.path} {why}. Use the files that belong together, or move it away and score online."
        )

    def _miss(self, what: str) -> CacheMiss:
        return CacheMiss(
            f"{self._journal.path} has no {what}, and offline nothing is asked. Score the run once online."
        )

    def _append(self, row: Row, *, sync: bool = True) -> int:
        size = self._journal.append({**row, **self._binding}, sync=sync)
        self.rows.append(row)
        return size

    def sync(self) -> None:
        self._journal.sync()


class ResolutionCache(_Cache):
    """The cache of the taxon that each answer was resolved to."""

    def __init__(self, path: Path, run: Run, binding: Row) -> None:
        super().__init__(path, run, binding)
        self._by_key = {row["task_id"]: row for row in self.rows}
        if len(self._by_key) < len(self.rows):
            raise self._foreign("repeats a task")

    def by_name(self) -> dict[str, Taxon | None]:
        return {row["answer"]: self._taxon(row) for row in self.rows}

    def resolve(self, key: str, name: str, look_up: LookUp | None) -> Taxon | None:
        if key not in self._by_key:
            if look_up is None:
                raise self._miss(f"resolution of {name!r} for {key}")
            taxon = look_up(name)
            self._by_key[key] = {"task_id": key, "answer": name, "resolution": taxon and asdict(taxon)}
            self._append(self._by_key[key])
        if self._by_key[key].get("answer") != name:
            raise self._foreign(f"resolves another answer for {key}")
        return self._taxon(self._by_key[key])

    def _taxon(self, row: Row) -> Taxon | None:
        try:
            return None if row["resolution"] is None else Taxon(**row["resolution"])
        except (KeyError, TypeError):
            raise self._foreign(f"has an unreadable resolution for {row['task_id']}") from None


class ExtractionCache(_Cache):
    """The cache of the extractor's paid decision on each reply."""

    def __init__(self, path: Path, run: Run, binding: Row, extractor: Extractor) -> None:
        super().__init__(path, run, binding)
        self._extractor = extractor
        self._by_task: dict[str, Row] = {}
        for row in self.rows:
            if "status" not in (row.get("extraction") or {}):
                raise self._foreign(f"has an unreadable extraction for {row['task_id']}")
            if row.get("extractor_identity") != extractor.identity:
                if row["extraction"]["status"] == PROVIDER_ERROR:
                    continue  # the failures of a misconfigured extractor must not stand in the way of mending it
                raise self._foreign("was made by another extractor (see extractor.yaml for its model and settings)")
            if not self.lacks(row["task_id"]):
                raise self._foreign("repeats a task")
            self._by_task[row["task_id"]] = row

    def lacks(self, task_id: str) -> bool:
        return task_id not in self._by_task or self._by_task[task_id]["extraction"]["status"] == PROVIDER_ERROR

    def add(self, task_id: str, reply: str, extraction: Row) -> int:
        """Appends an extraction and returns the size of its row. The caller syncs."""
        row = {"task_id": task_id, "raw_answer_sha256": sha256(reply), "extractor_identity": self._extractor.identity}
        self._by_task[task_id] = {**row, "extraction": extraction}
        return self._append(self._by_task[task_id], sync=False)

    def get(self, task_id: str, reply: str) -> Row:
        if task_id not in self._by_task:
            raise self._miss(f"extraction for {task_id}")
        row = self._by_task[task_id]
        if row.get("raw_answer_sha256") != sha256(reply):
            raise self._foreign(f"extracts from another reply for {task_id}")
        extraction: Row = row["extraction"]
        if extraction["status"] == "ok" and (fault := fault_of(extraction.get("decision"), reply)):
            raise self._foreign(f"holds a decision for {task_id} that fails its checks ({fault})")
        return extraction
