"""Finds the JSON in a reply: in code fences, inside prose, or with the slips that models make."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wildlife_assets.taxonomy.keys import name_key

_LONGEST_OBJECT = 10_000
_KEY = r"""["']?(\w+)["']?\s*:"""
_LOOSE_FIELD = re.compile(rf"(?s){_KEY}\s*(.*?)\s*(?=,?\s*\}}|[,\n]\s*{_KEY})")


@dataclass(frozen=True)
class Field:
    key: str
    value: str
    depth: int = 0


class _Object(list[tuple[str, Any]]):
    """Keeps a repeated key, whose second value is a second answer."""


def split_reply(reply: str) -> tuple[list[Field], str]:
    """Returns the fields of every object in the reply, and the text around them."""
    text = re.sub(r"```\w*", "", reply)
    decoder = json.JSONDecoder(object_pairs_hook=_Object, strict=False)
    fields: list[Field] = []
    prose, end = "", 0
    for opening in re.finditer(rf"\{{\s*{_KEY}|\{{\s*\"", text):
        if opening.start() < end:
            continue
        piece = text[opening.start() : opening.start() + _LONGEST_OBJECT]
        try:
            found, length = decoder.raw_decode(piece)
            fields += _flat("", found, -1)
        except (ValueError, RecursionError):
            length = piece.find("}") + 1
            fields += (
                Field(name_key(key), value.strip("\"'")) for key, value, _ in _LOOSE_FIELD.findall(piece[:length])
            )
        prose += text[end : opening.start()] + "\n"
        end = opening.start() + length
    return fields, (prose + text[end:]).strip()


def _flat(key: str, value: Any, depth: int) -> Iterator[Field]:
    if isinstance(value, _Object):
        for name, inner in value:
            yield from _flat(name_key(name), inner, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _flat(key, item, depth)
    else:
        yield Field(key, "" if value is None else str(value).strip(), depth)
