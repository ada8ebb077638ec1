"""Reads replies to prompts that ask for JSON. One with two answers, or none, is invalid."""

from __future__ import annotations

import re
from functools import partial
from typing import Callable, Optional

from wildlife_assets.core.labels import Label
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.core.tasks import LETTERS
from wildlife_assets.grading.replies.json_fields import Field, split_reply
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.names import LabelIndex

NO_ANSWER, SEVERAL_ANSWERS = "no_answer", "several_answers"

_SCIENTIFIC = {"scientificname", "scientific", "latinname"}
_COMMON = {"commonname", "common", "englishname"}
_ANY_NAME = {"species", "answer", "name"}
_NON_ANSWERS = {"", "unknown", "none", "null", "na", "unsure", "unclear", "unidentified"}
_HEDGE = re.compile(r"(?i)\b(?:or|either)\b|[/|]")
_NEGATION = re.compile(r"(?i)\b(?:not|neither|nor)\b|n['’]t\b")
_EVASION = re.compile(r"(?i)\b(?:cannot|can['’]t|unable|sorry|please|upload|if|whether|unsure|unclear|not sure)\b")
_STATEMENT = re.compile(r"(?i)\banswer(?: is:?|:)[\s*]*(.+?)(?:\. |$)", re.MULTILINE)
# Before a lower-case word, A is the article.
_LETTER = re.compile(rf"(?<![\w'’-])(?!A (?!or\b|and\b|is\b)[a-z])[{LETTERS}](?![\w'’-])")


Found = tuple[tuple[str, ...], Optional[str]]
"""The names that a reply gives, and why it is invalid if it is."""


def parse_names(reply: str) -> Reading:
    """Reads an open answer: one species, perhaps under several names."""
    return _reading(reply, _names)


def parse_letter(reply: str, options: list[Label]) -> Reading:
    """Reads a choice among species, given by its letter or its name."""
    meanings = partial(_species_meant, options=options)
    return _reading(reply, partial(_option, keys={"answer", "choice", "option"}, meanings=meanings))


def parse_class(reply: str, keys: set[str], question: str, classes: set[str], *, is_open: bool = False) -> Reading:
    """Reads one of a few classes from one of `keys`. If the question `is_open`, any other word is a wrong answer."""
    meanings = partial(_classes_meant, question=question, classes=classes)
    other = partial(class_meant, question=question) if is_open else None
    return _reading(reply, partial(_option, keys=keys, meanings=meanings, other=other))


def _reading(reply: str, find: Callable[[list[Field], str], Found]) -> Reading:
    fields, prose = split_reply(reply)
    stated = next((field.value for field in fields if field.key == "confidence" and field.value), None)
    names, problem = find(fields, prose)
    if problem:
        return Reading("invalid", problem, confidence=stated)
    return Reading(ANSWERED, "json" if fields else "plain", names, stated)


def _outermost(fields: list[Field], keys: set[str]) -> list[Field]:
    """Keeps the least nested fields with these keys.

    What is nested deeper, such as a list of background species, is not the answer.
    """
    depth = min((field.depth for field in fields if field.key in keys), default=0)
    return [field for field in fields if field.key in keys and field.depth == depth]


def _values(fields: list[Field], keys: set[str]) -> list[str]:
    given = {name_key(field.value): field.value for field in fields if field.key in keys}
    return [value for key, value in given.items() if key not in _NON_ANSWERS]


def _bare(text: str) -> str:
    return text.strip("`*_\"'<>.! \n")


def _names(fields: list[Field], prose: str) -> Found:
    named = _outermost(fields, _SCIENTIFIC | _COMMON | _ANY_NAME)
    groups = [_values(named, _SCIENTIFIC), _values(named, _COMMON)]
    if not any(groups):
        is_bare_name = not fields and re.fullmatch(r"[\w'’ ()*-]{1,80}", _bare(prose))
        groups = [[_bare(prose)] if is_bare_name else _values(named, _ANY_NAME)]
    names = [name for group in groups for name in group]
    if any(len(group) > 1 for group in groups) or any(map(_HEDGE.search, names)):
        return (), SEVERAL_ANSWERS
    parts = tuple(_bare(part) for name in names for part in re.split(r"[(),;]", name) if name_key(part))
    return parts, None if parts else NO_ANSWER


def _option(
    fields: list[Field],
    prose: str,
    keys: set[str],
    meanings: Callable[[str], set[str]],
    other: Callable[[str], str] | None = None,
) -> Found:
    values = _values(_outermost(fields, keys), keys)
    statements = _STATEMENT.findall(prose)
    if not fields and not statements:
        statements = [prose]
    meant = [meanings(_bare(value)) for value in values]
    names = set().union(*meant, *(meanings(_bare(each)) for each in statements))
    if len(names) > 1 or any(map(_HEDGE.search, values)) or (len(values) > 1 and not all(meant)):
        return (), SEVERAL_ANSWERS
    if not names and other and values and not _EVASION.search(values[0]):
        names = {other(values[0])}
    return tuple(names), None if names else NO_ANSWER


def _species_meant(text: str, options: list[Label]) -> set[str]:
    """Finds the options that a text means, by letter or whole name. A longer name that holds one is another bird."""
    index = LabelIndex(options)
    letters = _LETTER.findall(text.upper() if len(text) <= 2 else text)
    parts = [text, *re.split(r"[(),;:/]|\. |\s[-–]\s|\s(?:or|and)\s", _LETTER.sub("", text))]
    named = {label.name for part in parts if (label := index.find(part))}
    meant = named | {options[LETTERS.index(letter)].name for letter in letters}
    return set() if len(meant) == 1 and _doubtful(text) else meant


def _doubtful(text: str) -> bool:
    return bool(_EVASION.search(text) or _NEGATION.search(text) or _HEDGE.search(text))


def _classes_meant(text: str, question: str, classes: set[str]) -> set[str]:
    if (whole := class_meant(text, question)) in classes:
        return {whole}
    if _EVASION.search(text):
        return set()
    # Yes and no count only as a clause of their own; a word such as dry or same, wherever it is not negated.
    clauses = re.split(r"[,;:.!()/\n]|\s(?:or|and)\s", text)
    words = [] if _NEGATION.search(text) else re.findall(r"(?i)(?:non[- ]?)?\b[a-z]{3,}", text)
    return {
        class_meant(piece, question) for piece in [*clauses, *words] if question != "worrying" or piece in clauses
    } & classes
