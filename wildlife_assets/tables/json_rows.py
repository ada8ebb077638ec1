"""This module turns JSON and JSON Lines into rows of text, for the table reader."""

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
    items = values if len(values) > 1 else _items(values[0], path, pair)
    if all(isinstance(item, list) for item in items):
        return [[cell_text(cell) for cell in item] for item in items]
    if not all(isinstance(item, dict) for item in items):
        raise WildlifeError(f"{path} is no table. Write a list of objects, one for each row.")
    rows = [{key.strip(): value for key, value in item.items()} for item in items]
    header = list(dict.fromkeys(key for row in rows for key in row))
    return [header, *([cell_text(row.get(key)) for key in header] for row in rows)]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise _Repeated(next(key for key, following in zip(keys, keys[1:]) if key == following))
    return found


def _items(value: Any, path: Path, pair: Sequence[str]) -> list[Any]:
    """Returns the rows of a list, of an object around one, or of the layouts that pandas and R write."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    members = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    tables = [key for key, rows in value.items() if rows and isinstance(rows, list) and isinstance(rows[0], dict)]
    if len(tables) > 1:
        raise WildlifeError(f"{path} holds more than one list of rows ({some(tables)}). Keep one in the file.")
    if tables:
        return list(value[tables[0]])
    if members and all(isinstance(member, dict) for member in members):
        if all(key.isdecimal() for key in value):
            return members
        if all(key.isdecimal() for key in members[0]):
            return [{name: column.get(key) for name, column in value.items()} for key in members[0]]
        return [{**dict.fromkeys(pair[:1], key), **member} for key, member in value.items()]
    if members and all(isinstance(member, list) and len(member) == len(members[0]) for member in members):
        return [dict(zip(value, row)) for row in zip(*members)]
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
