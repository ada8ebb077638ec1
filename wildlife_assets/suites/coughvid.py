"""Reads COUGHVID as published: metadata_compiled.csv beside <uuid>.webm, .ogg or .wav files."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from wildlife_assets.config.suite import LabelRule, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.suites import coughs
from wildlife_assets.suites.coughs import Worrying
from wildlife_assets.suites.dataset import Dataset, Item, attribute_of, find_file
from wildlife_assets.tables.reader import Record, read_table

_ILLNESS = ("upper_infection", "lower_infection", "obstructive_disease", "COVID-19", "severe")
_COLUMNS = {"type": "cough_type", "severity": "severity"}
_SUFFIXES = (".wav", ".ogg", ".webm")


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    rule = config.dataset.rule
    by_experts = rule.source != "self-reported"
    attribute, worrying, source = _labelled_by(config, by_experts)
    folder = workspace.path(config.dataset.path or "")
    metadata = find_file(folder, ["metadata_compiled.csv", "metadata_compiled*.csv"], "COUGHVID as downloaded")
    table = read_table(metadata, ["uuid", "quality_1" if by_experts else "status"])
    experts = [match[1] for column in table.columns if (match := re.fullmatch(r"quality_(\d+)", column))]
    files = _recordings(metadata.parent)
    dataset = coughs.dataset(metadata, attribute, source)
    dataset.files, dataset.inputs = [metadata], [InputRead(metadata.name, "COUGHVID", len(table.records), "row")]
    for row in table.records:
        votes = (
            [_vote(row, each, attribute, worrying) for each in experts]
            if by_experts
            else [worrying.vote([row["status"]])]
        )
        tally = Counter(filter(None, votes))
        if reason := _why_not(row, experts, tally, rule):
            dataset.left_out[reason] += 1
            continue
        path = files.get(row["uuid"], metadata.parent / f"{row['uuid']}.webm")
        dataset.items.append(Item(row["uuid"], path, row.place, tally.most_common(1)[0][0], person=_person(row)))
    return dataset


def _labelled_by(config: SuiteConfig, by_experts: bool) -> tuple[str, Worrying, str]:
    """Returns what the labels are of, the rule for `worrying`, and their source in words."""
    rule = config.dataset.rule
    if by_experts:
        attribute = attribute_of(config, coughs.CLASSES, "COUGHVID")
        worrying = Worrying.of(rule, _ILLNESS, ["healthy_cough"], ["mild", "pseudocough"])
        source = f"expert physicians' ratings ({rule.agreement}, quality at least {rule.min_quality})"
    else:
        attribute = attribute_of(config, ["worrying"], "COUGHVID's self-reported status")
        worrying = Worrying.of(rule, ["symptomatic", "COVID-19"], ["healthy"])
        source = "self-reported status, not checked by an expert"
    return attribute, worrying, f"{source}; {worrying}" if attribute == "worrying" else source


def _recordings(folder: Path) -> dict[str, Path]:
    patterns = (f"{depth}*{suffix}" for suffix in _SUFFIXES for depth in ("*/", ""))
    return {path.stem: path for pattern in patterns for path in sorted(folder.glob(pattern))}


def _vote(row: Record, expert: str, attribute: str, worrying: Worrying) -> str | None:
    if attribute == "worrying":
        return worrying.vote([row[f"diagnosis_{expert}"], row[f"severity_{expert}"]])
    value = row[f"{_COLUMNS[attribute]}_{expert}"].casefold()
    return value if value in coughs.CLASSES[attribute] else None


def _why_not(row: Record, experts: list[str], tally: Counter[str], rule: LabelRule) -> str | None:
    qualities = [coughs.QUALITY.get(row[f"quality_{expert}"].casefold()) for expert in experts]
    if any(quality is not None and quality < coughs.QUALITY[rule.min_quality] for quality in qualities):
        return "poor quality or no cough"
    if not tally:
        return "no self-reported status" if rule.source == "self-reported" else "no expert label"
    votes, leading = sum(tally.values()), max(tally.values())
    agreed = leading == votes if rule.agreement == "unanimous" else leading * 2 > votes
    return None if agreed else "experts disagree"


def _person(row: Record) -> str:
    """Guesses who coughed. COUGHVID has no person id, so recordings of one place, age and gender count as one's."""
    traits = [row[column].removesuffix(".0") for column in ("latitude", "longitude", "age", "gender")]
    return "/".join(traits) if row["latitude"] else ""
