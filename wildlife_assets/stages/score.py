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
from wildlife_assets.stages.resolve import Scoring, resolve
from wildlife_assets.stages.run import Replies, Run
from wildlife_assets.stats import metrics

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

    @property
    def blind_spots(self) -> str:
        """A misspelt label looks like this too, and would leave its species ungated without a word."""
        unknown = self.run.manifest().get("adapter_config", {}).get("unknown_classes")
        if not unknown:
            return ""
        return (
            f"{self.replies.model_id} has no class for {', '.join(unknown)}, and scores zero there. Check the spelling."
        )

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
            "adapter": self.run.manifest().get("adapter_config", {}).get("adapter"),
            "grading": self.scoring.grading if tasks.photo_naming else None,
            "tasks": total,
            "correct": self.levels[EXACT],
            "accuracy": self.levels[EXACT] / total,
            "accuracy_low": low,
            "accuracy_high": high,
            "chance": tasks.chance,
            "genus_accuracy": self.credited("genus_accuracy") / total if has_ranks else None,
            "family_accuracy": self.credited("family_accuracy") / total if has_ranks else None,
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
