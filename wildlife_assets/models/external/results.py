"""Answers tasks from another tool's result file, or from a folder of them."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildlife_assets.config.model import ResultsConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import code_sha256, sha256_json
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.pinned import PinnedFiles, files_below
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Media, TaskSet
from wildlife_assets.formats.entry import InputFile, recognise
from wildlife_assets.formats.known import RESULT_FORMATS
from wildlife_assets.formats.results import Floats, ResultFile, Rows
from wildlife_assets.models.external import result_checks as checks
from wildlife_assets.models.external.result_matching import Entry, by_recording
from wildlife_assets.models.external.rows import RowModel
from wildlife_assets.models.scoring import Timing, file_facts, sigmoid
from wildlife_assets.tables.reader import SUFFIXES

_COMPANIONS = re.compile(
    r"(?i)(params|_spec_features|_cnn_features|_predicted_bboxes)\.csv$|(\.list|_duration)\.txt$"
    r"|^(readme|licen[cs]e|species_list|arguments\.txt)"
)
"""What tools write beside their results."""
_MOST_NAMED = 10


class NotResults(WildlifeError):
    """A file is in no format of results."""


class _Read(NamedTuple):
    files: dict[Path, ResultFile]
    accounts: list[InputRead]
    left_out: list[Path]


def result_files(path: Path) -> list[Path]:
    files = files_below(path)
    if path.is_dir():
        files = [each for each in files if each.name.lower().removesuffix(".gz").endswith(SUFFIXES)]
        files = [each for each in files if not _COMPANIONS.search(each.name)]
    if not files:
        raise WildlifeError(f"{path} holds no result files. Give a folder of tables, or a model's own file.")
    return files


def read_results(path: Path) -> tuple[ResultFile, InputRead]:
    """Reads one file in whichever format it has, and says how."""
    file = InputFile(path)
    if path.suffix.lower() == ".txt" and file.text is not None and not file.text.strip():
        # BirdNET and Nighthawk write this for a silent recording.
        return ResultFile({"": Rows.of([])}), InputRead(path.name, "Empty labels for Audacity", 0, "row")
    try:
        found = recognise(file, RESULT_FORMATS)
    except WildlifeError as error:
        raise NotResults(str(error)) from None
    if found is None:
        raise NotResults(
            f"{path} is no table of results in a known format. {file.columns_found()} A plain table has the columns "
            "path, label and score, with start and end in seconds if it has times; or a column for each species."
        )
    result = found.read()
    count = sum(len(rows.spans) for rows in result.rows.values())
    account = found.account(len(result.rows), "photo") if result.counts_photos else found.account(count, "row")
    return result, replace(account, transform=result.transform)


class ResultFiles(RowModel):
    """Result files stand for the model that wrote them. They are read only when a run needs them."""

    _to_shares = (
        "For logits, set `activation` in a model YAML to the model's own: sigmoid for BirdNET, softmax for Perch 2. "
        "Write a percentage with its sign."
    )

    def __init__(self, config: ResultsConfig, tasks: TaskSet, workspace: Workspace) -> None:
        self._config, self._path = config, workspace.path(config.path)
        self._files, self.source = PinnedFiles(result_files(self._path)), str(self._path)
        names = [path.relative_to(self._path.parent).parts[1:] or path.name for path in self._files.paths]
        settings = {
            **config.model_dump(include={"adapter", "absent_is_silent", "activation"}),
            "reader_sha256": code_sha256(),  # another release may read the same files otherwise
            "files_sha256": sha256_json([names, self._files.hashes]),
            "media_names_sha256": sha256_json([media.name for media in tasks.media]),
        }
        super().__init__(config, tasks, settings)
        self._species_of = cache(lambda label: self._index.match_all([label])[0])

    def facts(self) -> Row:
        return {**file_facts(self._path.name, self._files), "kind": plural(len(self._files.paths), "result file")}

    @contextmanager
    def session(self) -> Iterator[None]:
        self._entries  # noqa: B018  any fault of the files shows before the first task
        yield

    def rows(self, media: Media) -> tuple[Rows, Timing]:
        entry = self._entries.get(media.source)
        rows = entry.rows if entry else Rows.of([])
        if self._activation != "none":
            rows = rows._replace(scores=sigmoid(rows.scores) if self._activation == "sigmoid" else _softmax(rows))
        return rows, Timing()

    def boxes(self, media: Media) -> Sequence[Row]:
        entry = self._entries.get(media.source)
        return entry.file.boxes.get(entry.given, ()) if entry else ()

    def ranking(self) -> Row:
        """Adds what only reading the files can tell. The run keeps it, so that a rerun need not read them."""
        files = self._read.files.values()
        return {
            **super().ranking(),
            "lowest_score": round(float(self._sensitivity.applied(self._lowest_score())), 4),
            "caveats": list(self._caveats()),
            "taxa": {line: taxon for file in files for line, taxon in file.taxa.items()},
            "facts": {"inputs": self._accounts(), "stated": self._stated()},
        }

    @cached_property
    def _read(self) -> _Read:
        read, problems = _Read({}, [], []), []
        for path in self._files.paths:
            try:
                read.files[path], account = read_results(path)
                read.accounts.append(account)
            except NotResults as error:
                problems.append(str(error))
                read.left_out.append(path)
        self._files.verify()
        # A damaged table must not pass for a recording with no detections.
        if problems and (self._config.absent_is_silent or not read.files):
            raise WildlifeError(listing(f"{self._path} cannot be read as results:", problems))
        for problem in problems[:_MOST_NAMED]:
            log.warning("%s It is left out.", problem)
        return read

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        """Each recording's rows by its source, once all that could make them mislead is ruled out."""
        files, species = self._read.files, self._tasks.labels.values()
        found = by_recording(files, {media.source: media.name for media in self._tasks.media})
        self._refuse_failures(found)
        self._refuse_gaps(found)
        self._stated()
        for path, file in files.items():
            checks.refuse_other_answers(path, file, self._species_of)
            may_be_logits = self._config.activation in ("sigmoid", "softmax")
            checks.refuse_other_numbers(path, file, self._species_of, may_be_logits=may_be_logits)
        checks.refuse_missing_columns(files, self._species_of)
        reported = {label for entry in found.values() for label in entry.rows.reported()}
        checks.refuse_other_language(self.source, reported, species, self._species_of)
        if all(file.has_boxes_alone for file in files.values()):
            checks.refuse_boxes_for_species(self.source, species)
        if not self._config.absent_is_silent:
            self._refuse_missing_windows(found)
        return found

    def _refuse_failures(self, found: dict[str, Entry]) -> None:
        signs = {source: entry.file.failed.get(entry.given) for source, entry in found.items()}
        failed = [f"{media.name} ({signs[media.source]})" for media in self._tasks.media if signs.get(media.source)]
        if failed:
            raise WildlifeError(
                f"{self._path} says that its tool failed on {some(failed, _MOST_NAMED)}. Analyse those again."
            )

    def _refuse_gaps(self, found: dict[str, Entry]) -> None:
        files = self._tasks.media
        if not found and not any(rows.scores.size for file in self._read.files.values() for rows in file.rows.values()):
            raise WildlifeError(f"{self._path} has no detections, and names none of the set's files. Export it again.")
        if not found:
            given = (name or path.name for path, file in self._read.files.items() for name in file.rows)
            raise WildlifeError(
                f"{self._path} names none of the set's files: it has {next(given, 'nothing')}, and the set has "
                f"{files[0].name}. Give the results of these very files, with a column of their paths or a table "
                "named after each."
            )
        absent = [media.name for media in files if media.source not in found]
        if absent and not self._config.absent_is_silent:
            raise WildlifeError(
                f"{self._path} has no results for {len(absent):,} of {len(files):,} files: "
                f"{some(absent, _MOST_NAMED)}. Many tools leave out a file with no detections. "
                f"If these were analysed, say so with {checks.SAY_SILENT}."
            )

    def _refuse_missing_windows(self, found: dict[str, Entry]) -> None:
        for task in self._tasks.tasks:
            entry = found[task.media[0].source]
            if task.segments and entry.file.is_wide:
                checks.refuse_missing_windows(entry.place, entry.rows, task.segments)

    @cached_property
    def _activation(self) -> str:
        if self._config.activation:
            return self._config.activation
        all_rows = (entry.rows for entry in self._entries.values())
        return "sigmoid" if checks.are_logits(self.source, all_rows, self._species_of) else "none"

    def _stated(self) -> dict[str, str]:
        """Returns the settings that the files say their tool ran with. Which model it ran is no setting."""
        found: dict[str, set[str]] = defaultdict(set)
        for file in self._read.files.values():
            for key in file.stated.keys() - {"model"}:
                found[key].update(map(_as_setting, file.stated[key]))
        stated = {key: some(sorted(found[key]), 3) for key in sorted(found)}
        if self._sensitivity.is_plain:
            return stated
        if stated.get("sensitivity", "1") != "1":
            raise WildlifeError(
                f"{self._path} was made at a sensitivity of {stated['sensitivity']}, which its scores hold already. "
                "Give it in a model YAML that has `sensitivity: 1`."
            )
        return {**stated, "sensitivity": str(self._sensitivity)}

    def _lowest_score(self) -> float:
        """Returns the cut-off that the files were made with: as stated, or a round number below their scores."""
        files = self._read.files.values()
        stated = [file.cut_off for file in files if file.cut_off is not None]
        if stated or self._activation == "softmax":
            return max(stated, default=0.0)
        lows = np.array([rows.scores.min() for file in files for rows in file.rows.values() if rows.scores.size])
        lowest = float(min(sigmoid(lows) if self._activation == "sigmoid" else lows, default=0))
        step = 0.05 if lowest >= 0.1 else 0.01
        return round(math.floor(lowest / step + 1e-9) * step, 2)

    def _caveats(self) -> Iterator[str]:
        absent = len(self._tasks.media) - len(self._entries)
        if absent:
            yield f"The results of {self.id} leave out {plural(absent, 'file')}, which count as silent."
        if self._read.left_out:
            names = some([path.name for path in self._read.left_out], 3)
            yield f"Among the results of {self.id}, these are in no known format and were not read: {names}."

    def _accounts(self) -> list[Row]:
        """Says how the files were read, in one row for those of one format with the same columns."""
        alike: dict[object, list[InputRead]] = defaultdict(list)
        for account in self._read.accounts:
            alike[account.format, account.transform, tuple(account.columns.items())].append(account)
        cause = "" if self._config.activation else ", since some are negative"
        activated = "" if self._activation == "none" else f"scores taken as logits, with a {self._activation}{cause}"
        moved = "" if self._sensitivity.is_plain else f"scores moved to a sensitivity of {self._sensitivity}"
        joined = [
            replace(
                group[0],
                source=self._path.name if len(group) > 1 else group[0].source,
                count=sum(account.count for account in group),
                files=len(group),
                transform="; ".join(filter(None, [group[0].transform, activated, moved])),
            )
            for group in alike.values()
        ]
        return list(map(asdict, joined))


def _softmax(rows: Rows) -> Floats:
    """Shares each window's score among the classes that it has a logit for."""
    windows = np.unique(np.nan_to_num(rows.spans), axis=0, return_inverse=True)[1].reshape(-1)
    logits, totals = rows.scores.astype(float), np.full(len(windows), -np.inf)
    np.logaddexp.at(totals, windows, np.logaddexp.reduce(logits, axis=1))
    return np.asarray(np.exp(logits - totals[windows, None]))


def _as_setting(text: str) -> str:
    """Spells a number one way, so that 1 and 1.0 are one setting."""
    return f"{float(text.replace(',', '.')):g}" if re.fullmatch(r"-?\d+([.,]\d+)?", text) else text
