"""The rows behind a verdict on a field set: each species' change, the answers, the questions and some examples."""

from __future__ import annotations

from itertools import islice

from wildlife_assets.core.files import Row
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.field.detections import Detection
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.field import GROUPS
from wildlife_assets.stats.survey import Figure
from wildlife_assets.verdicts.pictures import Pictures

_EXAMPLES_A_GROUP = 3
_SPECIES_WITH_EXAMPLES = 15


def by_change(field: FieldComparison) -> list[Figure]:
    """Orders the species for a reader: those that are worse, those in doubt, and then by their net loss."""
    rank = {"worse": 0, "cannot tell": 1}

    def order(figure: Figure) -> tuple[int, bool, int, int]:
        finding = rank.get(figure.evidence.finding, 2) if figure.is_judged else 3
        changed = figure.lost + figure.gained
        return finding, not changed, min(figure.gained - figure.lost, 0), -changed

    return sorted(field.survey.species.values(), key=order)


def figure_columns(figure: Figure) -> Row:
    """Returns a species' counts and estimates. A species with too few detections has no finding of its own."""
    evidence = figure.evidence
    low, high = evidence.interval if figure.is_judged else (None, None)
    return {
        "both": figure.both,
        "lost": figure.lost,
        "gained": figure.gained,
        "answers": evidence.answers,
        "finding": evidence.finding if figure.is_judged else None,
        "change_low": low,
        "change_high": high,
        **dict(zip(("baseline_f1", "f1"), evidence.estimate() or (None, None))),
    }


def field_changes(field: FieldComparison) -> list[Row]:
    """Returns the rows of `field_changes`: each species on the whole set, and then in each slice."""
    whole = [{"species": figure.species, **figure_columns(figure)} for figure in by_change(field)]
    return [{**row, "name": field.short(row["species"])} for row in (*whole, *field.slices())]


def question(detection: Detection) -> Row:
    start, end = detection.span or (None, None)
    return {"path": detection.task.task_id, "start": start, "end": end, "label": detection.species}


def verifications(field: FieldComparison) -> list[Row]:
    """Returns the rows of `verifications`: the answers that are about a detection of either run."""
    found = ((field.detections.find(key, species), present) for (species, key), present in field.answers.items())
    rows = [{**_located(each), "present": present} for each, present in found if each]
    return sorted(rows, key=lambda row: (row["species"], row["task_id"], row["start_s"] or 0))


def field_examples(field: FieldComparison, pictures: Pictures) -> list[Row]:
    """Returns the rows of `field_examples`: a few lost and gained detections of the species that changed most."""
    rows = []
    changed = [figure for figure in by_change(field) if figure.lost + figure.gained]
    for position, figure in enumerate(changed[:_SPECIES_WITH_EXAMPLES]):
        for draw in figure.draws[GROUPS.index("lost") :]:
            # Those that were answered, and then the last of the draw, which the page is least likely to ask about.
            unasked = (at for at in reversed(range(len(draw.keys))) if at not in draw.answers)
            chosen = [*sorted(draw.answers), *islice(unasked, _EXAMPLES_A_GROUP)][:_EXAMPLES_A_GROUP]
            for at in chosen:
                detection = field.detections.find(int(draw.keys[at]), figure.species)
                assert detection
                more = {"present": draw.answers.get(at), "position": position, "of_group": len(draw.keys)}
                rows.append({**_located(detection), **_shown(detection, field, pictures), **more})
    return rows


def _located(detection: Detection) -> Row:
    start, end = detection.span or (None, None)
    place = {"task_id": detection.task.task_id, "start_s": start, "end_s": end}
    return {"species": detection.species, "change": detection.group, **place}


def _shown(detection: Detection, field: FieldComparison, pictures: Pictures) -> Row:
    name = field.short(detection.species)
    return {"name": name, "modality": field.tasks.modality, "media": pictures.of(detection.task)}


def field_tables(verdict: Judgement, results: Results | None) -> dict[str, list[Row]]:
    """Returns the rows of each table that is a field set's own."""
    field = verdict.unlabelled
    if not (field and results):
        return {"field_changes": [], "verifications": [], "field_examples": []}
    examples = field_examples(field, Pictures(results, verdict.against))
    return {"field_changes": field_changes(field), "verifications": verifications(field), "field_examples": examples}
