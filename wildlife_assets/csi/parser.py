"""Wildlife CSI's published parser, faults included. A change would make grades incomparable."""

from __future__ import annotations

import json
import re

from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.grading.replies.reading import Reading

BINOMIAL = r"[A-Z][a-z]{2,}(?: [a-z][a-z-]{2,}){1,2}"
FIELD = re.compile(r"(?im)^[^\S\n]*ANIMAL\s*:")

_LONGEST_REPLY = 2000
_ENDS = "`*_\"' "
_CUT = re.compile(r"(?i)\s[-–—]\s|\s(?:because|as evidenced by|due to|judging by)\b")
_ARTICLE = re.compile(r"(?i)^(?:(?:probably|likely|perhaps|possibly)\s+)*an?\s+")
_JOINERS = {"or", "and", "either", "alternatively"}
_NOT_A_GENUS = "This|There|These|Those|The|I|It|My|Based|Given|Looking|Likely|Probably|Maybe|Because|From|With|What"
_NOT_AN_EPITHET = "because|which|that|looks|seems|might|would|could|appears|likely|probably|from|with"
_OPENERS = (
    r"I (?:think|believe|would guess)(?: (?:it|this|the bird|the animal|the species) is)?",
    r"(?:this|it) (?:is|looks like|appears to be)",
    r"the (?:animal|species|bird|egg|feather|answer) (?:is|looks like|belongs to)",
    r"my (?:best )?guess is",
)
_FIRST_LINE = {
    "labeled": re.compile(r"(?i)(?:species|animal|answer|taxon)\s*:(.*)"),
    "preface": re.compile(rf"(?i)(?:{'|'.join(_OPENERS)})\s+([^.]*)"),
    "sentence": re.compile(r"(.*?)\. "),
}


def clean(text: str) -> str:
    text = text.strip().lstrip("-*• ").strip(_ENDS)
    text = _CUT.split(text, maxsplit=1)[0].split("\n")[0].rstrip().rstrip(".!;:")
    return _ARTICLE.sub("", text).strip().strip(_ENDS)


def is_name(text: str) -> bool:
    words = text.split()
    return 1 <= len(words) <= 6 and all(re.fullmatch(r"[\w'’-]+", w) and w.casefold() not in _JOINERS for w in words)


def parse(reply: str) -> Reading:
    text = reply.strip()
    if re.match(r"(?i)UNKNOWN\s*(?:$|[,;:.—-]|because\b)", text):
        return Reading("abstain", "abstain", ("UNKNOWN",))
    if not text or len(text) > _LONGEST_REPLY:
        return Reading("invalid")
    if values := field_values(text):
        return _field(values[0]) if len(values) == 1 else Reading("ambiguous")
    if re.search(r"(?i)\b(?:or|either)\b", text):
        return Reading("ambiguous")
    return _json(text) or _binomial(text) or _first_line(text)


def field_values(text: str) -> list[str]:
    """Returns what follows each `ANIMAL:` that starts a line, less closing marks and emphasis."""
    lines = [text[label.end() :].lstrip().split("\n")[0] for label in FIELD.finditer(text)]
    return [re.sub(r"(\*\*?)([^*]+)\1", r"\2", line.strip().rstrip(".!")).strip() for line in lines]


def _named(text: str, method: str) -> Reading | None:
    name = clean(text)
    if name.casefold() == "unknown":
        return Reading("abstain", method, ("UNKNOWN",))
    return Reading(ANSWERED, method, (name,)) if is_name(name) else None


def _field(value: str) -> Reading:
    if plain := _named(value, "field"):
        return plain
    bracketed = re.findall(rf"\(({BINOMIAL})\)", value)
    if len(bracketed) == 1:
        rest = value.replace(f"({bracketed[0]})", " ")
        if not re.search(r"[()]", rest) and is_name(clean(rest)):
            return Reading(ANSWERED, "field_binomial", (bracketed[0],))
    leading = re.fullmatch(rf"({BINOMIAL})\s*\(([^()]+)\)", value)
    if leading and is_name(clean(leading[2])):
        return Reading(ANSWERED, "field_binomial", (leading[1],))
    return Reading("invalid", "field")


def _json(text: str) -> Reading | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict):
        return None
    given = [value.get(key) for key in ("species", "animal", "answer", "taxon")]
    names = [name for name in given if isinstance(name, str) and name.strip()]
    if len(names) > 1:
        return Reading("ambiguous")
    return (_named(names[0], "json") if names else None) or Reading("invalid")


def _binomial(text: str) -> Reading | None:
    found = {
        name
        for name in re.findall(rf"\b{BINOMIAL}\b", text)
        if not re.fullmatch(_NOT_A_GENUS, name.split()[0]) and not re.fullmatch(_NOT_AN_EPITHET, name.split()[1])
    }
    if len(found) > 1:
        return Reading("ambiguous")
    return Reading(ANSWERED, "binomial", tuple(found)) if found else None


def _first_line(text: str) -> Reading:
    line = text.split("\n")[0]
    for method, pattern in _FIRST_LINE.items():
        if (match := pattern.match(line)) and (reading := _named(match[1], method)):
            return reading
    return (_named(text, "plain") if line == text else None) or Reading("invalid")
