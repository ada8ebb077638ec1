"""What is shared by the ways of grading in which a task has one truth and gets one answer."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Callable

from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.core.predictions import ANSWERED, Prediction
from wildlife_assets.core.tasks import Task
from wildlife_assets.grading.animals import SHOWS_PERSON, shows_person
from wildlife_assets.grading.one_answer.levels import EXACT, NAMED_LEVELS, Graded, Resolved, grade
from wildlife_assets.grading.one_answer.repeats import over_repeats
from wildlife_assets.grading.one_answer.reviews import read_reviews
from wildlife_assets.grading.protocol import Answered, Flip, Grading, Scores
from wildlife_assets.grading.replies.final_answer import final_answer
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.grading.run_facts import mean_of, run_facts, species_row
from wildlife_assets.grading.saved import NotCarried, SavedAnswers
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.runs.run import Replies
from wildlife_assets.stats.metrics import Counts, Tally, totals
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex
from wildlife_assets.taxonomy.spellings import is_negated


class OneAnswer(Grading):
    """A task's answer is a hit for its true class, or else a miss for that class and a false alarm for another.

    A failed call, or a reply that names nothing, is a miss alone.
    """

    @abstractmethod
    def parse(self, task: Task, reply: str) -> Reading:
        """Finds the answer in a chat model's reply, from which its reasoning has been taken."""

    def read(self, task: Task, prediction: Prediction) -> Resolved:
        """Resolves one reply. By default its answer is a class as it stands."""
        reply = prediction.reply
        reading = Reading(ANSWERED, "label", (reply,)) if prediction.is_label else self.parse(task, final_answer(reply))
        return Resolved(task, prediction, reading, reading.name, is_class=reading.answered)

    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        return [each.row() for each in self._each(replies, self.read)]

    def _each(self, replies: Replies, read: Callable[[Task, Prediction], Resolved]) -> list[Resolved]:
        return [
            read(task, call)
            if call and call.status == ANSWERED
            else Resolved(task, call, Reading(call.status if call else "missing", None))
            for task in self.tasks.tasks
            for call in [replies.by_task.get(task.task_id)]
        ]

    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        answered = {id for id, prediction in replies.by_task.items() if prediction.status == ANSWERED}
        answers = [
            Resolved.from_row(self.tasks.by_id[row["task_id"]], replies.by_task.get(row["task_id"]), row)
            for row in resolutions
        ]
        return self._scores(replies, grade(answers, read_reviews(self.run.reviews_path, answered)))

    def _scores(self, replies: Replies, graded: list[Graded]) -> Scores:
        rows, levels, ranking = (
            list(map(self._row, graded)),
            Counter(each.level for each in graded),
            self.run.ranking(),
        )
        counts, ranked = totals(self.tally(_answers(rows))), ranking.get("per_class", {})
        species = [{**species_row(self.tasks, name, each), **ranked.get(name, {})} for name, each in counts.items()]
        summary = {
            **run_facts(self.run, self.tasks, replies, counts, levels[EXACT], len(graded)),
            **over_repeats(self.tasks, {row["task_id"]: row["correct"] for row in rows}),
            "top3_accuracy": ranking.get("top3_accuracy"),
            "mean_average_precision": mean_of(species, "average_precision"),
            "mean_auroc": mean_of(species, "auroc"),
            "answered": sum(levels[level] for level in (*NAMED_LEVELS, "unresolved")),
            "invalid": levels["invalid"] + levels["ambiguous"],
            "review_required": sum(each.review_required for each in graded),
            "class_balance": dict(sorted(Counter(map(self._balanced_by, self.tasks.tasks)).items())),
            **self._figures(graded, counts),
        }
        return Scores(rows, species, summary)

    def _row(self, graded: Graded) -> Row:
        row = graded.row()
        answers = (row[column] for column in ("predicted", "own_label", "answer"))
        is_private = self.tasks.modality == "image" and shows_person(graded.task, graded.resolved.prediction, answers)
        return {**row, SHOWS_PERSON: True} if is_private else row

    def _balanced_by(self, task: Task) -> str:
        return task.truth

    def _figures(self, graded: list[Graded], counts: Mapping[str, Counts]) -> Row:
        """Returns the columns of the summary that are this way of grading's own."""
        return {}

    def confusion(self, scores: list[Row]) -> list[Row]:
        cells = Counter((row["truth"], row["predicted"] or f"status:{row['level']}") for row in scores)
        return [{"actual": truth, "predicted": answer, "count": n} for (truth, answer), n in sorted(cells.items())]

    def answered(self, scores: Scores) -> Answered:
        return Answered(_answers(scores.rows))

    def exactly_right(self, answers: Answers) -> tuple[int, int]:
        return sum(self.tasks.by_id[id].truth == answer for id, answer in answers.items()), len(answers)

    def tally(self, answers: Answers) -> Tally:
        units: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))
        for task, answer in ((self.tasks.by_id[id], answer) for id, answer in answers.items()):
            unit = units[task.unit]
            unit[task.truth][0 if answer == task.truth else 2] += 1
            if answer not in (None, task.truth) and self._is_false_alarm(answer, task.truth):
                unit[answer][1] += 1
        return {name: {species: Counts(*each) for species, each in unit.items()} for name, unit in units.items()}

    def _is_false_alarm(self, answer: str, truth: str) -> bool:
        return True

    def flips(self, before: Answers, after: Answers) -> list[Flip]:
        by_id = self.tasks.by_id
        return [Flip(id, by_id[id].truth, before[id], after[id]) for id in sorted(after) if before[id] != after[id]]


def _answers(scores: list[Row]) -> Answers:
    return {row["task_id"]: row["predicted"] for row in scores}


class SavedSpecies(SavedAnswers):
    """Saved answers that are one species for each task, which a synonym file may know by other names."""

    def carried(self, sheet: AnswerSheet, earlier_id: str, task: Task) -> Any:
        answer = sheet.answers[earlier_id]
        if sheet.settings.get("restrict_to_suite") and answer and not self._spelled.find(answer):
            raise NotCarried("class_removed", answer)
        return answer

    @cached_property
    def _spelled(self) -> LabelIndex:
        return LabelIndex(self.tasks.labels.values())

    def in_todays_names(self, sheet: AnswerSheet) -> Answers:
        """Matches the answers again, since under other labels or synonyms the same weights would be."""
        if (sheet.tasks_hash, sheet.settings.get("synonyms")) == (self.tasks.tasks_hash, self.tasks.synonyms_hash):
            return self._respelt(sheet.answers)
        own = {id: sheet.classes.get(id) or answer for id, answer in sheet.answers.items()}
        today = self._rematched(sheet, {own[id]: answer or "" for id, answer in sheet.answers.items() if own[id]})

        def renamed(id: str) -> Any:
            return today.get(own[id]) or (sheet.answers[id] and parse_label(own[id]).name)

        return {id: renamed(id) for id in sheet.answers}

    def _respelt(self, answers: Answers) -> Answers:
        given = {answer for answer in answers.values() if answer and not is_negated(Label(answer))}
        spelt = {answer: found.name for answer in given if (found := self._spelled.find(answer))}
        return {id: spelt.get(answer, answer) for id, answer in answers.items()}
