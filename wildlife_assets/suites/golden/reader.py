"""Reads a user's own recordings or photos with their labels, and accounts for every file of their folder."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NeedsDetection, WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label
from wildlife_assets.core.progress import log
from wildlife_assets.formats.annotation_tables import AnnotationTable
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.formats.verifications import Verifications
from wildlife_assets.suites import coughs
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of
from wildlife_assets.suites.golden import annotated, folders, listing, pairing, photos
from wildlife_assets.suites.golden.checks import add_checked
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import cell, item_of, names_in, slices_in, unified_labels
from wildlife_assets.suites.golden.sources import find_sources
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.keys import name_key

_TO_DETECT = (
    "To judge every detection at a cut-off, set `task: detection` in a suite, "
    "or give `orpheus-model-eval` `--task detection`."
)
_SHORTEST_GRID_S = 1.0
"""Verified stretches that are shorter are boxes around calls, and no model's windows."""


def read(config: SuiteConfig, workspace: Workspace, *, by_segment: bool) -> Dataset:
    return _Reader(config, GoldenLocation(config.dataset.path or "", workspace), by_segment).read()


class _Reader:
    """Reads one set for one task, from whichever kind of labels it has."""

    def __init__(self, config: SuiteConfig, place: GoldenLocation, by_segment: bool) -> None:
        self._config, self._place, self._by_segment = config, place, by_segment
        self._excluded = set(config.dataset.exclude)
        self._sources = find_sources(place, self._excluded)
        self._name = next(iter(self._sources.manifests), place.manifest or place.folder)
        self._unjudged: dict[str, str] = {}
        """Why each file that the labels name is not judged."""

    def read(self) -> Dataset:
        sources = self._sources
        if sources.manifests:
            dataset = self._listed(sources.manifests[self._name], "the manifest, which does not say who gave them")
        elif sources.tables:
            dataset = self._annotated(sources.tables.values())
        elif sources.verifications:
            dataset = self._verified(sources.verifications.values())
        else:
            dataset = self._from_folders()
        self._account_for_the_rest(dataset)
        return dataset

    def _from_folders(self) -> Dataset:
        media = listing.media_files(self._place)
        review = folders.review_folders(self._place, media) if self._config.attribute == SPECIES else None
        if review:
            return self._verified([review])
        if self._sources.unread_export:
            raise WildlifeError(self._sources.unread_export)
        by_station = folders.station_folders(self._place, media)
        manifest = by_station or folders.species_folders(self._place, media, self._sources.why_none())
        names = {row["label"] for row in manifest.table.records}
        self._needs_detection(annotated.why_folders_are_not_naming(names, media.modality == "image"))
        self._needs_detection(annotated.why_not_naming(by_station) if by_station else None)
        return self._listed(manifest, "the names of the folders")

    def _listed(self, manifest: Manifest, unstated: str) -> Dataset:
        manifest, self._unjudged = photos.without_unjudged(manifest)
        table = manifest.table
        if not table.records:
            what = "has no labels that a person gave" if self._unjudged else "lists no files"
            raise WildlifeError(f"{self._name} {what}. Add a row for each, with its path and its label.")
        label_source = ", ".join(sorted({row["label_source"] for row in table.records} - {""})) or unstated
        with self._unless_for_detection(manifest):
            dataset = (self._several_a_file if self._by_segment else self._one_a_file)(manifest, label_source)
            dataset.slices = slices_in(table, self._config, self._place, self._name)
        self._mind_further_species(manifest)
        photos.add_cameras_and_sequences(dataset, table, self._place)
        photos.add_lineages(dataset, table)
        dataset.files += [Path(self._place.beside(name)) for name in manifest.companions if not self._place.remote]
        dataset.left_out += manifest.left_out + listing.left_out(self._unjudged, dataset.modality, self._unjudged)
        return dataset

    def _mind_further_species(self, manifest: Manifest) -> None:
        """Detection would count such a species as absent. Naming has room for only one, and passes over it."""
        if column := manifest.further_species:
            said = (
                f"{self._name} seems to name further species under {column}, which is not read. To have them judged, "
                "give each species a row of its own. Otherwise rename that column."
            )
            if self._by_segment:
                raise WildlifeError(said)
            log.warning("%s", said)

    def _annotated(self, tables: Collection[AnnotationTable]) -> Dataset:
        self._needs_detection("has annotation tables")
        dataset = self._dataset("the annotation tables, which do not say who made them", (t.account for t in tables))
        dataset.grid_s = next((table.grid_s for table in tables if table.grid_s), None)
        self._use_own_taxonomy(tables)
        if not self._place.manifest:
            listing.media_files(self._place)  # refuses recordings that are lost or cannot be read
        try:
            items = pairing.annotated_items(tables, self._place, dataset, self._excluded)
        except WildlifeError as error:
            raise WildlifeError(f"{error}\n{self._sources.why_none().strip()}".strip()) from None
        return self._without_manifest(dataset, items)

    def _verified(self, tables: Collection[Verifications]) -> Dataset:
        self._needs_detection("has a yes or no for single species")
        label_source = "verifications, so only the verified species of the verified segments are judged"
        dataset = self._dataset(label_source, (table.account for table in tables))
        spans = ((each.start_s, each.end_s) for table in tables for each in table.answers)
        length = annotated.usual_length((start, end) for start, end in spans if start is not None and end)
        dataset.grid_s = length if length and length >= _SHORTEST_GRID_S else None
        return self._without_manifest(dataset, pairing.verified_items(tables, self._place, dataset))

    def _without_manifest(self, dataset: Dataset, items: list[Item]) -> Dataset:
        slices_in(Table((), []), self._config, self._place, self._name)  # refuses any slice, since there are no columns
        return self._with_annotated(dataset, items, {})

    def _several_a_file(self, manifest: Manifest, label_source: str) -> Dataset:
        dataset = self._dataset(label_source, [manifest.account])
        from_folders = not self._sources.manifests
        items, labels = annotated.listed_items(manifest, self._config, self._place, dataset, from_folders=from_folders)
        return self._with_annotated(dataset, items, labels)

    def _with_annotated(self, dataset: Dataset, items: list[Item], labels: dict[str, Label]) -> Dataset:
        items = annotated.in_suite_names(items, labels, self._config, self._place, dataset)
        add_checked(dataset, items, self._place, self._excluded)
        return dataset

    def _one_a_file(self, manifest: Manifest, label_source: str) -> Dataset:
        table = manifest.table
        attribute = attribute_of(self._config, _offered(manifest, self._config), self._name)
        dataset = self._dataset(label_source, [manifest.account], attribute)
        if attribute in coughs.CLASSES:
            labels = [_cough(row, attribute) for row in table.records]
        else:
            labels = unified_labels(names_in(table, self._name), self._config, self._place, dataset)
        rows = zip(table.records, labels)
        items = [photos.with_any_person(item_of(row, label.name, self._place), row) for row, label in rows]
        add_checked(dataset, self._known(items, dataset), self._place, self._excluded)
        _add_classes(dataset, labels)
        several = annotated.label_of_several(dataset.labels) if self._sources.manifests else None
        self._needs_detection(several and f"has the label {several}")
        return dataset

    def _known(self, items: list[Item], dataset: Dataset) -> list[Item]:
        """Leaves out the coughs whose class nobody could tell."""
        unknown = {item.id for item in items if dataset.attribute in coughs.CLASSES and item.label == "unknown"}
        if unknown:
            dataset.left_out["label is unknown"] += len(unknown)
            self._excluded |= unknown
        return [item for item in items if not (item.id in unknown and item.label == "unknown")]

    def _dataset(self, label_source: str, accounts: Iterable[InputRead], attribute: str = SPECIES) -> Dataset:
        place = self._place
        dataset = (coughs.dataset if attribute in coughs.CLASSES else Dataset)(self._name, attribute, label_source)
        dataset.inputs = _by_format(accounts, place.name)
        if not place.remote:
            beside = [place.beside(each) for each in ("synonyms.csv", ACCEPTED_FILE)]
            dataset.files = list(map(Path, dict.fromkeys([self._name, *beside, *self._sources.places])))
        return dataset

    def _use_own_taxonomy(self, tables: Iterable[AnnotationTable]) -> None:
        """Takes the table of codes that a published collection comes with, unless another is given."""
        stem = next((table.taxonomy for table in tables if table.taxonomy), None)
        if stem and not self._config.dataset.taxonomy:
            given = self._config.dataset.model_copy(update={"taxonomy": self._place.find(stem)})
            self._config = self._config.model_copy(update={"dataset": given})

    def _needs_detection(self, why: str | None, said: str = "") -> None:
        config = self._config
        if why and not self._by_segment and config.attribute == SPECIES:
            raise NeedsDetection(f"{self._name} {why}, which `task: {config.task}` cannot express. {_TO_DETECT}{said}")

    @contextmanager
    def _unless_for_detection(self, manifest: Manifest) -> Iterator[None]:
        """Refuses a manifest that only detection can express, and adds whatever else the block finds wrong with it."""
        why = annotated.why_not_naming(manifest) if self._sources.manifests and not self._by_segment else None
        try:
            yield
        except NeedsDetection:
            raise
        except WildlifeError as error:
            self._needs_detection(why, f" {error}")
            raise
        self._needs_detection(why)
        if self._config.task == "naming" and _is_made_for_detection(manifest.table):
            warning = "%s has times or a class for no species, which `naming` does not use as such. %s"
            log.warning(warning, self._name, _TO_DETECT)

    def _may_list(self) -> bool:
        """A manifest that is given by its path is a whole set, and one on S3 needs no right to list the bucket."""
        place = self._place
        return not (place.manifest and (place.remote or place.is_one_file))

    def _unused(self, dataset: Dataset) -> list[str]:
        used = [*(item.uri or item.path for item in dataset.items), *dataset.files, *self._sources.places]
        used += map(self._place.beside, (*self._excluded, *self._unjudged))
        known = {os.path.normpath(str(each)) for each in used}
        try:
            return [name for name, at in self._place.everything().items() if os.path.normpath(at) not in known]
        except PermissionError:  # such as lost+found, which only a set with a manifest can have come this far with
            return []

    def _account_for_the_rest(self, dataset: Dataset) -> None:
        """Notes the folder's files that are not judged."""
        place = self._place
        if self._sources.manifests and not self._may_list():
            return
        rest = self._unused(dataset)
        if place.manifest:  # it settles what the labels are, so other tables are of no concern
            rest = listing.of_modality(rest, dataset.modality)
        elif self._sources.manifests:
            folders.refuse_if_they_disagree(dataset, listing.of_modality(rest, dataset.modality))
        dataset.left_out += listing.left_out(rest, dataset.modality, self._sources.passed_over)


