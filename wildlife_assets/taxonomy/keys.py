"""The forms in which names are compared."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

from wildlife_assets.core.labels import Label

EMPTY_WORDS = ("empty", "vide", "vuoto", "leer")
HUMAN_WORDS = ("human", "humain", "umano", "mensch")
VEHICLE_WORDS = ("vehicle", "vehicule", "veicolo", "fahrzeug")
"""Each is one class in DeepFaune's four languages, which its users label in too."""
NO_SPECIES = {"", "nocall", "noise", "other", "background", "silence", "blank", "none", "nobird", *EMPTY_WORDS}
"""The name keys of the labels, folders and classes that stand for no species."""
BINOMIAL = re.compile(r"[A-Z][a-z]+(?: [a-z][a-z-]+){1,2}")
_SPECIESNET = re.compile(
    r"(?i)\s*[0-9a-f]{8}-[0-9a-f-]{27};|[^;]*;\s*(mammalia|aves|reptilia|amphibia|no cv result|)\s*;"
)
"""How its labels begin, unlike a list of seven species: with a UUID, or with any id and a class."""
_NOT_A_LETTER = re.compile(r"[\W_]+")


def fold(text: str) -> str:
    """Folds a name as Wildlife CSI does: case and spacing do not count."""
    return " ".join(text.casefold().split())


@lru_cache(maxsize=100_000)
def name_key(text: str) -> str:
    """Folds a name further: hyphens, spaces, apostrophes, accents and grey/gray do not count either."""
    plain = unicodedata.normalize("NFKD", text.casefold()).replace("grey", "gray")
    if plain.isascii():
        return _NOT_A_LETTER.sub("", plain)
    # In other scripts a mark makes another letter.
    plain = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", plain)
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LNM")


def keys_of(label: Label) -> list[str]:
    return [key for name in (label.name, label.common, label.code) if name and (key := name_key(name))]


def as_scientific(name: str) -> str:
    """Puts a name in the letter case of a scientific name, if it has the shape of one."""
    return name.capitalize() if BINOMIAL.fullmatch(name.capitalize()) else name


def parse_label(text: str) -> Label:
    """Splits BirdNET's `Scientific name_Common name`. Any other text, `american_crow` too, is one name.

    SpeciesNet's `id;class;order;family;genus;species;common name` is split too. Above a species it has only that name.
    """
    if text.count(";") == 6 and _SPECIESNET.match(text):
        return _speciesnet_label(text)
    scientific, _, common = text.partition("_")
    scientific, common = scientific.strip(), common.strip()
    if common and (
        BINOMIAL.fullmatch(scientific.capitalize()) or scientific == common or (" " in scientific and " " in common)
    ):
        scientific = scientific if scientific == common else as_scientific(scientific)
        return Label(scientific, scientific, common)
    return Label(text.strip())


def _speciesnet_label(text: str) -> Label:
    *_, genus, epithet, common = map(str.strip, text.split(";"))
    scientific, is_a_species = f"{genus} {epithet}".capitalize(), genus and epithet and genus != "no cv result"
    return Label(scientific, scientific, common) if is_a_species else Label(common or genus)


def named(scientific: str, common: str, other: str = "", code: str = "") -> Label:
    """Makes the label of a table's row, from whichever of its names are filled in."""
    if scientific and common:
        return Label(scientific, scientific, common, code)
    return replace(parse_label(scientific or common or other or code), code=code)
