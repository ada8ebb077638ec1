"""A verdict is the gate's judgement together with its words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.verdicts import sentences
from wildlife_assets.verdicts.field import markdown as field_markdown
from wildlife_assets.verdicts.field import summary as field_summary
from wildlife_assets.verdicts.markdown import sections_of
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.sections import Section, Wording
from wildlife_assets.verdicts.summary import summary_of


@dataclass(frozen=True)
class Verdict(Judgement):
    """A judgement, its reason, and the sections of its report."""

    reason: str = ""
    sections: Sequence[Section] = ()
    cause: str = ""
    """The reason without its advice for a terminal. Dagster's UI gives its own."""

    @property
    def ways_out(self) -> list[WayOut]:
        return [each.way_out for each in sentences.worth_saying(self) if each.way_out]

    def wording(self, subject: str) -> Wording:
        return Wording(subject, self.outcome, self.reason, self.sections)

    def markdown(self, subject: str) -> str:
        return self.wording(subject).markdown


def worded(judgement: Judgement, results: Results, occasion: Occasion) -> Verdict:
    if field := judgement.unlabelled:
        sections = [
            *field_summary.summary_of(judgement, field, results, occasion),
            *field_markdown.sections_of(judgement, field, results),
        ]
    else:
        sections = [*summary_of(judgement, results, occasion), *sections_of(judgement, results)]
    reason, cause = sentences.reason(judgement, results), sentences.reason(judgement, results, with_advice=False)
    return Verdict(**vars(judgement), reason=reason, sections=sections, cause=cause)


def unreached(cause: str, kind: str = "stopped", way_out: WayOut | None = None, advice: str = "") -> Verdict:
    """Returns the verdict of an attempt that did not get as far as the gate."""
    return Verdict([Finding(kind, "undecided", way_out=way_out)], reason=cause + advice, cause=cause)
