"""Words the recordings, photos or segments that a run broke or fixed, as Markdown tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.protocol import Flip
from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.verdicts.evidence import answers_in_words, broken_segments, in_turn
from wildlife_assets.verdicts.names import namer
from wildlife_assets.verdicts.sections import Section, section

_MOST_ROWS = 50
_HEADER = ["Task", "Truth", "Baseline's answer", "This run's answer"]


def broke(results: Results, judgement: Judgement) -> tuple[list[Section], list[Section]]:
    """Returns the section on what broke, in which every species has its turn, and a later one for the rest."""
    by_species = defaultdict(list)
    for row in broken_segments(judgement, results):
        by_species[row["position"]].append(_cells(row))
    if not by_species:
        return [], []
    first, noun = dict.fromkeys(in_turn(by_species.values(), _MOST_ROWS)), _noun(results)
    count, wrong_twice = _counts(judgement)
    blocks, later = [table(_HEADER, first)], []
    if wrong_twice:
        blocks.append(
            f"Besides those, {wrong_twice:,} that the baseline also got wrong are listed, since they are now "
            "false alarms of a species that fell."
        )
    if len(first) < count + wrong_twice:
        blocks.append(f"These are {len(first):,} of {count + wrong_twice:,}, taken from each species in turn.")
        if results.grading.case != "segment":
            rest = dict.fromkeys(cells for rows in by_species.values() for cells in rows if cells not in first)
            later.append(
                section("more_broke", f"The other {noun.lower()} behind it ({len(rest)})", table(_HEADER, rest))
            )
            blocks[-1] += " The others are further down."
    places = len({flip.place for flip in judgement.flips if flip.broke})
    if places < count:
        blocks.append(f"These {places:,} hold {count:,} new mistakes, since one can be wrong for several species.")
    return [section("broke", f"{noun} that broke ({places})", *blocks)], later


def _counts(judgement: Judgement) -> tuple[int, int]:
    """Counts what broke, and what the baseline got wrong too but is now a false alarm of a fallen species."""
    wrong_twice = {flip for flips in judgement.behind().values() for flip in flips if not flip.broke}
    return sum(flip.broke for flip in judgement.flips), len(wrong_twice)


def fixed(results: Results, judgement: Judgement) -> Iterator[Section]:
    if flips := [flip for flip in judgement.flips if flip.fixed]:
        display = namer(results, judgement.against)
        most = _MOST_ROWS if results.grading.case == "segment" else len(flips)
        rows = ([escape(f.place), *map(escape, answers_in_words(f, results, display))] for f in flips[:most])
        cut = f"These are the first {most} of {len(flips):,} mistakes that are gone." if flips[most:] else ""
        places = len({flip.place for flip in flips})
        yield section("fixed", f"{_noun(results)} that were fixed ({places})", table(_HEADER, rows), cut)


def _noun(results: Results) -> str:
    return "Recordings" if results.grading.case == "pair" else f"{results.grading.case.title()}s"


def _cells(row: Row) -> tuple[str, ...]:
    def scored(answer: str, score: float | None) -> str:
        return escape(answer) + ("" if score is None else f", score {score:.3f}")

    span = None if row["start_s"] is None else (row["start_s"], row["end_s"])
    return (
        escape(Flip(row["task_id"], None, None, None, span).place),
        escape(row["truth"]),
        scored(row["baseline_answer"], row.get("baseline_score")),
        scored(row["answer"], row["score"]),
    )
