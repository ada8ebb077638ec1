"""Resolves names by Wildlife CSI's protocol: the parser, iNaturalist, then the extractor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.config.suite import Rules
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.labels import Taxon
from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.csi import improved_parser
from wildlife_assets.csi import parser as csi_parser
from wildlife_assets.csi.caches import ExtractionCache, LookUp, ResolutionCache
from wildlife_assets.csi.extraction import extract_all, extractions_path
from wildlife_assets.csi.extractor import Extractor, replay_yaml
from wildlife_assets.csi.inaturalist import GENUS_PREFIX, INaturalist, Unreachable
from wildlife_assets.grading.one_answer.levels import Resolved
from wildlife_assets.grading.replies.final_answer import final_answer
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.taxonomy.keys import fold

_LOG_EVERY = 25


@dataclass(frozen=True)
class Scoring:
    """The settings with which a run's photos are graded."""

    taxon_cache: Path
    grading: Rules = "published"
    extractor: Extractor | None = None
    workers: int = DEFAULT_WORKERS
    recorded: bool = False
    """Whether the run was made elsewhere, and brings its look-ups and extractions with it."""
    max_cost: float | None = None
    """The cap that the extractor shares with the model."""
    offline: bool = False
    """Whether names are matched to the set's own, with no look-up in iNaturalist."""

    @property
    def name(self) -> str:
        """Names the rules. Only runs that were graded by the same ones are compared."""
        return ("improved offline" if self.improved else "offline") if self.offline else self.grading

    @property
    def improved(self) -> bool:
        return self.grading == "improved"


def score_folder(run: Run, grading: Rules) -> Path:
    """Returns where a grading's files lie. Improved grades never overwrite the comparable ones."""
    return run.folder / ("score" if grading == "published" else "score-improved")


