"""Tells from its name what a class stands for: an animal, a person, a vehicle or nothing, and at which rank."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal

from wildlife_assets.core.labels import Label
from wildlife_assets.taxonomy.keys import HUMAN_WORDS, NO_SPECIES, VEHICLE_WORDS, keys_of, name_key, parse_label

Kind = Literal["animal", "person", "vehicle", "blank", "unsure"]
ANIMAL = "animal"
ABOVE_SPECIES = ("class", "order", "family", "genus")
PERSON_KEYS = ("person", "human", "homosapiens", "people", "humans", "persons", *HUMAN_WORDS)
VEHICLE_KEYS = ("vehicle", "vehicles", *VEHICLE_WORDS)
"""Each is one class under several names, in the order in which they are preferred."""
_PERSON = re.compile("|".join([*PERSON_KEYS, r"(person|human)\w*|homo(sapiens\w*|species)?|(hiker|walker|cyclist)s?"]))
_VEHICLES = {*VEHICLE_KEYS, "car", "truck", "motorcycle", "bicycle"}
_UNSURE = {"nocvresult", "other"}
_EVERYDAY = {
    **dict.fromkeys(("mammal", "mammalia"), ("class", "Mammalia")),
    **dict.fromkeys(("bird", "aves"), ("class", "Aves")),
    **dict.fromkeys(("reptile", "reptilia"), ("class", "Reptilia")),
    **dict.fromkeys(("amphibian", "amphibia"), ("class", "Amphibia")),
    **dict.fromkeys(("rodent", "rodentia"), ("order", "Rodentia")),
    **dict.fromkeys(("carnivorousmammal", "carnivora"), ("order", "Carnivora")),
}
_FORMAL = {
    "family": re.compile(r"(?i)([a-z]+idae)( family| spp?\.?)?"),
    "order": re.compile(r"(?i)([a-z]+iformes)( order| spp?\.?)?"),
}
_IN_WORDS = re.compile(r"(?i).+ (family|order)")
_GENUS = re.compile(r"(?i)([a-z]+) (species|spp?\.?)")


@lru_cache(maxsize=1 << 14)
def kind_of(label: Label) -> Kind:
    """`unsure` is an answer that claims nothing, such as SpeciesNet's `no cv result`."""
    key = name_key(label.name)
    if not _UNSURE.isdisjoint(keys_of(label)):
        return "unsure"
    if key in NO_SPECIES:
        return "blank"
    if any(map(_PERSON.fullmatch, keys_of(label))):
        return "person"
    return "vehicle" if key in _VEHICLES else "animal"


def is_person(name: str | None) -> bool:
    return kind_of(parse_label(name or "")) == "person"


def rank_in_name(name: str) -> dict[str, str]:
    """Reads a name above the species, such as `Parulidae`, `canine family` or `Vulpes sp.`. Others give nothing."""
    key = name_key(name)
    if key in (ANIMAL, "animalia"):
        return {"rank": ANIMAL}
    if key in _EVERYDAY:
        rank, taxon = _EVERYDAY[key]
        return {"rank": rank, rank: taxon}
    for rank, pattern in (*_FORMAL.items(), ("genus", _GENUS)):
        found = pattern.fullmatch(name)
        if found:
            return {"rank": rank, rank: found[1].capitalize()}
    in_words = _IN_WORDS.fullmatch(name)
    return {"rank": in_words[1].lower()} if in_words else {}
