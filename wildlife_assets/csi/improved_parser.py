"""Parses replies for `grading: improved`: it is the published parser with its faults mended."""

from __future__ import annotations

import re
from dataclasses import replace

from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.csi import parser as csi_parser
from wildlife_assets.csi.parser import BINOMIAL, clean, is_name
from wildlife_assets.grading.replies.reading import Reading

_GENUS_SP = re.compile(r"([A-Z][a-z]{2,}) (?:spp?\.?|species)")
_GENUS = re.compile(r"[A-Z][a-z]{2,}")


def parse(reply: str) -> Reading:
    published = csi_parser.parse(reply)
    values = csi_parser.field_values(reply.strip())
    if published.status in (ANSWERED, "invalid") and published.method and len(values) == 1:
        parts = re.fullmatch(r"([^()]+)\(([^()]+)\)", values[0])
        # The taxonomy, not the shape of the words, then decides which of the two is the scientific name.
        if parts and (names := _names(parts[1], parts[2])):
            return Reading(ANSWERED, "field_binomial" if " " in names[0] else "field_genus", names)
    return replace(published, names=tuple(map(_bare, published.names)))


def complies(reply: str, reading: Reading) -> bool:
    """Tells whether the reply is what the prompt asks for: one readable ANIMAL line and nothing else."""
    text = reply.strip()
    return reading.answered and "\n" not in text and bool(csi_parser.FIELD.match(text))


def _bare(name: str) -> str:
    match = _GENUS_SP.fullmatch(name)
    return match[1] if match else name


def _names(outside: str, inside: str) -> tuple[str, ...]:
    if re.search(r"(?i)\b(?:or|either)\b", f"{outside} {inside}") or not is_name(clean(outside)):
        return ()
    given = [clean(outside), clean(inside)]
    genus = next(filter(_GENUS_SP.fullmatch, given), None)
    if genus:
        return (_bare(genus),)
    binomials = tuple(name for name in given if re.fullmatch(BINOMIAL, name))
    return binomials + tuple(name for name in given if _GENUS.fullmatch(name) and len(binomials) < 2)
