"""A verdict as the record that `ModelEvaluator` returns and `--json` writes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.field.rules import species_of
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.comparison import Change, Comparison
from wildlife_assets.stats.survey import Figure
from wildlife_assets.verdicts.animals import report_fields
from wildlife_assets.verdicts.context import detail_of, doubts
from wildlife_assets.verdicts.evidence import change_columns
from wildlife_assets.verdicts.field.rows import by_change, figure_columns, question
from wildlife_assets.verdicts.verdict import Verdict

if TYPE_CHECKING:
    import pandas


@dataclass
class SpeciesMetrics:
    """One species' figures in a run, beside the baseline's F1 where there is one."""

    precision: Optional[float]
    recall: Optional[float]
    f1: Optional[float]
    sample_count: int
    baseline_f1: Optional[float] = None
    average_precision: Optional[float] = field(default=None, compare=False)
    auroc: Optional[float] = field(default=None, compare=False)
    p_value: Optional[float] = field(default=None, compare=False)
    """Where F1 fell: corrected across species."""
    confirmed: Optional[bool] = field(default=None, compare=False)
    more_needed: Optional[int] = field(default=None, compare=False)
    """Where a fall could be noise: roughly how many more recordings would confirm it."""
    common_name: Optional[str] = field(default=None, compare=False)
    finding: Optional[str] = field(default=None, compare=False)
    """`worse`, `no worse`, `better` or `cannot tell`, where there is a baseline."""
    change_low: Optional[float] = field(default=None, compare=False)
    change_high: Optional[float] = field(default=None, compare=False)
    """The interval of the change in F1."""
    baseline_precision: Optional[float] = field(default=None, compare=False)
    baseline_recall: Optional[float] = field(default=None, compare=False)
    baseline_hits: Optional[int] = field(default=None, compare=False)
    hits: Optional[int] = field(default=None, compare=False)
    baseline_false_alarms: Optional[int] = field(default=None, compare=False)
    false_alarms: Optional[int] = field(default=None, compare=False)


@dataclass
class _DetectionMetrics(SpeciesMetrics):
    """A species' further figures in detection."""

    false_alarms_per_hour: Optional[float] = field(default=None, compare=False)
    cause: Optional[str] = field(default=None, compare=False)
    """Where F1 fell past the threshold: `lost skill`, `scores shifted`, `not reported` or `unknown`."""
    restoring_cut_off: Optional[float] = field(default=None, compare=False)


@dataclass
class _FieldMetrics(SpeciesMetrics):
    """A species on a field set. `sample_count` counts its detections, and a ratio is None until answers estimate it."""

    both: int = 0
    lost: int = 0
    gained: int = 0
    answers: int = 0


@dataclass
class EvaluationReport:
    """The verdict on one model, with its figures overall and for each species."""

    overall_accuracy: Optional[float]
    """None on a field set."""
    per_species: dict[str, SpeciesMetrics]
    passed: bool
    """True only if the run was compared with a baseline and nothing blocks it."""
    threshold: float
    verdict: str = "incomplete"
    reason: str = ""
    regressed: list[str] = field(default_factory=list)
    improved: list[str] = field(default_factory=list)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """Counts by true species, then by answer."""
    markdown: str = field(default="", repr=False)
    top3_accuracy: Optional[float] = None
    mean_average_precision: Optional[float] = None
    mean_auroc: Optional[float] = None
    false_alarm_rate: Optional[float] = None
    """How often an equally good model would trip this gate on this set."""
    too_few: list[str] = field(default_factory=list)
    unknown_species: dict[str, list[str]] = field(default_factory=dict)
    """Those that the model has no class for, each with likely matches."""
    task: Optional[str] = None
    overall_precision: Optional[float] = None
    false_alarms_per_hour: Optional[float] = None
    never_annotated: dict[str, int] = field(default_factory=dict)
    """In detection, the false alarms of each class that is no species of the set."""
    judged: Optional[int] = None
    """How many tasks were compared with the baseline."""
    unprotected: list[str] = field(default_factory=list)
    """The species that the baseline scores too low to protect, or has no answers for."""
    set_changes: list[dict[str, Any]] = field(default_factory=list)
    accepted: Optional[str] = None
    """The reason that was given for accepting its falls."""
    slices: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """The doubts about what the models were fed."""
    device: Optional[dict[str, Any]] = None
    """`size_mb`, `window_ms` and `peak_mb` of the `baseline` and of the `model`, and the `slowdown`."""
    questions: list[dict[str, Any]] = field(default_factory=list)
    """On a field set, the next segments to verify: `path`, `start`, `end` and `label`."""
    answers_left: Optional[int] = None
    """Roughly how many more answers would settle every species."""
    vanished: list[str] = field(default_factory=list)
    appeared: list[str] = field(default_factory=list)
    """On a field set, the species that only the baseline reports, and those that only this run does."""
    summary: str = field(default="", repr=False, compare=False)
    """As Markdown: whether it may be shipped, what changed, how sure that is, and what to do next."""
    per: Optional[str] = None
    """For photos: whether each `photo` or each `sequence` was judged."""
    blanks: dict[str, int] = field(default_factory=dict)
    """How many `blanks` and `animals` there are, and each run's `blanks_removed` and `animals_lost` as blank."""
    right_at: dict[str, Optional[float]] = field(default_factory=dict)
    """Each run's share of the animals that it gets right at `species`, `genus`, `family` and `animal`."""

    def to_frame(self) -> pandas.DataFrame:
        """Returns a row for each species, with its names, its finding, and both models' counts and figures."""
        try:
            import pandas
        except ImportError:
            raise WildlifeError("to_frame() needs pandas. Install it with `pip install pandas`.") from None
        rows = [{"species": name, **asdict(metrics)} for name, metrics in self.per_species.items()]
        first = ["species", "common_name", "finding"]
        frame = pandas.DataFrame(rows, columns=None if rows else first)
        return frame[[*first, *frame.columns.drop(first)]]

    def _repr_markdown_(self) -> str:
        return self.summary


