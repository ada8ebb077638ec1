"""Saves an answer sheet as a JSON file, and loads those of every format.

Format 2 has a line for each task, with its file's hash, its truth and its answer. Format 1 has only answers by task.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, read_json, read_text, write_atomic
from wildlife_assets.core.limits import BASELINE_BYTES
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.core.pointers import awaits_dvc
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.runs.baseline import ONE_ANSWER, WITH_FRESH, AnswerSheet
from wildlife_assets.runs.failures import errors_in_words

FORMAT_VERSION = 2
_HEAD = ("model", "run_id", "tasks_hash", "task", "grading", "scope", "identity", "facts", "settings", "rules")
_NUMBER, _RANGES, _CURVE = r"-?[\d.]+(e[-+]\d+)?", r"(\d{1,6}(-\d{1,6})?( |$))*", r"[\d.]+ [\d.]+( [\d.]+:\d+:\d+)+"
_GAPS = {"failed_calls": "failed call", "extractor_errors": "failed extractor call"}
_BY_TASK = {"class": "classes", "score": "evidence"}
"""The keys of a task's line that a sheet holds apart."""


def sheet_text(sheet: AnswerSheet) -> str:
    """Writes a sheet so that a diff shows a line for each task that changed."""
    tables = {} if sheet.by_segment else {key: getattr(sheet, name) for key, name in _BY_TASK.items()}
    head = {"format_version": FORMAT_VERSION, **{name: getattr(sheet, name) for name in _HEAD}}
    if sheet.behind_best:
        head["behind_best"] = dict(sheet.behind_best)
    if not tables:
        head.update(classes=dict(sheet.classes), evidence=dict(sheet.evidence))
    lines = (
        {"task": id, **sheet.tasks[id], "answer": answer, **{key: own[id] for key, own in tables.items() if id in own}}
        for id, answer in sorted(sheet.answers.items())
    )
    rows = ",\n".join(f"    {json.dumps(line)}" for line in lines)
    return json.dumps(head, indent=2).removesuffix("\n}") + f',\n  "answers": [\n{rows}\n  ]\n}}\n'


def save_baseline(
    sheet: AnswerSheet, path: Path, retry: WayOut, advice: str, before_change: Callable[[], None] = lambda: None
) -> bool:
    """Saves a sheet that is fit to be a baseline, and returns whether the file changed. `advice` words `retry`."""
    if sheet.gaps:
        gaps = gaps_in_words(sheet.gaps)
        said = [f"The run of {sheet.model} has {gaps}, so it cannot be a baseline.", errors_in_words(sheet.failures)]
        raise WildlifeError(" ".join(filter(None, [*said, advice])), retry)
    if sheet.has_one_answer:
        raise WildlifeError(f"{sheet.model} {ONE_ANSWER}")
    if sheet.moved:
        raise WildlifeError(
            f"Replies of {sheet.model} came from another endpoint. Ask that model anew {WITH_FRESH}.", WayOut("fresh")
        )
    if _is_in_the_way(path):
        raise WildlifeError(f"{path} is no baseline, and is not replaced. Save to another .json file.")
    text = sheet_text(sheet)
    if path.is_file() and path.read_bytes() == text.encode():
        return False
    before_change()
    return write_atomic(path.resolve(), text)


def gaps_in_words(gaps: Mapping[str, int]) -> str:
    return " and ".join(plural(count, _GAPS[column]) for column, count in gaps.items())


def saved_baseline(path: Path) -> AnswerSheet:
    if not path.exists():
        pull = awaits_dvc(path) if path.with_name(path.name + ".dvc").exists() else None
        raise WildlifeError(f"{path} {pull}" if pull else f"There is no baseline at {path}.")
    try:
        return _read(path)
    except WildlifeError as error:
        # The advice that follows is to save a baseline here, which such a file would stop.
        if _is_in_the_way(path):
            raise WildlifeError(f"{error} A new baseline does not replace it: move it, or give another path.") from None
        raise


def baseline_if_readable(path: Path) -> AnswerSheet | None:
    """Returns a saved baseline for a look ahead. The gate itself says what is wrong with one."""
    with suppress(WildlifeError):
        return saved_baseline(path)
    return None


def _read(path: Path) -> AnswerSheet:
    saved = read_json(path, partial(read_text, limit=BASELINE_BYTES))
    version = saved.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise WildlifeError(f"{path} was saved by a later release of wildlife-assets. Upgrade to read it.")
    with suppress(KeyError, TypeError, AttributeError):
        fields = {
            name: saved[name] for name in (*_HEAD, "answers", "classes", "evidence", "behind_best") if name in saved
        }
        if version == FORMAT_VERSION:
            fields.update(_from_lines(saved["answers"], by_task="evidence" not in saved))
        fields["by_segment"] = any(isinstance(answer, dict) for answer in fields["answers"].values())
        names = {name: str(saved.get(name)) for name in ("model", "run_id")}
        sheet = AnswerSheet(**{"grading": None, **fields, **names})
        if version in (1, FORMAT_VERSION) and _is_sound(sheet):
            return sheet
    raise WildlifeError(f"{path} is not a saved baseline.")


def _from_lines(lines: list[Row], *, by_task: bool) -> Row:
    rows = {line["task"]: {key: value for key, value in line.items() if key != "task"} for line in lines}
    if len(rows) < len(lines):
        raise KeyError("a merge has left a task twice")
    tables = {name: {id: row.pop(key) for id, row in rows.items() if key in row} for key, name in _BY_TASK.items()}
    return {
        "answers": {id: row.pop("answer") for id, row in rows.items()},
        "tasks": rows,
        **(tables if by_task else {}),
    }


def _is_sound(sheet: AnswerSheet) -> bool:
    return (
        _has_answers(sheet)
        and _has_texts(sheet.classes)
        and isinstance(sheet.tasks_hash, str)
        and all(isinstance(each, dict) for each in (sheet.settings, sheet.facts, sheet.rules))
        and all(isinstance(row[key], str) for row in sheet.tasks.values() for key in ("sha256", "truth"))
        and all(0 <= row["f1"] <= row["best_f1"] for row in sheet.behind_best.values())
    )


def _has_answers(sheet: AnswerSheet) -> bool:
    if sheet.by_segment:
        return all(_has_texts(each, _RANGES) for each in sheet.answers.values()) and _has_texts(sheet.evidence, _CURVE)
    return _has_texts(sheet.answers) and _has_texts(sheet.evidence, _NUMBER)


def _has_texts(values: object, pattern: str | None = None) -> bool:
    """Tells whether these are texts by name. Without a pattern to fit, one may be null."""
    fits = re.compile(pattern or "(?s).*").fullmatch
    return isinstance(values, dict) and all(
        fits(text) if isinstance(text, str) else text is None and not pattern for text in values.values()
    )


def _is_in_the_way(path: Path) -> bool:
    with suppress(OSError):
        return path.exists() and path.stat().st_size > 0 and not _may_be_replaced(path)
    return True


def _may_be_replaced(path: Path) -> bool:
    """Tells whether a file is a baseline, or a .json file that a merge or a cut has damaged."""
    with suppress(ValueError):
        stored = parse_json(path.read_bytes())
        return not stored or (isinstance(stored, dict) and {"answers", "tasks_hash"} <= stored.keys())
    return path.suffix == ".json" and bool(
        re.search(rb'"answers"|"tasks_hash"|^version https|<<<<<<<', path.read_bytes())
    )
