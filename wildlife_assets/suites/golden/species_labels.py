"""Brings the names that a manifest's rows give into one label for each species."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from wildlife_assets.core.labels import Label, Synonym
from wildlife_assets.taxonomy.codes import Codes
from wildlife_assets.taxonomy.ebird import EBird
from wildlife_assets.taxonomy.keys import as_scientific, name_key, parse_label
from wildlife_assets.taxonomy.names import LabelIndex
from wildlife_assets.taxonomy.synonyms import Synonyms

_SEVERAL = re.compile(r"""[,;|\[\]"]|(?<=[\[ ,])'|'(?=[\],])""")


def split_names(text: str) -> list[str]:
    """Splits a cell that lists several species, with commas, semicolons or bars, or as Python prints a list."""
    return list(filter(None, map(str.strip, _SEVERAL.split(text))))


def _lists_several(text: str) -> bool:
    """Tells `Scientific_Common,Scientific_Common` from one such name with a comma, as in `Vulpes vulpes_Fox, red`."""
    first, *later = split_names(text) or [""]
    if not (later and parse_label(first).common):
        return False
    return bool(re.search(r"[;|\[]|,\S", text)) or any(parse_label(name).common for name in later)


def label_of(given: str, scientific: str, common: str, code: str) -> Label:
    """Makes the label of a row's cells. A list of several species stays whole, as its name."""
    if _lists_several(scientific or given):
        return Label(scientific or given)
    return _one_species(parse_label(given), parse_label(scientific), common, code)


def _one_species(parsed: Label, formal: Label, common: str, code: str) -> Label:
    scientific = as_scientific(formal.name) or parsed.scientific
    common = common or formal.common or parsed.common or (parsed.name if scientific else "")
    return Label(scientific or parsed.name or common or code, scientific, common, code)


def unify(labels: Sequence[Label], table: EBird | Codes | None, synonyms: Sequence[Synonym]) -> list[Label]:
    """Returns each row's label. Rows that spell one species in different ways get the commonest spelling."""
    full = _completed(labels, table)
    spellings: dict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[name_key(full[label].name)][full[label]] += 1
    usual = {key: _usual(seen) for key, seen in spellings.items()}
    lumps = lumped(list(usual.values()), synonyms)
    chosen = [usual[name_key(full[label].name)] for label in labels]
    return [lumps.get(label, label) for label in chosen]


def _completed(labels: Sequence[Label], table: EBird | Codes | None) -> dict[Label, Label]:
    """Adds to each label the names that it lacks, from the table or else from a row that gives several."""
    distinct = sorted(set(labels), key=lambda label: (label.name, label.common, label.code))
    full = {label: (table and table.complete(label)) or label for label in distinct}
    index = LabelIndex({label.name: label for label in full.values() if label.scientific}.values())
    return {given: label if label.scientific else index.find(label.name) or label for given, label in full.items()}


def _usual(seen: Counter[Label]) -> Label:
    ranked = sorted(seen, key=lambda label: (-seen[label], label.name, label.common, label.code))
    common, code = (next(filter(None, (getattr(label, name) for label in ranked)), "") for name in ("common", "code"))
    return replace(ranked[0], common=common, code=code)


def lumped(labels: Sequence[Label], synonyms: Sequence[Synonym]) -> dict[Label, Label]:
    """Maps labels that the synonyms make one species to that species. A mere rename leaves the tasks alone."""
    known = Synonyms(synonyms)
    groups: dict[Label, list[Label]] = defaultdict(list)
    for label in labels if synonyms else []:
        if today := known.today(label):
            groups[today].append(label)
    return {
        label: LabelIndex(members).find(today.name) or today
        for today, members in groups.items()
        for label in members
        if len(members) > 1
    }
