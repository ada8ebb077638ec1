"""Brings two models' classes to one name for each species, since a field set has no names of its own."""

from __future__ import annotations

from collections.abc import Iterable

from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex


def common_names(tasks: TaskSet, baseline: Iterable[str], candidate: Iterable[str]) -> dict[str, Label]:
    """Returns the species of each class that either model reports.

    The baseline's name is kept, so that each update meets the same questions. It gives way only to a scientific name.
    """
    old, new = ({line: _label(line, tasks) for line in sorted(lines)} for lines in (baseline, candidate))
    found = _merged(old)
    index = LabelIndex(set(found.values()), tasks.synonyms)
    matched = dict(zip(new, index.match_all(list(new.values()))))
    fuller = {
        known: new[line] for line, known in matched.items() if known and new[line].scientific and not known.scientific
    }
    found.update({line: known for line, known in matched.items() if known})
    found.update(_merged({line: label for line, label in new.items() if not matched[line]}))
    return {line: fuller.get(label, label) for line, label in found.items()}


def _label(line: str, tasks: TaskSet) -> Label:
    label = parse_label(line)
    return tasks.complete(label) or label


def _merged(labels: dict[str, Label]) -> dict[str, Label]:
    """Gives one label to the classes of one model that have one name."""
    first: dict[str, Label] = {}
    return {line: first.setdefault(label.name, label) for line, label in labels.items()}
