"""One person's way through a field set's questions: which one is next, and what each key does."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from wildlife_assets.commands.verify.answers import AnswerTable
from wildlife_assets.commands.verify.clips import Clips
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.field.detections import Detection
from wildlife_assets.stats.survey import Figure
from wildlife_assets.suites.field import read_answers

_PREPARED = 8


class Listening:
    """The state behind the page. All that lasts is in the table, so a new one goes on where the last one ended.

    What it tells the page never says which model reported a clip.
    """

    def __init__(
        self, field: FieldComparison, paths: Sequence[Path], clips: Clips, accepted: Collection[str | None] = ()
    ) -> None:
        """`accepted` has the species whose fall no longer blocks, and None for overall precision."""
        self._accepted = accepted
        self._field, self._paths, self._clips = field, paths, clips
        self._table = AnswerTable(paths[0])
        self.asked: dict[str, Detection] = {}
        """The questions that have been shown, by their id. Only these have clips and take answers."""
        self._given: list[tuple[Detection, Row]] = []
        self._skipped: set[str] = set()
        self._present: Detection | None = None
        self._read_again()

    def answer(self, id: str, present: str) -> None:
        question = self.asked[id]
        self._catch_up()
        earlier = self._field.answers.get((question.species, question.key))
        if earlier == present:  # as from a second tab
            return
        row = _row(question, self._field.labels[question.species].line, present)
        self._table.add(row)
        self._given.append((question, row))
        if earlier:
            self._read_again()
        else:
            self._field.record(question.species, question.key, present)

    def undo(self) -> None:
        if not self._given:
            raise WildlifeError(f"There is no answer to undo. Earlier ones can be changed in {self._table.path}.")
        question, row = self._given.pop()
        self._table.remove(row)
        self._read_again()
        self._skipped.discard(question.species)
        self._present = question

    def skip(self, id: str) -> None:
        self._skipped.add(self.asked[id].species)

    def ask_skipped(self) -> None:
        self._skipped.clear()

    def state(self) -> Row:
        self._catch_up()
        survey, question = self._field.survey, self._next_question()
        return {
            "question": question and self._shown(question),
            "figures": list(map(self._progress, survey.in_doubt)),
            "settled_by_counts": sum(
                each.is_judged and each not in survey.in_doubt for each in survey.species.values()
            ),
            "is_blocked": any(each.species not in self._accepted for each in survey.having("worse")),
            "is_settled": not survey.having("cannot tell"),
            "answers": len(self._field.answers),
            "answers_left": survey.answers_left(),
            "skipped": sorted(map(self._field.short, self._skipped)),
            "table": self._table.path.name,
        }

    def _next_question(self) -> Detection | None:
        """Keeps the question on show until it is dealt with, and then stays on its species if it can."""
        shown, waiting = self._present, self._field.questions(self._skipped)
        waiting.sort(key=lambda each: not (shown and each.species == shown.species))
        if shown and shown.species not in self._skipped and (shown.species, shown.key) not in self._field.answers:
            waiting.insert(0, shown)
        for question in waiting[:_PREPARED]:
            self._clips.prepare(question)
        self._present = waiting[0] if waiting else None
        return self._present

    def _shown(self, question: Detection) -> Row:
        id, label = sha256(str(question.key))[:16], self._field.labels[question.species]
        self.asked[id] = question
        shown = {
            "id": id,
            "name": label.common or label.name,
            "scientific": label.name if label.common and label.common != label.name else "",
            "is_photo": question.span is None,
            "frames": len(question.task.media),
        }
        try:
            clip = self._clips.prepare(question).result()
        except (WildlifeError, OSError) as error:
            return {**shown, "problem": str(error)}
        return {**shown, "marked": clip.marked, "slowed": clip.slowed}

    def _progress(self, figure: Figure) -> Row:
        evidence = figure.evidence
        return {
            "name": self._field.short(figure.species) if figure.species else "All species together",
            "finding": evidence.finding,
            "answers": evidence.answers,
            "left": evidence.answers_left,
            "is_skipped": figure.species in self._skipped,
        }

    def _catch_up(self) -> None:
        if self._table.was_changed_elsewhere():
            self._read_again()

    def _read_again(self) -> None:
        self._field.take(read_answers(self._paths, self._field.tasks).answers)


def _row(question: Detection, label: str, present: str) -> Row:
    start, end = (f"{second:.10g}" for second in question.span) if question.span else ("", "")
    place = {"path": question.task.task_id, "start": start, "end": end}
    return {**place, "label": label, "present": present, "sha256": question.task.digest}
