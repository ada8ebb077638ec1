"""Where `orpheus-model-eval` puts its report: Markdown or HTML, JSON, and GitHub."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from wildlife_assets.core import table
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, never_stale, write_atomic, write_json
from wildlife_assets.core.gate_config import share
from wildlife_assets.evaluator import EvaluationReport
from wildlife_assets.reports import github
from wildlife_assets.reports.markdown import render
from wildlife_assets.stats.gate import Verdict


@dataclass(frozen=True)
class Outputs:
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
        folder = Path(dataset) if Path(dataset).is_dir() else Path(dataset).parent
        implied = [folder / (stem + suffix) for stem in ("manifest", "synonyms") for suffix in table.SUFFIXES]
        taken = {Path(path).resolve() for path in [dataset, folder / "baseline.json", *implied, *inputs] if path}
        for path in filter(None, [self.report, self.json]):
            if path.resolve() in taken:
                raise WildlifeError(f"{path} has another use, and a report would overwrite it. Choose another path.")
            taken.add(path.resolve())

    def incomplete(self, reason: str) -> EvaluationReport:
        threshold = 0.0
        with suppress(ValueError):
            threshold = share(self.threshold)
        markdown = render(self.subject, Verdict("incomplete", reason), None)
        return EvaluationReport(0.0, {}, False, threshold, reason=reason, markdown=markdown)

    def write(self, report: EvaluationReport, examples: Sequence[Row] = ()) -> None:
        text = report.markdown
        if self.is_page:
            from wildlife_assets.reports import verdict_page

            text = verdict_page.render(text, report.verdict, list(examples))
        with never_stale(*filter(None, [self.report, self.json])):
            if self.report:
                write_atomic(self.report, text)
            if self.json:
                write_json(self.json, asdict(report))

    def publish(self, report: EvaluationReport) -> None:
        github.publish(self.comment_key, report.markdown, comment=self.comment)
