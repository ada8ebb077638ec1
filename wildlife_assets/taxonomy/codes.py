"""Reads `dataset.taxonomy`: the eBird taxonomy, or any other table of codes and names."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_if_present
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label
from wildlife_assets.tables.reader import Record, Table, read_table
from wildlife_assets.taxonomy.ebird import EBird, load_ebird
from wildlife_assets.taxonomy.keys import keys_of, name_key

_ALIASES = {
    "code": [
        *("true_alpha", "alpha_code", "alpha", "spec", "species_code", "four_letter_code", "4_letter_code"),
        *("ebird_code", "species_e_bird_code", "abbreviation", "primary_label", "class_name", "label"),
    ],
    "scientific_name": ["sci_name", "sciname", "scientificname", "latin_name", "scientific"],
    "common_name": ["commonname", "english_name", "com_name", "primary_com_name", "common", "name", "species"],
}
_OF_EBIRD = {"category", "family"}
_LONGER_CODES = ("true_alpha_6", "spec6")


class Codes:
    """A code table gives the species that each code stands for. Several codes may stand for one."""

    def __init__(self, path: Path, table: Table) -> None:
        if not {"scientific_name", "common_name"} & set(table.columns):
            raise WildlifeError(f"{path} has codes but no names. Add a column scientific_name or common_name.")
        self._by_key: dict[str, Label] = {}
        self.species: dict[str, Label] = {}
        """By the code as the table spells it."""
        for row in table.records:
            self._add(row)
        headings = dict(zip(table.columns, table.headings))
        columns = {role: headings[role] for role in _ALIASES if role in headings}
        self.account = InputRead(path.name, "Table of codes", len(table.records), "code", columns=columns)
        labels = list(self._by_key.values())
        self._by_key = {**{key: label for label in labels for key in keys_of(label)}, **self._by_key}

    def _add(self, row: Record) -> None:
        scientific, common = row["scientific_name"], row["common_name"]
        label = Label(scientific or common, scientific, common, row["code"])
        if label.name:
            self.species[label.code] = label
        for key in filter(None, (name_key(row[column]) for column in ("code", *_LONGER_CODES) if label.name)):
            if self._by_key.setdefault(key, label).name != label.name and key == name_key(label.code):
                raise WildlifeError(f"{row.place}: {label.code} also stands for {self._by_key[key].name}. Keep one.")

    def complete(self, label: Label) -> Label | None:
        """Returns the species that one of the label's names or its code stands for."""
        found = next((self._by_key[key] for key in keys_of(label) if key in self._by_key), None)
        if found and label.scientific:
            return replace(label, common=label.common or found.common, code=label.code or found.code)
        return found


def load_names(path: Path) -> EBird | Codes:
    return _load(path, sha256_if_present(path))


@lru_cache(maxsize=2)
def _load(path: Path, _content: str | None) -> EBird | Codes:
    table = read_table(path, ["code"], _ALIASES)
    return load_ebird(path) if set(table.columns) >= _OF_EBIRD else Codes(path, table)
