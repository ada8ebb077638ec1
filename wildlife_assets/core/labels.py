"""The names of species: a source's label, a resolved taxon and a synonym."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

TaxonId = Union[int, str, None]
Synonym = tuple[str, str]
"""An old name and a new one."""


@dataclass(frozen=True)
class Label:
    """A species or another class, with every name that its source gives."""

    name: str
    scientific: str = ""
    common: str = ""
    code: str = ""

    @property
    def display(self) -> str:
        return f"{self.common} ({self.name})" if self.common and self.common != self.name else self.name

    @property
    def line(self) -> str:
        """The label as BirdNET's label files write it."""
        return f"{self.scientific}_{self.common}" if self.scientific and self.common else self.name


@dataclass(frozen=True)
class Taxon:
    """A resolved name, in Wildlife CSI's format. The last three ids come from its lineage."""

    taxon_id: TaxonId
    taxon: str
    rank: str
    species_id: TaxonId
    genus_id: TaxonId
    family_id: TaxonId
