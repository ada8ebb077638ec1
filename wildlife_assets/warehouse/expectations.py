"""Checks the shape of the task table with Great Expectations."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import Any

from wildlife_assets.core.errors import some
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.text import as_unicode

_EXPECTATIONS: list[tuple[str, Row]] = [
    ("ExpectTableRowCountToBeBetween", {"min_value": 1}),
    ("ExpectColumnValuesToBeUnique", {"column": "task_id"}),
    *(("ExpectColumnValuesToNotBeNull", {"column": column}) for column in ("task_id", "truth", "prompt")),
    *(
        ("ExpectColumnValuesToMatchRegex", {"column": column, "regex": r"\S"})
        for column in ("task_id", "truth", "prompt")
    ),
    # A missing file has no hash; the media check reports it with its row.
    ("ExpectColumnValuesToMatchRegex", {"column": "media_sha256", "regex": r"^(?:[0-9a-f]{64}| )*$"}),
    ("ExpectColumnValuesToBeBetween", {"column": "distinct_media", "min_value": 1}),
    ("ExpectColumnPairValuesToBeEqual", {"column_A": "distinct_media", "column_B": "media_needed"}),
    ("ExpectColumnPairValuesToBeEqual", {"column_A": "distinct_options", "column_B": "options"}),
    ("ExpectColumnValuesToBeInSet", {"column": "truth_is_offered", "value_set": [True]}),
]


def shape_problems(tasks: list[Row], passed: Path) -> list[str]:
    """Lists what is malformed. `passed` remembers good tables, since the library takes seconds to import."""
    table = [_measured(task) for task in tasks]
    marker = passed / sha256_json([table, _EXPECTATIONS])
    if marker.exists():
        return []
    problems = _validate(table) if table else ["there are no tasks"]
    if not problems:
        write_atomic(marker, b"")
    return problems


def _measured(task: Row) -> Row:
    return {
        **{name: task[name] for name in ("task_id", "truth", "prompt")},
        "media_sha256": " ".join(task["media_sha256"]),
        "distinct_media": len(set(task["media"])),
        "media_needed": _media_needed(task),
        "options": len(task["options"]),
        "distinct_options": len(set(task["options"])),
        "truth_is_offered": not task["options"] or task["truth"] in task["options"],
    }


def _media_needed(task: Row) -> int:
    """A pair has two files, a camera's sequence has one for each frame, and any other task has one."""
    if task["task"] == "pairs":
        return 2
    return len(task["media"]) if task.get("modality") == "image" else 1


def _validate(table: list[Row]) -> list[str]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    import great_expectations
    import pandas
    from great_expectations.data_context.types.base import ProgressBarsConfig

    gx: Any = great_expectations
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    whole = (
        context.data_sources.add_pandas("suite")
        .add_dataframe_asset("tasks")
        .add_batch_definition_whole_dataframe("all")
    )
    suite = gx.ExpectationSuite(
        "task_manifest", [getattr(gx.expectations, name)(**given) for name, given in _EXPECTATIONS]
    )
    storable = [
        {key: as_unicode(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in table
    ]
    outcome = whole.get_batch({"dataframe": pandas.DataFrame(storable)}).validate(suite, result_format="COMPLETE")
    return [_describe(result, table) for result in outcome.results if not result.success]


def _describe(result: Any, table: list[Row]) -> str:
    given = result.expectation_config.kwargs
    tasks = [str(table[index]["task_id"]) for index in result.result.get("unexpected_index_list") or []]
    return f"{result.expectation_config.type} fails on {given.get('column') or given.get('column_A')}: {some(tasks)}"
