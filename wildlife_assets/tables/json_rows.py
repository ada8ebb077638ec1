"""Turns JSON and JSON Lines into rows of text, for the table reader."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.nesting import TooDeep, refuse_deep

Grid = list[list[str]]


class _Repeated(ValueError):
    pass


def from_json(text: str, path: Path, pair: Sequence[str]) -> Grid:
    """Reads JSON as a header and rows. `pair` names the columns that a flat `{key: value}` object stands for."""
    values = _values(text, path)
    items = values if len(values) > 1 else _items(values[0], path, pair)
    if all(isinstance(item, list) for item in items):
        return [[cell_text(cell) for cell in item] for item in items]
    if not all(isinstance(item, dict) for item in items):
        raise WildlifeError(f"{path} is no table. Write a list of objects, one for each row.")
    return _from_objects(items)


def _from_objects(items: list[dict[str, Any]]) -> Grid:
    rows = [{key.strip(): value for key, value in item.items()} for item in items]
    header = list(dict.fromkeys(key for row in rows for key in row))
    return [header, *([cell_text(row.get(key)) for key in header] for row in rows)]


def _values(text: str, path: Path) -> list[Any]:
    """Parses one JSON value, or several that follow each other as in JSON Lines."""
    decoder, values, position = json.JSONDecoder(object_pairs_hook=_object), [], 0
    try:
        while position < len(text):
            if text[position].isspace():
                position += 1
            else:
                value, position = decoder.raw_decode(text, position)
                values.append(value)
        refuse_deep(values)
    except (TooDeep, RecursionError):
        raise WildlifeError(f"{path} {TooDeep()}") from None
    except _Repeated as error:
        raise WildlifeError(f"{path} gives the key {error} twice in one object. Delete one of them.") from None
    except ValueError as error:
        raise WildlifeError(f"{path} is not valid JSON or JSON Lines ({error}). Mend it there.") from None
    return values


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise _Repeated(next(key for key, following in zip(keys, keys[1:]) if key == following))
    return found


def _items(value: Any, path: Path, pair: Sequence[str]) -> list[Any]:
    """Returns the rows of a list, of an object around one, or of the layouts that pandas and R write."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    inner = _list_of_rows(value, path)
    if inner:
        return inner
    kinds = set(map(type, value.values()))
    if kinds == {dict}:
        return _keyed_rows(value, pair)
    if kinds == {list} and len(set(map(len, value.values()))) == 1:
        return _rows_of_columns(value)
    return _flat_rows(value, path, pair)


def _list_of_rows(value: dict[str, Any], path: Path) -> list[Any]:
    tables = [key for key, rows in value.items() if rows and isinstance(rows, list) and isinstance(rows[0], dict)]
    if len(tables) > 1:
        raise WildlifeError(f"{path} holds more than one list of rows ({some(tables)}). Keep one in the file.")
    return list(value[tables[0]]) if tables else []


def _keyed_rows(value: dict[str, dict[str, Any]], pair: Sequence[str]) -> list[Any]:
    """Reads rows by their number, columns that hold cells by number, or rows by their path."""
    first = next(iter(value.values()))
    if all(map(str.isdecimal, value)):
        return list(value.values())
    if all(map(str.isdecimal, first)):
        return [{name: column.get(key) for name, column in value.items()} for key in first]
    return [{**dict.fromkeys(pair[:1], key), **member} for key, member in value.items()]


def _rows_of_columns(value: dict[str, list[Any]]) -> list[Any]:
    return [dict(zip(value, row)) for row in zip(*value.values())]


def _flat_rows(value: dict[str, Any], path: Path, pair: Sequence[str]) -> list[Any]:
    is_one_row = path.suffix.lower() in (".jsonl", ".ndjson") or {key.casefold() for key in value} & set(pair)
    return [dict(zip(pair, entry)) for entry in value.items()] if pair and not is_one_row else [value]


def cell_text(cell: Any) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        return cell_text(cell[0])
    if isinstance(cell, (list, dict)):
        return json.dumps(cell, ensure_ascii=False) if cell else ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)
