"""Writes the report of `orpheus-model-eval`: as Markdown or HTML, as JSON, and to GitHub."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from wildlife_assets.cli.console import say
from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.gate import share
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import json_text, never_stale, write_atomic
from wildlife_assets.evaluator import Evaluated
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES
from wildlife_assets.reports import github
from wildlife_assets.tables.reader import SUFFIXES
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.report import EvaluationReport
from wildlife_assets.verdicts.sections import Wording
from wildlife_assets.verdicts.verdict import unreached

_REPORT = re.compile(rb'(^# |<h1>)(PASSED|REGRESSED|UNGATED|INCOMPLETE): |<meta name="wildlife-verdict" ')


@dataclass(frozen=True)
class Outputs:
    """The places that one call of the command writes its report to."""

    subject: str
    threshold: str
    report: Path | None
    json: Path | None
    comment_key: str
    comment: bool

    @property
    def is_page(self) -> bool:
        return self.report is not None and self.report.suffix.lower() in (".html", ".htm")

    def refuse_overwriting(self, dataset: str, inputs: Sequence[str | None]) -> None:
        folder = (Path(dataset) if Path(dataset).is_dir() else Path(dataset).parent).resolve()
        taken = {
            Path(path).resolve()
            for path in [dataset, folder / "baseline.json", folder / ACCEPTED_FILE, *inputs]
            if path
        }
        for path in self._files:
            if path in taken or (path.is_relative_to(folder) and _may_belong_to_the_set(path)):
                raise WildlifeError(f"{path} has another use, and a report would overwrite it. Choose another path.")
            taken.add(path)

    @property
    def _files(self) -> list[Path]:
        return [path.resolve() for path in (self.report, self.json) if path and not _is_stream(path)]

    def withdraw(self) -> None:
        report, json = (None if _is_stream(path) else path for path in (self.report, self.json))
        files = replace(self, report=report, json=json)
        files.write(self.incomplete("The evaluation has not finished. Run the same command again."))

    def withdraw_earlier(self, reason: str) -> None:
        """Replaces only those of the files that hold an earlier report, whatever else the paths may be meant for."""
        for path in (path for path in self._files if path.is_file()):
            with suppress(OSError):
                is_json = re.search(rb'^  "passed": (true|false),$', content := path.read_bytes(), re.MULTILINE)
                if is_json or _REPORT.search(content):
                    files = replace(self, report=None if is_json else path, json=path if is_json else None)
                    files.write(self.incomplete(reason))

    def incomplete(self, reason: str) -> EvaluationReport:
        threshold = 0.0
        with suppress(ValueError):
            threshold = share(self.threshold)
        wording = Wording(self.subject, "incomplete", reason)
        return EvaluationReport(
            0.0, {}, False, threshold, reason=reason, markdown=wording.markdown, summary=wording.brief
        )

    def write(self, report: EvaluationReport, evaluated: Evaluated | None = None) -> None:
        text = self._page(report, evaluated) if self.is_page else report.markdown
        with never_stale(*self._files):
            for path, content in ((self.report, text), (self.json, json_text(asdict(report)))):
                if path and _is_stream(path):
                    with suppress(BrokenPipeError), path.open("a", encoding="utf-8", errors="replace") as stream:
                        stream.write(content)
                elif path:
                    write_atomic(path.resolve(), content)

    def _page(self, report: EvaluationReport, evaluated: Evaluated | None) -> str:
        from wildlife_assets.reports import verdict_page

        if evaluated is None:
            return verdict_page.render(self.subject, unreached(report.reason), {})
        evidence = verdict_page.evidence_of(evaluated.results, evaluated.verdict, evaluated.workspace)
        return verdict_page.render(self.subject, evaluated.verdict, evidence)

    def occasion(self, arguments: Sequence[str]) -> Occasion:
        """Describes this call, so that advice can repeat it. What would cost money or time again is left out."""
        kept = tuple(each for each in arguments if each not in ("--fresh", "--verify"))
        return Occasion(arguments=kept, page=str(self.report) if self.is_page else "")

    def fail(self, reason: str) -> None:
        github.publish(self.comment_key, Wording(self.subject, "incomplete", reason).brief, comment=self.comment)
        self.write(self.incomplete(reason))

    def announce(self, evaluated: Evaluated) -> None:
        """Tells GitHub of the verdict, and prints it: the summary on a terminal, and Markdown into a pipe."""
        report, wording = evaluated.report, evaluated.verdict.wording(evaluated.results.sheet.model)
        github.publish(self.comment_key, wording.brief, comment=self.comment, folded=wording.beyond_brief)
        if sys.stdout.isatty():
            from wildlife_assets.cli.terminal import show_summary

            is_a_step = report.verdict == "regressed" and (self.is_page or not self.report)
            show_summary(wording, "" if is_a_step else f"The whole report: {self.report or 'add --output report.html'}")
        elif self.report:
            say(f"{report.verdict}: {report.reason}\n{_figure(report)} Report: {self.report}")
        else:
            say(report.markdown)


def _figure(report: EvaluationReport) -> str:
    if report.overall_accuracy is None:
        return f"Field set of {len(report.per_species):,} species." if report.per_species else "Field set."
    if report.overall_precision is None:
        return f"Accuracy {report.overall_accuracy:.1%}."
    rate = report.false_alarms_per_hour
    return f"Precision {report.overall_precision:.3f}" + (
        "." if rate is None else f", {rate:.1f} false alarms an hour."
    )


def withdraw_named(arguments: Sequence[str], reason: str) -> None:
    """Takes back every report that a command line names, after any option or a misspelling of one."""
    for argument in arguments:
        with suppress(OSError, ValueError):
            path = Path(argument.partition("=")[2] if argument.startswith("--") else argument)
            if path.suffix.lower() not in (".tflite", ".onnx"):
                Outputs("orpheus-model-eval", "", path, None, "", False).withdraw_earlier(reason)


def _is_stream(path: Path | None) -> bool:
    """Tells whether a path is a pipe or the like, which is written once and never replaced."""
    return path is not None and (
        str(path).startswith(("/dev/std", "/dev/fd/")) or path.is_fifo() or path.is_char_device()
    )


def _may_belong_to_the_set(path: Path) -> bool:
    suffix = path.suffix.lower()
    if path.stem.lower() in ("manifest", "synonyms") or not path.is_file():
        return path.stem.lower() in ("manifest", "synonyms") and suffix in SUFFIXES
    if suffix in (".json", ".txt"):
        return not re.search(rb'"passed"|^# [A-Z]+: |^$', path.read_bytes())
    return suffix in {*SUFFIXES, *AUDIO_SUFFIXES, *PHOTO_SUFFIXES, ".gz"}