def _by_format(accounts: Iterable[InputRead], folder: str) -> list[InputRead]:
    """Joins the accounts of files that were read alike."""
    alike = defaultdict(list)
    for account in accounts:
        alike[account.format, tuple(account.columns.items())].append(account)
    return [
        replace(first, source=folder, count=first.count + sum(each.count for each in more), files=len(more) + 1)
        if more
        else first
        for first, *more in alike.values()
    ]


def _add_classes(dataset: Dataset, labels: Iterable[Label]) -> None:
    attribute, used = dataset.attribute, {item.label for item in dataset.items}
    dataset.labels = {label.name: label for label in labels if label.name in used}
    if attribute == "worrying" or (attribute == "type" and dataset.labels.keys() <= {"dry", "wet"}):
        dataset.labels = coughs.labels(attribute)
    elif dataset.taxonomy:
        _add_lineages(dataset, dataset.taxonomy)


def _add_lineages(dataset: Dataset, taxonomy: Path) -> None:
    ebird = load_ebird(taxonomy)
    found = {name: ebird.resolve(name) or ebird.resolve(label.common) for name, label in dataset.labels.items()}
    dataset.lineages = {name: taxon for name, taxon in found.items() if taxon}


def _is_made_for_detection(table: Table) -> bool:
    names = {row[column] for row in table.records for column in ("label", "species", "scientific_name", "common_name")}
    return "start" in table.columns or any(name_key(name) in ("nocall", "noise", "empty", "blank") for name in names)


def _offered(manifest: Manifest, config: SuiteConfig) -> list[str]:
    offered = [name for name in coughs.CLASSES if name in manifest.table.columns]
    if "label" in manifest.table.columns and config.attribute and config.attribute in coughs.CLASSES:
        offered.append(config.attribute)
    return ([SPECIES] if manifest.names_species else []) + offered


def _cough(row: Record, attribute: str) -> Label:
    return Label(class_meant(cell(row, attribute if attribute in row.cells else "label"), attribute))
