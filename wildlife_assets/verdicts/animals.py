"""Words what the models do with blanks, and how often they are right at ranks above the species."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.animals import REPORTED_RANKS, Animals, Share
from wildlife_assets.tables.markdown import table
from wildlife_assets.verdicts.sections import Section, section

_ROLES = ("Baseline", "This run")
_RANK_TITLES = {"species": "The species", "genus": "The genus", "family": "The family", "animal": "An animal"}


def _has_blanks(runs: Sequence[Animals]) -> bool:
    return any(run.has_blanks for run in runs)


def _has_ranks(runs: Sequence[Animals]) -> bool:
    return _has_blanks(runs) or any(run.roll_ups for run in runs)


def sections(results: Results, judgement: Judgement) -> Iterator[Section]:
    runs, case = judgement.animals, results.grading.case
    roles = _ROLES[-len(runs) :]
    if _has_blanks(runs):
        rows = [
            ["Blanks removed", *(_cell(run.blanks_removed) for run in runs)],
            ["Animals lost as blank", *(_cell(run.animals_lost) for run in runs)],
        ]
        legend = f"A {case} is called blank if a model reports nothing in it. People and vehicles are in neither row."
        yield section("blanks", "Blanks", table([f"{case.title()}s", *roles], rows), legend)
    if _has_ranks(runs):
        rows = [[_RANK_TITLES[rank], *(_cell(run.right_at[rank]) for run in runs)] for rank in REPORTED_RANKS]
        yield section("ranks", "Right at each rank", table(["Right about", *roles], rows), _on_roll_ups(runs))


def _cell(share: Share) -> str:
    return f"{share.part:,} of {share.total:,} ({share.part / share.total:.1%})" if share.total else "none in the set"


def _on_roll_ups(runs: Sequence[Animals]) -> str:
    said = "An answer above the species, such as a family, is a miss. It is a false alarm only if it is wrong."
    unchecked = max(run.unchecked for run in runs)
    if not unchecked:
        return said
    return (
        f"{said} For {plural(unchecked, 'such answer')} that could not be checked, since a lineage is not known. "
        "Give the manifest the columns `class`, `order`, `family` and `genus`, or for birds give the eBird taxonomy."
    )


def in_brief(results: Results, judgement: Judgement) -> list[str]:
    """Returns the summary's line on blanks, if the set or a run has any."""
    if not _has_blanks(judgement.animals):
        return []
    old, new, case = judgement.animals[0], judgement.animals[-1], results.grading.case

    def was(before: Share, after: Share) -> str:
        return "" if old is new else ", as before" if before == after else f", was {before.part:,}"

    lost, removed = new.animals_lost, new.blanks_removed
    with_animal = f"{plural(lost.total, case)} with an animal"
    said = f"It takes {lost.part:,} of {with_animal} for blanks{was(old.animals_lost, lost)}."
    if removed.total:
        said += f" It removes {removed.part:,} of {plural(removed.total, 'blank')}{was(old.blanks_removed, removed)}."
    return [said]


def report_fields(judgement: Judgement) -> Row:
    """Returns `blanks` and `right_at` of the report's JSON."""
    runs = list(zip(("baseline_", "")[-len(judgement.animals) :], judgement.animals))
    blanks: Row = {}
    for prefix, run in runs if _has_blanks(judgement.animals) else ():
        blanks.update(blanks=run.blanks_removed.total, animals=run.animals_lost.total)
        blanks[f"{prefix}blanks_removed"] = run.blanks_removed.part
        blanks[f"{prefix}animals_lost"] = run.animals_lost.part
    right_at = {
        prefix + rank: share.part / share.total if share.total else None
        for prefix, run in (runs if _has_ranks(judgement.animals) else ())
        for rank, share in run.right_at.items()
    }
    return {"blanks": blanks, "right_at": right_at}
