"""What the cough datasets share: their classes, their sampling and the rule for `worrying`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from wildlife_assets.config.suite import LabelRule
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.labels import Label
from wildlife_assets.suites.dataset import Dataset

CLASSES = {"worrying": ("no", "yes"), "type": ("dry", "wet"), "severity": ("mild", "pseudocough", "severe")}
SAMPLING = {"limit": 1000, "seed": 2026}
QUALITY = {"no_cough": -1, "poor": 0, "ok": 1, "good": 2}
DISCLAIMER = "This is a research benchmark and no diagnosis. Base no medical decision on it."


def labels(attribute: str) -> dict[str, Label]:
    return {name: Label(name) for name in CLASSES[attribute]}


def dataset(source: Path | str, attribute: str, label_source: str, **sampling: int) -> Dataset:
    """Returns a cough dataset with no recordings yet. It is sampled in balance, and carries the disclaimer."""
    cough = Dataset(source, attribute, label_source, labels=labels(attribute), sampling={**SAMPLING, **sampling})
    return replace(cough, balanced=True, notes=(DISCLAIMER,))


@dataclass(frozen=True)
class Worrying:
    """Says which of a dataset's values mean a worrying cough, and which do not."""

    yes: frozenset[str]
    no: frozenset[str]

    @classmethod
    def of(cls, rule: LabelRule, yes: Collection[str], no: Collection[str], neither: Collection[str] = ()) -> Worrying:
        """Lays the user's rule over a dataset's default. A value that the user places leaves its default side."""
        known, given_yes, given_no = map(_folded, ((*yes, *no, *neither), rule.worrying or (), rule.not_worrying or ()))
        if unknown := sorted((given_yes | given_no) - known):
            raise WildlifeError(f"`dataset.rule` names {some(unknown)}. Use these values: {some(sorted(known))}.")
        if both := sorted(given_yes & given_no):
            raise WildlifeError(f"`dataset.rule` has {', '.join(both)} as worrying and as not worrying. Choose one.")
        return cls(
            _folded(yes) - given_no if rule.worrying is None else given_yes,
            _folded(no) - given_yes if rule.not_worrying is None else given_no,
        )

    def vote(self, values: Iterable[str]) -> str | None:
        given = _folded(values)
        return "yes" if given & self.yes else "no" if given & self.no else None

    def __str__(self) -> str:
        return f"worrying: {', '.join(sorted(self.yes))}; not worrying: {', '.join(sorted(self.no))}"


def _folded(values: Iterable[str]) -> frozenset[str]:
    return frozenset(value.casefold() for value in values)
