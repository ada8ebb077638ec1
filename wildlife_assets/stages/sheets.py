"""Takes a run's answer sheet from its stored scores, and keeps a copy in the run's folder."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.gate.matchup import Results
from wildlife_assets.gate.set_changes import prompt_hash
from wildlife_assets.grading.animals import SHOWS_PERSON
from wildlife_assets.grading.protocol import Detects, Grading, Scores
from wildlife_assets.runs.baseline import SETTINGS, Answers, AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline, sheet_text
from wildlife_assets.runs.failures import failures_of
from wildlife_assets.runs.run import Run, identity_of
from wildlife_assets.stages.chain import Chain

_OF_THE_SET = {"tasks_hash", "classes_sha256", "unknown_classes"}
_OF_THE_RUN = {"places_sha256", "reader_sha256"}
"""Settings that keep runs apart, but leave the model the same one, so that an accepted fall still holds."""


def results_of(grading: Grading, model_id: str, facts: Row) -> Results:
    """Reads what the gate needs of a run whose scores are up to date. `facts` are those of the model."""
    run, tasks, scores = grading.run, grading.tasks, Chain(grading).scores()
    stored, answered = run.settings(), grading.answered(scores)
    settings = {
        **{key: stored[key] for key in SETTINGS if key in stored},
        **(grading.deployment() if isinstance(grading, Detects) else {}),
        **_wording(tasks, stored),
        "synonyms": tasks.synonyms_hash,
    }
    own = {key: value for key, value in identity_of("", stored).items() if key not in _OF_THE_SET | _OF_THE_RUN}
    sheet = AnswerSheet(
        model=model_id,
        run_id=run.id,
        tasks_hash=tasks.tasks_hash,
        grading=scores.summary["grading"],
        answers=answered.answers,
        settings=settings,
        classes=answered.own_names,
        gaps=_gaps(scores),
        unknown=tuple(stored.get("unknown_classes", [])),
        task=tasks.kind,
        by_segment=isinstance(grading, Detects),
        evidence=answered.evidence,
        tasks=_described(grading, scores, answered.answers, is_prompted="sha256" not in facts),
        scope=grading.saved.scope,
        facts={**facts, **_facts_of_grading(grading, facts), **_failures(run, scores)},
        identity=sha256_json([own, settings, facts.get("labels_sha256")]),
    )
    write_atomic(_copy_in(run), sheet_text(sheet), durable=False)
    return Results(grading, scores, sheet)


def _wording(tasks: TaskSet, settings: Row) -> Row:
    """Notes that a chat model was sent a default prompt that the tasks hash does not show."""
    return {"default_prompt": "fitted"} if tasks.tasks[0].hashed_prompts and "max_output_tokens" in settings else {}


def _described(grading: Grading, scores: Scores, answers: Answers, *, is_prompted: bool) -> dict[str, Row]:
    described = {
        id: {**grading.saved.describe(task, answers[id]), **({"prompt": prompt_hash(task)} if is_prompted else {})}
        for id, task in grading.tasks.by_id.items()
    }
    for row in scores.rows:
        if row.get(SHOWS_PERSON):
            described[row["task_id"]][SHOWS_PERSON] = True
    return described


def _facts_of_grading(grading: Grading, facts: Row) -> Row:
    learnt = grading.run.ranking()
    found: Row = {**learnt.get("facts", {}), "caveats": [*facts.get("caveats", ()), *learnt.get("caveats", ())]}
    found.update(taxa=learnt.get("taxa"), per_sequence=grading.tasks.per_sequence)
    if isinstance(grading, Detects):
        found["caveats"] += grading.caveats()
        found["unreported"] = sorted(grading.tasks.labels.keys() - grading.reported())
        found.update(grading.deployment_files())
        found["fitted_here"] = grading.was_fitted_here()
    return {key: value for key, value in found.items() if value}


def stored_sheet(grading: Grading) -> AnswerSheet:
    """Returns the sheet of any scored run, with no need of its model. The grading's tasks may be newer than the run."""
    run, scores = grading.run, Chain(grading).scores()
    answers, stored = grading.answered(scores).answers, run.settings()
    now: Row = {
        "gaps": _gaps(scores),
        "unknown": tuple(stored.get("unknown_classes", [])),
        "moved": len(run.endpoints()) > 1,
    }
    with suppress(WildlifeError):
        if (kept := saved_baseline(_copy_in(run))).answers == answers:
            return replace(kept, **now)
    settings = {**{key: stored[key] for key in SETTINGS if key in stored}, "synonyms": None}
    summary = scores.summary
    return AnswerSheet(
        stored["model_id"],
        run.id,
        summary["tasks_hash"],
        summary["grading"],
        answers,
        settings,
        task=summary["task"],
        by_segment=isinstance(grading, Detects),
        **now,
    )


def _copy_in(run: Run) -> Path:
    return run.folder / "answers.json"


def _gaps(scores: Scores) -> dict[str, int]:
    return {name: scores.summary[name] for name in ("failed_calls", "extractor_errors") if scores.summary[name]}


def _failures(run: Run, scores: Scores) -> Row:
    return {"failures": failures_of(run)} if scores.summary["failed_calls"] else {}
