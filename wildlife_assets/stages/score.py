"""The score stage: each answer graded against the truth, and the run's figures. Failed calls count as misses."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from wildlife_assets.answers.extractor import PROVIDER_ERROR
from wildlife_assets.answers.grading import CREDITS, EXACT, NAMED_LEVELS, Graded, Grader
from wildlife_assets.answers.reviews import read_reviews
from wildlife_assets.core.files import Row
from wildlife_assets.core.records import ANSWERED, FAILED, LETTERS, TaskSet
from wildlife_assets.reports.results import Results
from wildlife_assets.stages.resolve import Scoring, resolve
from wildlife_assets.stages.run import Replies, Run
from wildlife_assets.stats import metrics
from wildlife_assets.taxonomy.keys import parse_label

NOT_COMPARABLE = "Graded with `grading: improved`: not comparable with the published Wildlife CSI results."


def score(run: Run, tasks: TaskSet, scoring: Scoring) -> Scores:
    """The caller holds the run's lock."""
    resolutions = resolve(run, tasks, scoring)
    answered = {id for id, prediction in resolutions.replies.by_task.items() if prediction.status == ANSWERED}
    reviews = read_reviews(run.folder / "reviews.csv", answered)
    grader = Grader(resolutions.lineages)
    graded = [grader.grade(answer, reviews.get(answer.task.task_id)) for answer in resolutions.answers]
    return Scores(run, tasks, scoring, resolutions.replies, graded)


@dataclass(frozen=True)
class Scores:
    run: Run
    tasks: TaskSet
    scoring: Scoring
    replies: Replies
    graded: list[Graded]

    @cached_property
    def levels(self) -> Counter[str]:
        return Counter(each.level for each in self.graded)

    @cached_property
    def per_class(self) -> dict[str, metrics.Counts]:
        return metrics.per_class((each.task.truth, each.predicted) for each in self.graded)

    @cached_property
    def extractions(self) -> list[Row]:
        return [each.resolved.extraction for each in self.graded if each.resolved.extraction]

    @property
    def extractor_errors(self) -> int:
        return sum(extraction["status"] == PROVIDER_ERROR for extraction in self.extractions)

    @property
    def improved(self) -> bool:
        return self.tasks.photo_naming and self.scoring.grading == "improved"

    @cached_property
    def adapter_config(self) -> Row:
        return dict(self.run.manifest().get("adapter_config", {}))

    @cached_property
    def ranking(self) -> Row:
        """A classifier's figures that need every score; empty for other models."""
        return self.run.ranking()

    @cached_property
    def unknown_species(self) -> dict[str, list[str]]:
        """Those that the model has no class for, each with the classes that may be it."""
        likely = self.ranking.get("likely_matches", {})
        return {name: likely.get(name, []) for name in self.adapter_config.get("unknown_classes", [])}

    @cached_property
    def outside_answers(self) -> dict[str, list[str]]:
        """Answers that are no species of the suite, commonest first, each with the truths of its tasks."""
        found: dict[str, list[str]] = {}
        for each in self.graded if self.tasks.kind == "naming" else []:
            if each.predicted and each.predicted not in self.tasks.labels:
                own = each.resolved.prediction and each.resolved.prediction.label
                found.setdefault(parse_label(own).display if own else each.predicted, []).append(each.task.truth)
        return dict(sorted(found.items(), key=lambda entry: (-len(entry[1]), entry[0])))

    @cached_property
    def results(self) -> Results:
        ranked = self.ranking.get("per_class", {})
        return Results(self.tasks, self.summary, self.per_class, ranked, self.unknown_species, self.outside_answers)

    def _mean(self, figure: str) -> float | None:
        values = [each[figure] for each in self.ranking.get("per_class", {}).values() if each[figure] is not None]
        return fmean(values) if values else None

    def credited(self, accuracy: str) -> int:
        return sum(self.levels[level] for level in CREDITS[accuracy])

    @cached_property
    def summary(self) -> Row:
        """The run's row of run_summaries."""
        tasks, total = self.tasks, len(self.graded)
        low, high = metrics.wilson(self.levels[EXACT], total)
        latencies = [
            p.latency_s for p in self.replies.by_task.values() if p.latency_s is not None and p.status != FAILED
        ]
        has_ranks = tasks.kind == "naming" and (tasks.photo_naming or tasks.taxonomy is not None)
        positive = self.per_class.get("yes") if tasks.kind == "worrying" else None
        key = (LETTERS[t.options.index(t.truth)] if tasks.kind == "choice" else t.truth for t in tasks.tasks)
        return {
            "tasks_hash": tasks.tasks_hash,
            "created_at": self.run.manifest().get("created_at_utc"),
            "task": tasks.kind,
            "adapter": self.adapter_config.get("adapter"),
            "grading": self.scoring.grading if tasks.photo_naming else None,
            "tasks": total,
            "correct": self.levels[EXACT],
            "accuracy": self.levels[EXACT] / total,
            "accuracy_low": low,
            "accuracy_high": high,
            "chance": tasks.chance,
            "genus_accuracy": self.credited("genus_accuracy") / total if has_ranks else None,
            "family_accuracy": self.credited("family_accuracy") / total if has_ranks else None,
            "top3_accuracy": self.ranking.get("top3_accuracy"),
            "mean_average_precision": self._mean("average_precision"),
            "mean_auroc": self._mean("auroc"),
            "macro_f1": fmean(counts.f1 for counts in self.per_class.values()),
            **{name: positive and float(getattr(positive, name)) for name in ("precision", "recall", "f1")},
            "answered": sum(self.levels[level] for level in (*NAMED_LEVELS, "unresolved")),
            "invalid": self.levels["invalid"] + self.levels["ambiguous"],
            "failed_calls": self.levels[FAILED],
            "extractor_errors": self.extractor_errors,
            "review_required": sum(each.review_required for each in self.graded),
            "species": len(tasks.labels),
            "species_available": tasks.classes_available,
            "species_coverage": len(tasks.labels) / tasks.classes_available,
            "class_balance": dict(sorted(Counter(key).items())),
            "left_out": dict(tasks.left_out),
            "cost_usd": self.run.cost_usd(self.replies),
            "extractor_cost_usd": round(sum(each.get("estimated_cost_usd") or 0.0 for each in self.extractions), 8),
            "latency_mean_s": fmean(latencies) if latencies else None,
            "latency_p50_s": metrics.quantile(latencies, 0.5),
            "latency_p95_s": metrics.quantile(latencies, 0.95),
            "label_source": tasks.label_source,
            "notes": " ".join(filter(None, [*tasks.notes, NOT_COMPARABLE if self.improved else ""])) or None,
        }