def report_of(verdict: Verdict, results: Results, threshold: float) -> EvaluationReport:
    summary, per_species = results.scores.summary, _per_species(verdict, results)
    outside = results.grading.outside(results.scores.rows) if results.detects else {}
    accepted = verdict.found("fall_accepted")
    report = EvaluationReport(
        overall_accuracy=summary["accuracy"],
        per_species=per_species,
        passed=verdict.outcome == "passed",
        threshold=threshold,
        verdict=verdict.outcome,
        reason=verdict.reason,
        confusion=_confusion(results),
        warnings=doubts(results, verdict),
        markdown=verdict.markdown(results.sheet.model),
        summary=verdict.wording(results.sheet.model).brief,
        top3_accuracy=summary["top3_accuracy"],
        mean_average_precision=summary["mean_average_precision"],
        mean_auroc=summary["mean_auroc"],
        task=results.tasks.kind,
        overall_precision=summary.get("overall_precision"),
        false_alarms_per_hour=summary.get("false_alarms_per_hour"),
        never_annotated={name: len(places) for name, places in outside.items()},
        judged=verdict.judged,
        device=asdict(verdict.device) if verdict.device else None,
        set_changes=[
            {"task_id": each.task_id, "kind": each.kind, "detail": detail_of(each), "was_right": each.was_right}
            for each in verdict.set_changes
        ],
        accepted=accepted.details["reason"] if accepted else None,
        slices=list(verdict.slices),
        per=results.sheet.per if results.tasks.modality == "image" else None,
        **report_fields(verdict),
        unknown_species=results.grading.run.unknown_species(),
        **(_of_comparison(verdict, verdict.comparison, per_species) if verdict.comparison else {}),
    )
    return replace(report, **_of_field(verdict, verdict.unlabelled)) if verdict.unlabelled else report


def _of_field(verdict: Verdict, compared: FieldComparison) -> Row:
    blocking, figures = filter(None, map(verdict.found, ("species_worse", "species_invented"))), by_change(compared)
    return {
        "per_species": {each.species: _field_metrics(each, compared) for each in figures},
        "regressed": [name for finding in blocking for name in finding.species],
        "improved": list(species_of(compared.survey.having("better"))),
        "too_few": list(species_of(each for each in figures if not each.is_judged)),
        "slices": compared.slices(),
        "questions": list(map(question, compared.questions())),
        "answers_left": compared.survey.answers_left(),
        "vanished": list(species_of(compared.vanished)),
        "appeared": list(species_of(compared.appeared)),
    }


def _field_metrics(figure: Figure, compared: FieldComparison) -> _FieldMetrics:
    """Recall is of the calls that either model found."""
    both, lost, gained = (group.right for group in figure.evidence.groups)
    ratios: Row = {"precision": None, "recall": None}
    if both is not None and lost is not None and gained is not None:
        for run, own, size in (("baseline_", lost, figure.lost), ("", gained, figure.gained)):
            ratios[f"{run}precision"] = (both + own) / max(figure.both + size, 1)
            ratios[f"{run}recall"] = (both + own) / (both + lost + gained or 1)
    return _FieldMetrics(
        sample_count=figure.both + figure.lost + figure.gained,
        common_name=compared.labels[figure.species or ""].common or None,
        **ratios,
        **figure_columns(figure),
    )


def _of_comparison(verdict: Verdict, comparison: Comparison, per_species: dict[str, SpeciesMetrics]) -> Row:
    protected = {change.species for change in comparison.changes if change.can_fall}
    return {
        "regressed": [change.species for change in comparison.having("regressed")],
        "improved": [change.species for change in comparison.having("improved")],
        "false_alarm_rate": comparison.false_alarm_rate if verdict.flips else None,
        "too_few": [change.species for change in comparison.too_few],
        "unprotected": sorted(per_species.keys() - protected),
    }


def _per_species(verdict: Verdict, results: Results) -> dict[str, SpeciesMetrics]:
    kind = _DetectionMetrics if results.detects else SpeciesMetrics
    shown = {each.name for each in fields(kind)}
    found = {}
    for row in results.scores.species:
        counts = {"hits": row["true_positives"], "false_alarms": row["false_positives"]}
        found[row["species"]] = kind(**{key: row[key] for key in shown & row.keys()}, **counts)
    for change in verdict.comparison.changes if verdict.comparison else ():
        new = change.candidate
        own = found.get(change.species) or kind(
            float(new.precision), float(new.recall), float(new.f1), new.sample_count
        )
        found[change.species] = replace(own, **change_columns(change))
        _add_change(found[change.species], change, verdict)
    return found


def _add_change(metrics: SpeciesMetrics, change: Change, verdict: Verdict) -> None:
    metrics.baseline_f1, metrics.more_needed = float(change.baseline.f1), change.more_needed
    if change.delta < 0:
        metrics.p_value, metrics.confirmed = change.p_value, change.confirmed
    if isinstance(metrics, _DetectionMetrics) and (found := verdict.diagnoses.get(change.species)):
        metrics.cause, metrics.restoring_cut_off = found.cause, found.restoring_cut_off


def _confusion(results: Results) -> dict[str, dict[str, int]]:
    matrix: dict[str, dict[str, int]] = {}
    for cell in results.grading.confusion(results.scores.rows):
        matrix.setdefault(cell["actual"], {})[cell["predicted"]] = cell["count"]
    return matrix
