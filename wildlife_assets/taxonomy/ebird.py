"""Resolves bird names offline, by the eBird taxonomy."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label, Taxon
from wildlife_assets.tables.reader import read_table
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.names import LabelIndex

_COLUMNS = ("category", "species_code", "primary_com_name", "sci_name", "family")
_ALIASES = {"primary_com_name": ["common_name"], "sci_name": ["scientific_name"]}


class EBird:
    """One eBird table. Ids are the species code, the genus' name and the family's name."""

    def __init__(self, path: Path) -> None:
        records = read_table(path, _COLUMNS, _ALIASES).records
        self.account = InputRead(path.name, "eBird taxonomy", len(records), "row")
        self.species: dict[str, Label] = {}
        self._names: dict[str, Taxon] = {}
        by_code: dict[str, Taxon] = {}
        higher: dict[str, Taxon] = {}
        for row in records:
            if row["category"] != "species":
                continue
            code, scientific, family = row["species_code"], row["sci_name"], row["family"].split(" (")[0]
            genus = scientific.split(" ")[0]
            self.species[code] = Label(scientific, scientific, row["primary_com_name"], code)
            by_code[code] = Taxon(code, scientific, "species", code, genus, family)
            higher[name_key(genus)] = Taxon(genus, genus, "genus", None, genus, family)
            higher[name_key(family)] = Taxon(family, family, "family", None, None, family)
        for row in sorted(records, key=lambda row: row["category"] == "species"):
            # Subspecies and forms count as the species that they are reported as; hybrids and slashes as none.
            if taxon := by_code.get(row["species_code"]) or by_code.get(row["report_as"]):
                self._names[name_key(row["sci_name"])] = self._names[name_key(row["primary_com_name"])] = taxon
        self._higher = higher
        self._orders = {row["family"].split(" (")[0]: row["order"] or row["order1"] for row in records}
        self._index = LabelIndex(self.species.values())

    def complete(self, label: Label) -> Label | None:
        """Adds the names that a label lacks, if one of its own is a species' name or code."""
        found = self._index.match(label) or self._index.find(label.code)
        if found is None:
            return None
        scientific = label.scientific or found.scientific
        return Label(scientific, scientific, label.common or found.common, label.code or found.code)

    def lineage(self, name: str) -> dict[str, str]:
        """Returns a taxon's `rank` and the names above it, or nothing if the table lacks it."""
        taxon = self.resolve(name)
        if taxon is None:
            return {}
        names = {"order": self._orders.get(str(taxon.family_id)), "family": taxon.family_id, "genus": taxon.genus_id}
        return {"rank": taxon.rank, "class": "Aves", **{rank: str(each) for rank, each in names.items() if each}}

    def resolve(self, name: str) -> Taxon | None:
        if taxon := self._names.get(name_key(name)):
            return taxon
        bare = re.sub(r"\s*[(\[].*[)\]]\s*$", "", name.strip())
        words = bare.split()
        species = self._names.get(name_key(bare))
        if species is None and len(words) == 3 and words[2].isalpha():
            # A trinomial that eBird does not list; the first two words must be a scientific name.
            parent = self._names.get(name_key("".join(words[:2])))
            species = parent if parent and name_key(parent.taxon) == name_key("".join(words[:2])) else None
        return species or self._higher.get(name_key(re.sub(r"(?i)\s+(spp?\.?|species)$", "", bare)))


def load_ebird(path: Path) -> EBird:
    return _load(path, sha256_file(path) if path.is_file() else "")


@lru_cache(maxsize=2)
def _load(path: Path, _content: str) -> EBird:
    return EBird(path)
