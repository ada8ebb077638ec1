"""Replies to prompts that ask for JSON. One that gives two answers, or none, is invalid and never guessed at."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from wildlife_assets.answers.reading import Reading
from wildlife_assets.core.records import ANSWERED, LETTERS, Label, Task, TaskKind
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.names import LabelIndex, name_key

NO_ANSWER, SEVERAL_ANSWERS = "no_answer", "several_answers"

_SCIENTIFIC = {"scientificname", "scientific", "latinname"}
_COMMON = {"commonname", "common", "englishname"}
_ANY_NAME = {"species", "answer", "name"}
_ANSWER_KEYS = {
    "choice": {"answer", "choice", "option"},
    "pairs": {"answer", "same", "samespecies", "alike"},
    "worrying": {"answer", "worrying"},
    "type": {"answer", "type", "coughtype"},
}
_NON_ANSWERS = {"", "unknown", "none", "null", "na", "unsure", "unclear", "unidentified"}
_HEDGE = re.compile(r"(?i)\b(?:or|either|and)\b|[/|]")
_LONGEST_OBJECT = 10_000

Fields = list[tuple[str, Any]]


class _Object(Fields):
    """Keeps a repeated key, whose second value is a second answer."""


def parse(reply: str, task: Task, kind: TaskKind, labels: Mapping[str, Label]) -> Reading:
    text = re.sub(r"(?s)<think>.*?(?:</think>|\Z)", "", reply).strip()
    fields = [(name_key(str(key)), value) for found in _objects(text) for key, value in _flat(found)]
    stated = next((str(value) for key, value in fields if key == "confidence" and value is not None), None)
    if kind == "naming":
        names, problem = _names(fields, text)
    else:
        names, problem = _option(fields, text, task, kind, labels)
    if problem:
        return Reading("invalid", problem, confidence=stated)
    return Reading(ANSWERED, "json" if fields else "plain", names, stated)


def confidence_share(stated: str | None) -> float | None:
    """A stated confidence as a number from 0 to 1, if it is one or a percentage."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", stated or "")
    if not match:
        return None
    value = float(match[1])
    share = value / 100 if match[2] or value > 1 else value
    return share if share <= 1 else None


def _objects(text: str) -> Iterator[Fields]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_Object, strict=False), 0
    for opening in re.finditer(r"""\{\s*["']""", text):
        if opening.start() < end:
            continue
        piece = text[opening.start() : opening.start() + _LONGEST_OBJECT]
        try:
            found, length = decoder.raw_decode(piece)
        except (ValueError, RecursionError):
            found, length = _python_dict(piece[: piece.find("}") + 1]), piece.find("}") + 1
        if found:
            end = opening.start() + length
            yield found


def _python_dict(piece: str) -> Fields:
    """Single quotes and a trailing comma are the usual slips."""
    try:
        node = ast.parse(piece, mode="eval").body
        if isinstance(node, ast.Dict):
            return [(ast.literal_eval(k), ast.literal_eval(v)) for k, v in zip(node.keys, node.values) if k]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    return []


def _flat(fields: Fields) -> Iterator[tuple[str, Any]]:
    for key, value in fields:
        if isinstance(value, _Object):
            yield from _flat(value)
        elif isinstance(value, list):
            yield from _flat([(key, item) for item in value])
        else:
            yield key, value


def _values(fields: Fields, keys: set[str]) -> list[str]:
    given = (str(value).strip() for key, value in fields if key in keys)
    return list({name_key(value): value for value in given if name_key(value) not in _NON_ANSWERS}.values())


def _bare(text: str) -> str:
    return re.sub(r"^```\w*\s|```$", "", text).strip().strip("`*_\"'.! \n")


def _names(fields: Fields, text: str) -> tuple[tuple[str, ...], str | None]:
    groups = [_values(fields, _SCIENTIFIC), _values(fields, _COMMON)]
    if not any(groups):
        bare = _bare(text)
        is_bare_name = not fields and re.fullmatch(r"[\w'’ ()*-]{1,80}", bare) and name_key(bare) not in _NON_ANSWERS
        groups = [[bare] if is_bare_name else _values(fields, _ANY_NAME)]
    names = [name for group in groups for name in group]
    # "And" joins the colours of a name (Black-and-white Warbler) more often than two birds.
    if any(len(group) > 1 for group in groups) or any(re.search(r"(?i)\sor\s|^either\s", name) for name in names):
        return (), SEVERAL_ANSWERS
    parts = [part.strip("*_ ") for name in names for part in re.split(r"[()]", name)]
    parts = [part for part in parts if name_key(part)]
    return tuple(parts), None if parts else NO_ANSWER


def _option(
    fields: Fields, text: str, task: Task, kind: TaskKind, labels: Mapping[str, Label]
) -> tuple[tuple[str, ...], str | None]:
    values = _values(fields, _ANSWER_KEYS[kind]) if fields else _stated_in_prose(_bare(text), task, kind)
    meant = {name for value in values for name in _meanings(value, task, kind, labels)}
    if len(meant) > 1:
        return (), SEVERAL_ANSWERS
    name = meant.pop() if meant else ""
    # Without options any type is an answer, though a free text that is no class needs the JSON around it.
    valid = name in (task.options or labels) or (name and fields and not task.options)
    return ((name,), None) if valid else ((), NO_ANSWER)


def _stated_in_prose(text: str, task: Task, kind: TaskKind) -> list[str]:
    """`Answer: B.` or `Yes, it is.`; else the whole text, which counts only if it is an option."""
    words = LETTERS if kind == "choice" else task.options or ("dry", "wet")
    option = "|".join(map(re.escape, words))
    option = option if kind == "choice" else f"(?i:{option})"
    stated = re.findall(rf"(?:^|(?i:answer)(?: is|:)[\s*\"']*)({option})[*\"']*(?=[.,:;!)]|\s*$)", text, re.M)
    # Any other option in the text makes it two answers.
    return [*stated, *re.findall(rf"\b(?:{option})\b", text)] if stated else [text]


def _meanings(value: str, task: Task, kind: TaskKind, labels: Mapping[str, Label]) -> set[str]:
    if kind != "choice":
        whole = class_meant(value, kind)
        if whole in task.options or not _HEDGE.search(value):
            return {whole}
        return {class_meant(part, kind) for part in _HEDGE.split(value)}
    index = LabelIndex(labels[name] for name in task.options)
    if label := index.find(value):
        return {label.name}
    lettered = re.fullmatch(rf"(?is)(?:option\s+)?\(?([{LETTERS}])(?:\W+(.*))?", value)
    by_letter = {task.options[LETTERS.index(lettered[1].upper())]} if lettered else set()
    rest = (lettered[2] or "") if lettered else value
    # Whatever stands beside a letter must name the same option.
    named = [index.find(part) for part in re.split(r"[()]", rest) if name_key(part)]
    return by_letter | {label.name if label else "" for label in named}
