"""Finds what labels a golden set: a manifest, annotation tables, verifications, or the names of its folders."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Union

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.core.errors import WildlifeError, either, some
from wildlife_assets.core.files import read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.formats import camtrap_dp
from wildlife_assets.formats.annotation_tables import AnnotationTable, NoLabels
from wildlife_assets.formats.entry import InputFile, own_signatures, recognise
from wildlife_assets.formats.known import CAMERA_TRAP_FORMATS, LABEL_FORMATS, MANIFEST_FORMATS, VERIFICATION_FORMATS
from wildlife_assets.formats.manifests import PLAIN_EXAMPLE, Manifest, flag_columns, read_plain
from wildlife_assets.formats.truth import has_a_score_for_each_class, has_own_truth, sign_of_results
from wildlife_assets.formats.verifications import Verifications, refuse_unclear_checks
from wildlife_assets.media.kinds import names_media
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.tables.reader import SUFFIXES, Record

Labels = Union[Manifest, AnnotationTable, Verifications]
CORRECTED = "manifest.corrected.csv"
"""What `wildlife relabel` makes of another tool's labels. It does not count while those are there."""
_TEXT_TABLES = (".txt", ".csv", ".tsv", ".xlsx")
_REPORT = re.compile(r"# (PASSED|REGRESSED|INCOMPLETE|UNGATED): ")
_OWN_KEY = re.compile(r'"(tasks_hash|overall_accuracy)" *:')
_LISTS_PHOTOS = re.compile(r"^(media\.|[^/]*images[^/]*\.csv)")
_RESULTS = "a model's results, which have scores"
_NO_LABELS = "tables that give no labels"


class _IsResults(WildlifeError):
    """A file holds a model's results."""


@dataclass
class Sources:
    """The files that label a set, by their place. There is at most one kind; with none, its folders' names do."""

    manifests: dict[str, Manifest] = field(default_factory=dict)
    tables: dict[str, AnnotationTable] = field(default_factory=dict)
    verifications: dict[str, Verifications] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    """Why each other table is no source, by its path in the folder."""
    unlabelled: NoLabels | None = None
    """The fault of a Raven table with no labels. It does no harm where it marks the calls of a folder's species."""
    unrecognised: str = ""
    """The first table of no known format, and its columns."""
    unread_export: str = ""
    """Why a camera-trap export was passed over. The folders beside one are cameras, and must not pass for species."""

    @property
    def places(self) -> list[str]:
        return [*self.manifests, *self.tables, *self.verifications]

    @property
    def companions(self) -> list[str]:
        return [name for manifest in self.manifests.values() for name in manifest.companions]

    def add(self, place: str, labels: Labels) -> None:
        if isinstance(labels, Manifest):
            self.manifests[place] = labels
        elif isinstance(labels, AnnotationTable):
            self.tables[place] = labels
        else:
            self.verifications[place] = labels

    def pass_over(self, name: str, file: InputFile) -> None:
        self.passed_over[name] = _NO_LABELS
        if file.is_table and not self.unrecognised:
            self.unrecognised = f" {name} is no table of labels. {file.columns_found()} {PLAIN_EXAMPLE}"

    def why_none(self) -> str:
        """Names the files that a person may have meant as labels, as the end of a refusal."""
        results = [name for name, reason in self.passed_over.items() if reason == _RESULTS]
        scored = f" These have scores, so they are taken for a model's results: {some(results, 5)}." if results else ""
        return scored + (f" {self.unlabelled}" if self.unlabelled else self.unrecognised)


def find_sources(place: GoldenLocation, excluded: Collection[str] = ()) -> Sources:
    """Reads the table that the set is given or named by, or else looks into every table of its folder."""
    sources = Sources()
    if place.manifest:
        given = table_given(place)
        file = InputFile(place.local(given), given)
        sources.add(given, _recognised(file, is_given=True) or read_manifest(file))
        return sources
    # An export's list of photos comes first, since it names the other tables that belong to it.
    for name in sorted(filter(_may_be_table, place.files()), key=lambda name: not _LISTS_PHOTOS.search(name)):
        if name not in excluded and name not in sources.companions:
            _look_into(name, place, sources)
    _settle(sources, place)
    return sources


def table_given(place: GoldenLocation) -> str:
    """Returns the table that a set is given by. Any file of a Camtrap DP package stands for its list of media."""
    given = str(place.manifest)
    is_of_package = posixpath.basename(given) in (camtrap_dp.PACKAGE, camtrap_dp.OBSERVATIONS)
    return (place.find("media") if is_of_package and not place.remote else None) or given


def _may_be_table(name: str) -> bool:
    return name.lower().endswith(_TEXT_TABLES) if "/" in name else name.lower().removesuffix(".gz").endswith(SUFFIXES)


def read_manifest(file: InputFile) -> Manifest:
    found = recognise(file, own_signatures(MANIFEST_FORMATS, file))
    if found:
        return found.read()
    manifest = read_plain(file)
    if manifest.names_species:
        refuse_unclear_checks(manifest.table)
    return manifest


