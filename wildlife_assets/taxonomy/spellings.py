"""Finds the species in the labels that people give their own classes, such as `Ovenbird_song_2`."""

from __future__ import annotations

import re

from wildlife_assets.core.labels import Label
from wildlife_assets.taxonomy.keys import parse_label

_KIND = "song|call|alarm|flight|contact|begging|chip|drum(ming)?|buzz|social|juvenile|adult|male|female|type"
_ADDED = re.compile(rf"(?i)^(\d+|n\d{{8}})[\s:._-]+|([\s_-]+(({_KIND})s?\d*|\d+)|\s*[(\[][^()\[\]]*[)\]])+$")
_NEGATED = re.compile(
    r"(?i)^-|^(not?|non|neg|without)[ _-].*|.[_(]\s*(not?|absent|absence|neg(ative)?|other|false|0)\)?$"
)
_UNDERSCORED_BINOMIAL = re.compile(r"([A-Z][a-z]+)_([a-z]+)_")


def is_negated(label: Label) -> bool:
    """Tells whether a class stands for the absence of the species that it names, as `Blue Jay_absent` does."""
    return bool(_NEGATED.search(label.line))


def readings(label: Label) -> list[Label]:
    """Lists what a class may stand for, if its label as a whole is no species.

    Where underscores stand for spaces, the words are not taken one by one: a `sea_lion` is no lion.
    """
    if label.scientific:
        first, second = (_ADDED.sub("", name.split("_")[0]) for name in (label.scientific, label.common))
        is_swapped = " " in second and second == second.capitalize()
        return [Label(first, first, second), *([Label(second, second, first)] if is_swapped else [])]
    bare = _ADDED.sub("", label.name)
    parts = re.split(r"[,;_]" if " " in bare else "[,;]", bare) + re.findall(r"\(([^()]+)\)", label.name)
    binomial = _UNDERSCORED_BINOMIAL.match(bare)
    return [parse_label(bare), *map(Label, parts), *([Label(" ".join(binomial.groups()))] if binomial else [])]