class Resolver:
    """Finds the taxon that each reply of one run names. Unless `online`, it reads only the run's caches."""

    def __init__(
        self, run: Run, tasks: TaskSet, replies: Replies, scoring: Scoring, online: bool, in_the_set: LookUp
    ) -> None:
        """Opens the run's caches. `in_the_set` finds a name among the set's own, for `offline`."""
        self._in_the_set = in_the_set
        self._run, self._tasks, self._scoring, self._improved = run, tasks, scoring, scoring.improved
        self._replies = replies
        self._may_pay = online and not scoring.recorded
        self._binding = {"tasks_hash": tasks.tasks_hash, "predictions_sha256": replies.sha256}
        self._cache = self._resolutions(scoring.grading)
        self._known = self._resolutions("published").by_name() if self._improved else {}
        # Improved grading reads names that a recorded run never looked up. That takes no key.
        self._inaturalist = INaturalist(scoring.taxon_cache) if self._may_pay or (online and self._improved) else None

    def __enter__(self) -> Resolver:
        return self

    def __exit__(self, *_: object) -> None:
        if self._inaturalist:
            self._inaturalist.close()

    def _resolutions(self, grading: Rules) -> ResolutionCache:
        return ResolutionCache(score_folder(self._run, grading) / "resolutions.jsonl", self._run, self._binding)

    def _answer_in(self, prediction: Prediction) -> tuple[str, str]:
        """Returns the text to grade, and its key in the caches. The published grading takes a reply as it stands."""
        text = prediction.reply if self._tasks.frozen_media and not self._improved else final_answer(prediction.reply)
        # The caches may already hold what was made of the whole reply.
        return text, prediction.task_id if text == prediction.reply else f"{prediction.task_id}:final"

    def read(self, task: Task, prediction: Prediction) -> Resolved:
        text, key = self._answer_in(prediction)
        reading = (improved_parser if self._improved else csi_parser).parse(text)
        unresolved = Resolved(task, prediction, reading, reading.name)
        if not reading.answered:
            return unresolved
        label, found = self._tasks.labels[task.truth], []
        for number, name in enumerate(reading.names):
            if fold(name) in (fold(label.name), fold(label.common)):
                return replace(unresolved, answer=task.truth, is_class=True)
            if taxon := self._resolve(f"{key}:{number}" if number else key, name):
                found.append(replace(unresolved, answer=name, taxon=taxon))
                if fold(taxon.taxon) == fold(name):
                    return found[-1]
        return found[0] if found else unresolved

    def _resolve(self, key: str, name: str) -> Taxon | None:
        if self._scoring.offline:  # never cached, so that a later online scoring finds no false misses
            return self._in_the_set(name)
        taxon = self._cached(key, name)
        if taxon is None and self._improved and name.isalpha():
            return self._cached(f"{key}:genus", GENUS_PREFIX + name)
        return taxon

    def _cached(self, key: str, name: str) -> Taxon | None:
        if name in self._known:
            return self._cache.resolve(key, name, self._known.get)
        return self._cache.resolve(key, name, self._look_up if self._inaturalist else None)

    def _look_up(self, name: str) -> Taxon | None:
        if len(self._known) % _LOG_EVERY == 0:
            log.info("Resolving names with iNaturalist, about two seconds for each new one (now: %s).", name)
        try:
            self._known[name] = self._inaturalist.resolve(name) if self._inaturalist else None
        except Unreachable as error:
            if self._tasks.frozen_media:
                raise
            way_out = "To match names to the set's own instead, pass --offline, or set `offline: true` in the suite."
            raise WildlifeError(f"{error} {way_out}") from None
        return self._known[name]

    def assist(self, answers: list[Resolved]) -> list[Resolved]:
        """Has the extractor quote a name from each reply that is still unread."""
        if not (extractor := self._scoring.extractor):
            return answers
        cache = ExtractionCache(extractions_path(self._run), self._run, self._binding, extractor)
        unread = dict(self._unread(answers, cache))
        if self._may_pay:
            if all(cache.lacks(row["task_id"]) for row in cache.rows):
                write_atomic(self._run.folder / "extractor.yaml", replay_yaml(extractor.described))
            extract_all(
                self._run,
                cache,
                extractor,
                {key: text for text, key in unread.values()},
                workers=self._scoring.workers,
                cap_usd=self._scoring.max_cost,
                model_usd=self._run.bill(self._replies).paid_usd,
                as_published=self._tasks.frozen_media,
            )
        return [self._assisted(a, cache, *unread[a.task.task_id]) if a.task.task_id in unread else a for a in answers]

    def _unread(self, answers: list[Resolved], cache: ExtractionCache) -> Iterator[tuple[str, tuple[str, str]]]:
        """Yields the id, and the text and its key, of each reply that the extractor is to read."""
        for answer in answers:
            if answer.unread and answer.prediction:
                text, key = self._answer_in(answer.prediction)
                # A recorded run brings no decisions on final answers, and nothing is paid for it.
                is_undecided = self._scoring.recorded and key != answer.task.task_id and cache.lacks(key)
                if text.strip() and not is_undecided:
                    yield answer.task.task_id, (text, key)

    def _assisted(self, answer: Resolved, cache: ExtractionCache, text: str, key: str) -> Resolved:
        extraction = cache.get(key, text)
        answer = replace(answer, extraction=extraction)
        if extraction["status"] == "ok" and extraction["decision"]["decision"] == "single":
            span = extraction["decision"]["source_span"]
            if taxon := self._resolve(f"{key}:extractor", span):
                return replace(answer, answer=span, taxon=taxon, assisted=True)
        return answer

    def true_lineages(self, answers: list[Resolved]) -> dict[str, Taxon]:
        """Looks up the true species of a user's photos, which have no ids.

        Only an answer by another name needs them.
        """
        names = sorted(self._tasks.labels) if any(a.taxon and not a.task.lineage for a in answers) else []
        return {name: taxon for name in names if (taxon := self._resolve(f"truth:{name}", name))}
