"""Replies to prompts that ask for JSON. One that gives two answers, or none, is invalid and never guessed at."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wildlife_assets.answers.json_fields import Field, split_reply
from wildlife_assets.answers.reading import Reading
from wildlife_assets.core.records import ANSWERED, LETTERS, Label, Task, TaskKind
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.names import LabelIndex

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
_HEDGE = re.compile(r"(?i)\b(?:or|either)\b|[/|]")
_NEGATION = re.compile(r"(?i)\b(?:not|neither|nor)\b|n['’]t\b")
_EVASION = re.compile(r"(?i)\b(?:cannot|can['’]t|unable|sorry|please|upload|if|whether|unsure|unclear|not sure)\b")
_STATEMENT = re.compile(r"(?i)\banswer(?: is:?|:)[\s*]*(.+?)(?:\. |$)", re.MULTILINE)
# Before a lower-case word, A is the article.
_LETTER = re.compile(rf"(?<![\w'’-])(?!A (?!or\b|and\b|is\b)[a-z])[{LETTERS}](?![\w'’-])")


def parse(reply: str, task: Task, kind: TaskKind, labels: Mapping[str, Label]) -> Reading:
    fields, prose = split_reply(reply)
    stated = next((field.value for field in fields if field.key == "confidence" and field.value), None)
    names, problem = _names(fields, prose) if kind == "naming" else _option(fields, prose, task, kind, labels)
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


def _outermost(fields: list[Field], keys: set[str]) -> list[Field]:
    """What is nested deeper, such as a list of background species, is not the answer."""
    depth = min((field.depth for field in fields if field.key in keys), default=0)
    return [field for field in fields if field.key in keys and field.depth == depth]


def _values(fields: list[Field], keys: set[str]) -> list[str]:
    given = {name_key(field.value): field.value for field in fields if field.key in keys}
    return [value for key, value in given.items() if key not in _NON_ANSWERS]


def _bare(text: str) -> str:
    return text.strip("`*_\"'<>.! \n")


def _names(fields: list[Field], prose: str) -> tuple[tuple[str, ...], str | None]:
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
    fields: list[Field], prose: str, task: Task, kind: TaskKind, labels: Mapping[str, Label]
) -> tuple[tuple[str, ...], str | None]:
    def meanings(value: str) -> set[str]:
        if kind == "choice":
            return _species_meant(_bare(value), [labels[name] for name in task.options])
        return _classes_meant(_bare(value), kind, set(task.options or labels))

    values = _values(_outermost(fields, _ANSWER_KEYS[kind]), _ANSWER_KEYS[kind])
    statements = _STATEMENT.findall(prose)
    if not fields and not statements:
        statements = [prose]
    meant = [meanings(value) for value in values]
    names = set().union(*meant, *map(meanings, statements))
    if len(names) > 1 or any(map(_HEDGE.search, values)) or (len(values) > 1 and not all(meant)):
        return (), SEVERAL_ANSWERS
    # Without options, a type that is none of the dataset's is an answer too, and a wrong one.
    if not names and not task.options and values and not _EVASION.search(values[0]):
        names = {class_meant(values[0], kind)}
    return tuple(names), None if names else NO_ANSWER


def _species_meant(text: str, options: list[Label]) -> set[str]:
    """By letter or by whole name. A longer name that holds an option's is another bird."""
    index = LabelIndex(options)
    letters = _LETTER.findall(text.upper() if len(text) <= 2 else text)
    parts = [text, *re.split(r"[(),;:/]|\. |\s[-–]\s|\s(?:or|and)\s", _LETTER.sub("", text))]
    named = {label.name for part in parts if (label := index.find(part))}
    meant = named | {options[LETTERS.index(letter)].name for letter in letters}
    return set() if len(meant) == 1 and _doubtful(text) else meant


def _doubtful(text: str) -> bool:
    return bool(_EVASION.search(text) or _NEGATION.search(text) or _HEDGE.search(text))


def _classes_meant(text: str, kind: TaskKind, classes: set[str]) -> set[str]:
    if (whole := class_meant(text, kind)) in classes:
        return {whole}
    if _EVASION.search(text):
        return set()
    # Yes and no count only as a clause of their own; a word such as dry or same, wherever it is not negated.
    clauses = re.split(r"[,;:.!()/\n]|\s(?:or|and)\s", text)
    words = [] if _NEGATION.search(text) else re.findall(r"(?i)(?:non[- ]?)?\b[a-z]{3,}", text)
    return {
        class_meant(piece, kind) for piece in [*clauses, *words] if kind != "worrying" or piece in clauses
    } & classes
