"""This module answers tasks from another tool's result file, or from a folder of them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildlife_assets.config.model import ResultsConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import code_sha256, sha256_json
from wildlife_assets.core.pinned import PinnedFiles, files_below
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Media, TaskSet
from wildlife_assets.models.external.result_paths import Match, Recordings, is_elsewhere
from wildlife_assets.models.external.result_tables import NotResults, ResultFile, read_results
from wildlife_assets.models.external.rows import Found, RowModel
from wildlife_assets.models.scoring import Timing, file_facts, sigmoid
from wildlife_assets.tables.reader import SUFFIXES
from wildlife_assets.taxonomy.keys import keys_of

_COMPANIONS = re.compile(r"(?i)params\.csv$|\.list\.txt$|^(readme|licen[cs]e|species_list)")
_MOST_NAMED = 10


class _Entry(NamedTuple):
    """An entry is the rows that one file has for one path."""

    place: str
    rows: list[Found]
    has_failed: bool
    matches: list[Match]


def result_files(path: Path) -> list[Path]:
    files = files_below(path)
    if path.is_dir():
        files = [each for each in files if each.name.lower().removesuffix(".gz").endswith(SUFFIXES)]
        files = [each for each in files if not _COMPANIONS.search(each.name)]
    if not files:
        raise WildlifeError(f"{path} holds no result files. Give a folder of tables, or a model's own file.")
    return files


class ResultFiles(RowModel):
    """Result files stand for the model that wrote them. They are read only when a run needs them."""

    _to_shares = "For logits, set `activation: sigmoid` in a model YAML. Write a percentage with its sign."

    def __init__(self, config: ResultsConfig, tasks: TaskSet, workspace: Workspace) -> None:
        self._config, self._path = config, workspace.path(config.path)
        self._files, self.source = PinnedFiles(result_files(self._path)), str(self._path)
        names = [path.relative_to(self._path.parent).parts[1:] or path.name for path in self._files.paths]
        settings = config.model_dump(include={"adapter", "absent_is_silent", "activation"})
        settings["reader_sha256"] = code_sha256()  # another release may read the same files otherwise
        super().__init__(config.id, tasks, {**settings, "files_sha256": sha256_json([names, self._files.hashes])})

    def facts(self) -> Row:
        return {**file_facts(self._path.name, self._files), "kind": plural(len(self._files.paths), "result file")}

    @contextmanager
    def session(self) -> Iterator[None]:
        self._refuse_gaps()
        yield

    def rows(self, media: Media) -> tuple[Sequence[Found], Timing]:
        entry = self._by_recording.get(media.source)
        return entry.rows if entry else [], Timing()

    def ranking(self) -> Row:
        absent = len(self._tasks.media) - len(self._by_recording)
        silent = f"The results of {self.id} leave out {plural(absent, 'file')}, which count as silent."
        return {**super().ranking(), "lowest_score": self._lowest_score(), "caveats": [silent] if absent else []}

    @cached_property
    def _read(self) -> dict[Path, ResultFile]:
        read, skipped = {}, []
        for path in self._files.paths:
            try:
                read[path] = read_results(path)
            except NotResults as error:
                skipped.append(str(error))
        self._files.verify()
        # A damaged table must not pass for a recording with no detections.
        if skipped and (self._config.absent_is_silent or not read):
            raise WildlifeError(listing(f"{self._path} cannot be read as results:", skipped))
        for problem in skipped[:_MOST_NAMED]:
            log.warning("%s It is left out.", problem)
        if more := skipped[_MOST_NAMED:]:
            log.warning("Also left out, as no results: %s.", plural(len(more), "more file"))
        lists = [rows for file in read.values() for rows in file.rows.values()]
        # Only the set's species can tell, since another column may be a longitude or a temperature.
        negative = list({row.label for rows in lists for row in rows if row.score < 0})
        are_logits = any(self._index.match_all(negative))
        if self._config.activation == "sigmoid" or (self._config.activation is None and are_logits):
            for rows in lists:
                scores = sigmoid(np.array([row.score for row in rows])).tolist()
                rows[:] = [Found(row.label, score, row.start_s, row.end_s) for row, score in zip(rows, scores)]
        return read

    @cached_property
    def _by_recording(self) -> dict[str, _Entry]:
        recordings = Recordings(self._tasks.media)
        entries = [
            _Entry(
                f"{given} in {path}" if given else str(path),
                rows,
                given in file.failed,
                recordings.matches(given) if given else recordings.paired_with(path),
            )
            for path, file in self._read.items()
            for given, rows in file.rows.items()
        ]
        roots = {entry.matches[0].roots for entry in entries if len(entry.matches) == 1}
        found: dict[str, _Entry] = {}
        problems = []
        # The best matches come first, and of two that say the same, the one with scientific names.
        for entry in sorted(
            (each for each in entries if each.matches),
            key=lambda each: (each.matches[0].strength, any(row.label.scientific for row in each.rows)),
            reverse=True,
        ):
            first = entry.matches[0]
            rivals = [found.get(match.media.source) for match in entry.matches]
            if all(is_elsewhere(match, roots) for match in entry.matches) or all(
                rival and rival.matches[0].strength[0] > first.strength[0] for rival in rivals
            ):
                continue
            if entry.matches[1:]:
                problems.append(f"{entry.place} may be {some([match.media.name for match in entry.matches], 3)}.")
            elif (rival := found.setdefault(first.media.source, entry)) is not entry and not _agree(rival, entry):
                problems.append(f"{first.media.name} has different results as {rival.place} and as {entry.place}.")
        if problems:
            heading = (
                f"It is ambiguous which results are of which recording ({plural(len(problems), 'case')}). Give the "
                "results of one model only, with as many of each path's folders as tell the recordings apart:"
            )
            raise WildlifeError(listing(heading, problems))
        return found

    def _refuse_gaps(self) -> None:
        found, files = self._by_recording, self._tasks.media
        if not found:
            example = next((given or path.name for path, file in self._read.items() for given in file.rows), "nothing")
            raise WildlifeError(
                f"{self._path} names none of the set's files: it has {example}, and the set has {files[0].name}. "
                "Give the results of these very files, with a column of their paths or a table named after each."
            )
        if failed := [media.name for media in files if media.source in found and found[media.source].has_failed]:
            raise WildlifeError(
                f"{self._path} says that its tool failed on {some(failed, _MOST_NAMED)}. Analyse those again."
            )
        absent = [media.name for media in files if media.source not in found]
        if absent and not self._config.absent_is_silent:
            raise WildlifeError(
                f"{self._path} has no results for {len(absent):,} of {len(files):,} files: "
                f"{some(absent, _MOST_NAMED)}. "
                "Many tools leave out a file with no detections. If these were analysed, say so with "
                "`absent_is_silent: true` in the model's YAML, or with --absent-is-silent in `orpheus-model-eval`."
            )

    def _lowest_score(self) -> float:
        """Returns the cut-off that the files were made with: as stated, or a round number below their scores."""
        stated = [file.cut_off for file in self._read.values() if file.cut_off is not None]
        lowest = min(
            (row.score for file in self._read.values() for rows in file.rows.values() for row in rows), default=0
        )
        step = 0.05 if lowest >= 0.1 else 0.01
        return max(stated) if stated else round(math.floor(lowest / step + 1e-9) * step, 2)


def _agree(one: _Entry, other: _Entry) -> bool:
    """Tells whether two entries are one result, as when a tool writes it in several forms."""

    def figures(entry: _Entry) -> list[tuple[float, float]]:
        return sorted((round(row.start_s or 0, 2), row.score) for row in entry.rows)

    known = {key for row in one.rows for key in keys_of(row.label)}
    return (
        len(one.rows) == len(other.rows)
        and np.allclose(figures(one), figures(other), rtol=0, atol=1e-4)
        and all(not known.isdisjoint(keys_of(row.label)) for row in other.rows)
    )
