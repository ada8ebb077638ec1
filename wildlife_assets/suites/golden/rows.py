"""Reads the cells of a golden set's rows: the file, and the names of its species."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wildlife_assets.config.loading import suggestion
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.manifests import EXACT_COLUMNS, SPECIES_COLUMNS
from wildlife_assets.media import s3
from wildlife_assets.suites.dataset import Dataset, Item, credit_line
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.species_labels import label_of, unify
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.tables.spreadsheet import as_typed
from wildlife_assets.taxonomy.codes import load_names
from wildlife_assets.taxonomy.ebird import EBird
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.synonyms import read_synonyms

_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "-", "#ref!", "#name?", "#value!"}


def cell(row: Record, column: str) -> str:
    text = row.cells.get(column)
    return "" if not text or text.casefold() in _NO_VALUE else " ".join(as_typed(text).split())


def _name_column(table: Table, name: str) -> str:
    """Picks `species`, else `label`, unless that holds a class's number or a kind of call beside a column of names."""
    column = "species" if _is_filled(table, "species") else "label"
    spans = _species_under(table, column)
    shared = sorted(given for given, names in spans.items() if given and len(names) > 1)
    if shared and " " in shared[0] and "scientific_name" not in table.columns:
        raise WildlifeError(
            f"{name}: rows whose {column} is {shared[0]} have different common names or codes. If they are one "
            f"species, give them one; if not, delete the column `{column}`."
        )
    return "" if shared or any(map(str.isdecimal, spans)) else column


def _is_filled(table: Table, column: str) -> bool:
    return any(cell(row, column) for row in table.records)


def _species_under(table: Table, column: str) -> dict[str, set[str]]:
    """Returns the species that the exact columns give for each value of another column."""
    spans: dict[str, set[str]] = defaultdict(set)
    for row in table.records:
        exact = next(filter(None, (cell(row, each) for each in EXACT_COLUMNS)), "")
        if exact:
            spans[cell(row, column)].add(name_key(exact))
    return spans


def item_of(row: Record, label: str, place: GoldenLocation) -> Item:
    id, source = place.locate(row["path"]) if row["path"] else ("", "")
    return Item(
        id=id,
        path=Path(source),
        uri=source if s3.is_uri(source) else "",
        place=row.place,
        row=row.number,
        label=label,
        sha256=cell(row, "sha256").lower(),
        person=cell(row, "person"),
        country=cell(row, "country"),
        group=cell(row, "group"),
        credit=credit_line(*(cell(row, column) for column in ("credit", "licence", "source"))),
    )


def names_in(table: Table, name: str) -> list[Label]:
    """Returns each row's species, with every name that the row gives it."""
    present = [column for column in SPECIES_COLUMNS if column in table.columns]
    spellings = [tuple(map(row.cells.get, present)) for row in table.records]
    distinct = dict(zip(spellings, table.records))
    columns = (_name_column(replace(table, records=list(distinct.values())), name), *EXACT_COLUMNS)
    labels = {key: label_of(*(cell(row, column) for column in columns)) for key, row in distinct.items()}
    return [labels[key] for key in spellings]


def unified_labels(
    labels: Sequence[Label], config: SuiteConfig, place: GoldenLocation, dataset: Dataset
) -> list[Label]:
    """Brings the labels to one for each species, and notes in the dataset the taxonomy and synonyms that did so."""
    taxonomy, synonyms = config.dataset.taxonomy, config.dataset.synonyms or place.find("synonyms")
    names = None
    if taxonomy:
        path = place.local(taxonomy)
        names = load_names(path)
        dataset.inputs.append(replace(names.account, source=taxonomy.rpartition("/")[2]))
        dataset.complete, dataset.taxonomy = names.complete, path if isinstance(names, EBird) else None
    if synonyms:
        dataset.synonyms = read_synonyms(place.local(synonyms), synonyms)
        dataset.inputs.append(InputRead(synonyms.rpartition("/")[2], "Synonyms", len(dataset.synonyms), "name"))
    dataset.files += [place.local(each) for each in (taxonomy, synonyms) if each and not s3.is_uri(each)]
    return unify(labels, names, dataset.synonyms)


def slices_in(table: Table, config: SuiteConfig, place: GoldenLocation, name: str) -> dict[str, dict[str, str]]:
    """Returns each file's value in each of the columns that results are to be broken down by."""
    columns = {
        name_key(text): column
        for names in (table.columns, table.headings)
        for text, column in zip(names, table.columns)
    }
    found: dict[str, dict[str, str]] = {}
    for wanted in config.slices:
        if (column := columns.get(name_key(wanted))) is None:
            known = suggestion(wanted, list(filter(None, table.headings or table.columns)))
            raise WildlifeError(f"{name} has no column {wanted} to slice by. Slices are columns of a manifest. {known}")
        values = found[wanted] = {}
        for row in table.records:
            id, value = place.locate(row["path"])[0], cell(row, column)
            if value and values.setdefault(id, value) != value:
                raise WildlifeError(f"{row.place}: {id} has both {values[id]} and {value} under {wanted}. Keep one.")
    return found
