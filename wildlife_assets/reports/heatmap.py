"""Draws the confusion heat map of the most frequent species, as SVG."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json
from wildlife_assets.runs.tables import current_run, stored_rows

OTHER = "Other predictions"
_FILE = "confusion_matrix.json"
_SPECIES = 15
_CELL, _MARGIN, _HEADING, _LETTER, _LONGEST_NAME = 34, 16, 72, 7.2, 34


@dataclass(frozen=True)
class Palette:
    paper: str
    ink: str
    quiet: str
    empty: str
    right: str
    wrong: str


THEMES = {
    "light": Palette("#ffffff", "#1c2530", "#566271", "#f1f3f6", "#4c9be0", "#f08c3a"),
    "dark": Palette("#14191f", "#f1f4f8", "#9ba8b7", "#1f262f", "#2b72b8", "#b3560f"),
}
PAGE = Palette(*(f"var(--{name})" for name in ("paper", "ink", "quiet", "well", "heat-right", "heat-wrong")))
"""Follows the theme of the page that holds the drawing."""


@dataclass(frozen=True)
class Heatmap:
    title: str
    names: list[str]
    counts: list[list[int]]
    """A row for each name; a column for each name, and one for every other answer."""
    classes: int

    @classmethod
    def of(
        cls, title: str, cells: Mapping[tuple[str, str], int], scientific: Mapping[str, str], shown: Mapping[str, str]
    ) -> Heatmap:
        """Makes a heat map.

        `cells` counts (truth, answer) by key. A key stands for itself where it has no scientific or shown name.
        """
        totals: Counter[str] = Counter()
        for (truth, _), count in cells.items():
            totals[truth] += count
        keys = sorted(totals, key=lambda key: (-totals[key], scientific.get(key, key), key))[:_SPECIES]
        named = [[cells.get((truth, answer), 0) for answer in keys] for truth in keys]
        counts = [[*row, totals[truth] - sum(row)] for truth, row in zip(keys, named)]
        return cls(title, [shown.get(key, key) for key in keys], counts, len(totals))

    @classmethod
    def from_rows(cls, title: str, cells: Iterable[Row], names: Mapping[str, str]) -> Heatmap:
        """Makes a heat map from a run's rows of confusion_matrices."""
        return cls.of(title, {(cell["actual"], cell["predicted"]): cell["count"] for cell in cells}, {}, names)

    @classmethod
    def from_file(cls, path: Path) -> Heatmap:
        """Makes a heat map from Wildlife CSI's confusion_matrix.json."""
        matrix = read_json(path)
        try:
            cells = _cells_of(matrix)
            names = {key: str(matrix["labels"][key]["name"] or key) for key in matrix["overall"]["counts"]}
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise WildlifeError(
                f"{path} is not a Wildlife CSI confusion matrix: {cause}. "
                "Write it again from the run's scores: `csi confusion SCORE_FOLDER`."
            ) from None
        return cls.of(str(matrix.get("model_id") or path.stem), cells, names, names)

    def files(self, stem: str) -> dict[str, str]:
        return {f"{stem}-{theme}.svg": self.svg(palette) for theme, palette in THEMES.items()}

    def svg(self, palette: Palette) -> str:
        rows = [f"{shorten(name, _LONGEST_NAME)} ({sum(row):,})" for name, row in zip(self.names, self.counts)]
        columns = [shorten(name, _LONGEST_NAME) for name in [*self.names, OTHER]]
        left = _MARGIN + round(max(map(len, rows)) * _LETTER) + 8
        top = _HEADING + round(max(map(len, columns)) * _LETTER * 0.8)
        width, height = max(left + _CELL * len(columns) + 84, 460), top + _CELL * len(rows) + _MARGIN
        part = f"The {len(rows)} most frequent of {self.classes:,}. " if self.classes > len(rows) else ""
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
            f'role="img" font-family="system-ui, sans-serif" font-size="12" fill="{palette.ink}">',
            f"<title>{_text(f'Confusions of {self.title}')}</title>",
            f'<rect width="{width}" height="{height}" fill="{palette.paper}"/>',
            f'<text x="{_MARGIN}" y="24" font-size="15" font-weight="600">{_text(shorten(self.title, 50))}</text>',
            f'<text x="{_MARGIN}" y="42" fill="{palette.quiet}">{part}Rows: truth (tasks). Columns: answer.</text>',
            f'<text x="{_MARGIN}" y="58" fill="{palette.quiet}">Shade: share of the row. Blue is right.</text>',
        ]
        for column, name in enumerate(columns):
            place = f"translate({left + _CELL * column + _CELL // 2} {top - 6}) rotate(-52)"
            parts.append(f'<text transform="{place}">{_text(name)}</text>')
        for row, name in enumerate(rows):
            y = top + _CELL * row
            parts.append(f'<text x="{left - 8}" y="{y + 20}" text-anchor="end">{_text(name)}</text>')
            parts += [self._cell(row, column, left + _CELL * column, y, palette) for column in range(len(columns))]
        return "\n".join([*parts, "</svg>\n"])

    def _cell(self, row: int, column: int, x: int, y: int, palette: Palette) -> str:
        box = f'<rect x="{x}" y="{y}" width="{_CELL - 2}" height="{_CELL - 2}" rx="3"'
        count, total = self.counts[row][column], sum(self.counts[row])
        if not count:
            return f'{box} fill="{palette.empty}"/>'
        tip = f"{self.names[row]} → {[*self.names, OTHER][column]}: {count:,} of {total:,}"
        colour = palette.right if row == column else palette.wrong
        return (
            f'<g><title>{_text(tip)}</title>{box} fill="{colour}" fill-opacity="{0.2 + 0.8 * count / total:.2f}"/>'
            f'<text x="{x + _CELL // 2 - 1}" y="{y + 20}" text-anchor="middle">{count}</text></g>'
        )


def load(source: str, workspace: Workspace) -> Heatmap:
    """Finds a run's confusions.

    `source` is a confusion_matrix.json, a score or run folder that holds one, or `<suite>/<model>`.
    """
    given = Path(source).expanduser()
    for path in (given, given / _FILE, given / "score" / _FILE):
        if path.is_file():
            return Heatmap.from_file(path)
    run = current_run(workspace.runs / source)
    if not run or not (cells := stored_rows(workspace.runs / source / run, "confusion_matrices")):
        raise WildlifeError(
            f"{source} is neither a {_FILE} nor a SUITE/MODEL with a scored run in {workspace.runs}. "
            "Check the path, or make the run with `wildlife run SUITE/MODEL`."
        )
    metrics = stored_rows(workspace.runs / source / run, "species_metrics")
    return Heatmap.from_rows(source, cells, {row["species"]: row["common_name"] or row["species"] for row in metrics})


def shorten(text: str, length: int) -> str:
    """Cuts out the middle of a long name. The end stays, since that is where versions of one name differ."""
    end = length // 3
    return text if len(text) <= length else f"{text[: length - end - 1]}…{text[-end:]}"


def _text(text: str) -> str:
    """Escapes text for XML, which has no way to write a control character."""
    return escape(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text))


def _cells_of(matrix: Row) -> dict[tuple[str, str], int]:
    if matrix["format_version"] != 1 or matrix["orientation"] != "rows=actual, columns=predicted":
        raise ValueError("its format_version or orientation is unknown")
    rows = matrix["overall"]["counts"]
    cells = {(truth, answer): count for truth, row in rows.items() for answer, count in row.items() if count}
    if not cells or not all(type(count) is int and count > 0 for count in cells.values()):
        raise ValueError("it holds no counts, or some that are not whole and positive")
    return cells
