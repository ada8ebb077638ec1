"""Turns the sheets of an .xlsx workbook into rows of text, for the table reader."""

from __future__ import annotations

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.tables.json_rows import Grid, cell_text


def from_workbook(data: bytes, path: Path) -> dict[str, Grid]:
    """Returns each visible sheet. A formula gives its stored result; one that has none gives its own text."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            if sum(entry.file_size for entry in archive.infolist()) > 4 * TABLE_BYTES:
                raise WildlifeError(f"{path} unpacks to over {4 * TABLE_BYTES // 10**6} MB. Save its table as CSV.")
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            results, formulas = (
                _sheets(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=stored))
                for stored in (True, False)
            )
    except WildlifeError:
        raise
    except Exception:  # openpyxl lets the errors of zipfile and of its XML parsers through
        raise WildlifeError(f"{path} is not a readable .xlsx workbook. Save it as .xlsx or as CSV.") from None
    return {
        name: [[cell_text(_shown(*cell)) for cell in zip(*row)] for row in zip(rows, formulas[name])]
        for name, rows in results.items()
    }


def _sheets(workbook: Any) -> dict[str, list[list[Any]]]:
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        sheet.reset_dimensions()  # some programs state a size that leaves rows out
    return {sheet.title: [list(row) for row in sheet.iter_rows()] for sheet in visible}


def _shown(result: Any, formula: Any) -> Any:
    # A formula whose result is the empty text is stored with the type of text.
    return formula.value if result.value is None and result.data_type == "n" else result.value
