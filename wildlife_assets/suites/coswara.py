"""Reads Coswara as published: combined_data.csv, annotations/ and <date>/<id>/cough-*.wav."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.suites import coughs
from wildlife_assets.suites.dataset import Dataset, Item, attribute_of, find_file
from wildlife_assets.tables.reader import read_table

_RECORDINGS = ("cough-heavy", "cough-shallow")
_ILL = ("positive_mild", "positive_moderate", "resp_illness_not_identified")
_WELL = ("healthy", "no_resp_illness_exposed")
_UNCLEAR = ("positive_asymp", "recovered_full", "under_validation")


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    rule = config.dataset.rule
    attribute = attribute_of(config, ["worrying"], "Coswara")
    if rule.source == "expert":
        raise WildlifeError("Coswara has no expert labels, only a self-reported status. Remove `dataset.rule.source`.")
    worrying = coughs.Worrying.of(rule, _ILL, _WELL, _UNCLEAR)
    table = find_file(workspace.path(config.dataset.path or ""), ["combined_data.csv"], "Coswara as downloaded")
    root = table.parent
    folders = _participants(root)
    too_poor = _rated_below(root, coughs.QUALITY[rule.min_quality])
    label_source = f"self-reported status, not checked by an expert; {worrying}"
    # Two coughs of one person are not independent, which the confidence interval assumes.
    dataset = coughs.dataset(table, attribute, label_source, per_person=1)
    dataset.files = [table, *sorted(root.glob("annotations/*.csv"))]
    rows = read_table(table, ["id", "covid_status"]).records
    dataset.inputs = [InputRead(table.name, "Coswara", len(rows), "row")]
    for row in rows:
        person, label = row["id"], worrying.vote([row["covid_status"]])
        for name in _RECORDINGS:
            if label is None:
                dataset.left_out["status says nothing about the cough"] += 1
            elif person not in folders and config.dataset.missing_audio != "error":
                # Coswara comes as one archive a date, and few people extract them all.
                dataset.left_out["participant's audio is not extracted"] += 1
            elif f"{person}_{name}" in too_poor:
                dataset.left_out["poor quality"] += 1
            else:
                path = folders.get(person, root / person) / f"{name}.wav"
                dataset.items.append(Item(f"{person}/{name}.wav", path, row.place, label, person=person))
    return dataset


def _participants(root: Path) -> dict[str, Path]:
    found = (path.parent for depth in (1, 2, 3) for path in sorted(root.glob("*/" * depth + "cough-*.wav")))
    folders = {folder.name: folder for folder in found}
    if not folders:
        raise WildlifeError(
            f"{root} holds no <date>/<id>/cough-heavy.wav: the audio is missing. Extract Coswara's archives."
        )
    return folders


def _rated_below(root: Path, least: int) -> set[str]:
    return {
        row["filename"]
        for path in root.glob("annotations/cough-*_labels.csv")
        for row in read_table(path, ["filename", "quality"]).records
        if row["quality"].isdecimal() and int(row["quality"]) < least
    }