def _recognised(file: InputFile, *, is_given: bool) -> Labels | None:
    """Reads verifications or an annotation table. It refuses results, and returns None for any other file."""
    checked = file.is_table and recognise(file, VERIFICATION_FORMATS)
    if checked:
        return checked.read()
    sign = sign_of_results(file)
    if sign and not (is_given and has_own_truth(file)):
        raise _IsResults(
            f"{file.name} has {sign}, so it is taken for a model's results and not for labels. If a person checked "
            "its rows, say yes or no for each in a column `verify`. If a person made them, delete the scores."
        )
    table = file.is_table and recognise(file, LABEL_FORMATS)
    return table.read() if table else None


def _look_into(name: str, place: GoldenLocation, sources: Sources) -> None:
    file = _opened(name, place)
    if file and _is_our_own(file):
        return
    try:
        labels = file and (_recognised(file, is_given=False) or _as_manifest(file, name))
    except _IsResults as error:
        sources.passed_over[name] = _RESULTS
        sources.unread_export = str(error) if file and _is_an_export(file) else sources.unread_export
        return
    except NoLabels as error:
        sources.unlabelled, labels = error, None
    if labels:
        sources.add(place.beside(name), labels)
    elif file:
        sources.pass_over(name, file)
        if "/" in name and _is_an_export(file):
            sources.unread_export = (
                f"{file.name} is a camera-trap export, which is read only at the top of a set's folder. "
                "Give that file's own folder, or export one table for all cameras."
            )
    else:
        sources.passed_over[name] = "tables that cannot be read"


def _is_an_export(file: InputFile) -> bool:
    return file.is_table and not file.json and bool(recognise(file, CAMERA_TRAP_FORMATS))


def _is_our_own(file: InputFile) -> bool:
    """Tells a report, a saved baseline, even one that a merge has damaged, or the accepted falls."""
    text = file.text or ""
    if file.short_name.lower().endswith(".json"):
        return bool(_OWN_KEY.search(text)) or file.short_name == ACCEPTED_FILE or "accepted" in file.json
    return bool(_REPORT.match(text))


def _opened(name: str, place: GoldenLocation) -> InputFile | None:
    """Opens a table. An unreadable one that could be the manifest stops the run, or the folders would overrule it."""
    path = place.local(place.beside(name))
    try:
        return InputFile(path, place.beside(name))
    except WildlifeError as error:
        if "/" in name or not _could_list_media(name, place):
            return None
        raise WildlifeError(f"{error} If it is no manifest, move it out of the folder.") from None


def _could_list_media(name: str, place: GoldenLocation) -> bool:
    try:
        data = read_bytes(place.local(place.beside(name)), TABLE_BYTES)
    except WildlifeError:
        return True
    return name.lower().endswith(".xlsx") or names_media(data.replace(b"\0", b"").decode("latin-1"))


def _as_manifest(file: InputFile, name: str) -> Manifest | None:
    """Reads a table at the top of the folder, if it lists media."""
    if "/" in name or (name != camtrap_dp.MEDIA and file.text is not None and not names_media(file.text)):
        return None
    try:
        manifest = read_manifest(file)
    except WildlifeError as error:
        if recognise(file, own_signatures(MANIFEST_FORMATS, file)):
            raise
        raise WildlifeError(f"{error}\n{PLAIN_EXAMPLE} If it is no manifest, move it out of the folder.") from None
    if has_a_score_for_each_class(manifest.table):
        raise _IsResults
    rows = manifest.table.records
    return manifest if any(names_media(row["path"]) for row in rows) and not all(map(_is_a_record, rows)) else None


def _is_a_record(row: Record) -> bool:
    """Tells a row of camtrapR's record table, which lists only some of the photos of the species' folders."""
    folder = posixpath.basename(row["directory"].replace("\\", "/"))
    return "date_time_original" in row.cells and folder == row["species"] and "/" not in row["path"]


def _settle(sources: Sources, place: GoldenLocation) -> None:
    """Leaves one kind of source. Where two kinds give labels, it is not for us to choose."""
    # An empty file is an annotation table only beside others, as Audacity saves a silent recording's.
    if not any(table.has_rows for table in sources.tables.values()):
        _pass_over(sources, sources.tables, place)
    elif sources.unlabelled:
        raise sources.unlabelled
    kinds = [next(iter(kind)) for kind in (sources.tables, sources.verifications) if kind]
    if kinds and not any(map(_gives_labels, sources.manifests.values())):
        _pass_over(sources, sources.manifests, place)
    if len(sources.manifests) > 1:
        sources.manifests.pop(place.beside(CORRECTED), None)
    candidates = [*sources.manifests, *kinds]
    if len(candidates) > 1:
        raise WildlifeError(
            f"It is unclear which to use: {either(candidates)}. Give that file's own path, or move the others out."
        )


def _gives_labels(manifest: Manifest) -> bool:
    return manifest.names_species or bool(flag_columns(manifest.table))


def _pass_over(sources: Sources, kind: dict[str, Manifest] | dict[str, AnnotationTable], place: GoldenLocation) -> None:
    sources.passed_over.update({place.name_of(each): _NO_LABELS for each in kind})
    kind.clear()
