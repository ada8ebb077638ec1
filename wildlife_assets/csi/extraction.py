"""Has the extractor read a run's unread replies, through the runner and under the run's cap."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, write_json
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.csi.caches import ExtractionCache
from wildlife_assets.csi.extractor import PROVIDER_ERROR, Extractor, extraction_of
from wildlife_assets.models.budget import Budget
from wildlife_assets.models.runner import Job, Runner
from wildlife_assets.runs.bill import Bill
from wildlife_assets.runs.cap import RAISE_THE_CAP
from wildlife_assets.runs.journal import Journal
from wildlife_assets.runs.ledger import Ledger
from wildlife_assets.runs.run import Run

_CACHE = "score/extractions.jsonl"


def extractions_path(run: Run) -> Path:
    """Returns the extractor's cache. Both gradings share it, since an extraction depends on the reply alone."""
    return run.folder / _CACHE


def _ledger(run: Run) -> Ledger:
    return Ledger(Journal(run.folder / "extractions.stopped.jsonl"))


def extractor_bill(run: Run) -> Bill:
    """Adds up all of the extractor's calls for a run, the failed ones too."""
    calls = [row.get("extraction") or {} for row in Journal(extractions_path(run)).rows()]
    return Bill([*calls, *_ledger(run).rows()])


def extract_all(
    run: Run,
    cache: ExtractionCache,
    extractor: Extractor,
    replies: Mapping[str, str],
    *,
    workers: int,
    cap_usd: float | None,
    model_usd: float,
    as_published: bool,
) -> None:
    """Fills the cache with a decision on each reply. The model's own calls took `model_usd` of the cap."""
    _reuse_decisions(run, cache, extractor, replies)
    todo = [Task(key, (), "", "", reply) for key, reply in replies.items() if cache.lacks(key)]
    if not todo:
        return
    name, ledger, manifest = f"the extractor {extractor.hosted.config.id}", _ledger(run), run.manifest()
    ledger.settle()
    budget = Budget(_cap_that_holds(cap_usd, extractor, name), extractor_bill(run), model_usd)
    job = Job(
        name,
        lambda task, stop, meter: extractor.ask(task.prompt, stop, meter),
        lambda task, call: cache.add(
            task.task_id, task.prompt, extraction_of(call, task.prompt, as_published=as_published)
        ),
        cache.sync,
        run.folder,
        ledger,
        failed={row["task_id"] for row in cache.rows},
        suspect=manifest.get("denied_extractions", []),
        has_answers=not all(cache.lacks(row["task_id"]) for row in cache.rows),
        retry_advice="run again",
    )
    runner = Runner(job, budget)
    with extractor.hosted.session():
        runner.ask_all(todo, workers)
    if runner.denied:
        write_json(run.manifest_path, {**manifest, "denied_extractions": sorted({*job.suspect, *runner.denied})})
    _refuse_if_stopped(runner, budget, name, left=len(todo) - runner.written)


def _reuse_decisions(run: Run, cache: ExtractionCache, extractor: Extractor, replies: Mapping[str, str]) -> None:
    lacking = {key: reply for key, reply in replies.items() if cache.lacks(key)}
    earlier = dict(_decisions_on_reused_replies(run, extractor)) if lacking else {}
    for key, reply in lacking.items():
        if sha256(reply) in earlier:
            cache.add(key, reply, earlier[sha256(reply)])


def _cap_that_holds(cap_usd: float | None, extractor: Extractor, name: str) -> float | None:
    if cap_usd and not extractor.hosted.config.priced:
        log.warning("The YAML of %s has no prices, so the spending cap cannot limit it.", name)
        return None
    return cap_usd


def _refuse_if_stopped(runner: Runner, budget: Budget, name: str, left: int) -> None:
    if runner.stop_reason:
        raise WildlifeError(f"The model's replies are saved, but the extractor stopped. {runner.stop_reason}")
    if budget.exhausted and left:
        more = f", which will cost about ${left * budget.bill.mean_usd:.4f}" if budget.bill.replies else ""
        raise WildlifeError(
            f"The spending cap stopped {name} at ${budget.spent_usd:.4f}, the model's calls included, with "
            f"{plural(left, 'answer')} unread{more}. {RAISE_THE_CAP}",
            WayOut("raise_cap"),
        )


def _decisions_on_reused_replies(run: Run, extractor: Extractor) -> Iterator[tuple[str, Row]]:
    """Yields this extractor's decisions in the runs that this one took replies from, by the hash of the reply."""
    for place in (place for each in run.manifest().get("sessions", []) for place in each.get("reused_from", [])):
        with suppress(WildlifeError, KeyError):  # a damaged cache only costs its calls again
            for row in Journal(run.folder / place / _CACHE).rows():
                if row["extractor_identity"] == extractor.identity and row["extraction"]["status"] != PROVIDER_ERROR:
                    yield row["raw_answer_sha256"], {**row["extraction"], "reused_from": place}
