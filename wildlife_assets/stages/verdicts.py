"""This module stores and withdraws the verdict of one `<suite>/<model>`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Callable

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.files import Row, locked, never_stale, now, write_atomic
from wildlife_assets.gate.judge import Results, Verdict
from wildlife_assets.runs.cap import run_command
from wildlife_assets.runs.tables import VERDICT_TABLES, append_row, stored_rows, table_path, write_table
from wildlife_assets.verdicts.evidence import broken_segments, species_changes
from wildlife_assets.verdicts.markdown import render

VERDICT = "regression_verdicts"
_PENDING = "This attempt has not reached a verdict."
Listener = Callable[["VerdictStore", str], None]
"""Is told of each change to what is stored: whose it is, and of which stage."""


class VerdictStore:
    """A key's latest verdict is kept as a row, as a Markdown report and as a line in its log."""

    def __init__(self, workspace: Workspace, key: str, listener: Listener = lambda store, stage: None) -> None:
        self.workspace, self.key, self.listener = workspace, key, listener
        self.suite_id, _, self.model_id = key.partition("/")
        self.folder = workspace.runs / self.suite_id / self.model_id
        self.report_path = workspace.reports / self.suite_id / f"{self.model_id}.md"
        self.judged: Row = {}
        """The verdict that this object stored last. The file may since hold that of another process."""

    @property
    def command(self) -> str:
        """The command to advise, with the latest attempt's cap."""
        return run_command(self.folder, self.key)

    def verdict(self) -> Row:
        """Reads the stored verdict. It is empty if there is none, or if it is damaged."""
        with suppress(WildlifeError):
            return next(iter(stored_rows(self.folder, VERDICT)), {})
        return {}

    @property
    def was_judged(self) -> bool:
        return table_path(self.folder, VERDICT).exists()

    @property
    def is_pending(self) -> bool:
        return str(self.verdict().get("reason")).startswith(_PENDING)

    def withdraw_verdict(self) -> bool:
        """Makes the verdict `incomplete` before any work, so that not even `kill -9` leaves an old `passed`.

        It returns False if that had been done already.
        """
        reason = f"{_PENDING} If it has ended, resume it: {self.command}."
        if withdraws := self.verdict().get("reason") != reason:
            self.store(Verdict("incomplete", reason), logged=False)
        return withdraws

    def withdraw_for_new_baseline(self, unless_digest: str | None = None) -> None:
        """Withdraws a verdict that was reached. Given the new baseline's digest, only one on other answers."""
        stored = self.verdict()
        if stored.get("run_id") and not (unless_digest and stored.get("baseline_digest") in (None, unless_digest)):
            reason = f"The baseline has changed. Judge it again: {self.command}."
            self.store(Verdict("incomplete", reason, awaits_baseline=True), logged=False)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Withdraws the verdict for the work in the block. Whatever stops that work becomes the verdict's reason."""
        self.withdraw_verdict()
        try:
            yield
        except Exception as error:
            self.store(Verdict("incomplete", f"{explain(error)}\nThen: {self.command}."))
            raise

    def store(
        self, verdict: Verdict, results: Results | None = None, inputs: str | None = None, *, logged: bool = True
    ) -> None:
        """Stores a verdict. One that was reached on a run's `results` is kept in that run's folder too."""
        report, comparison = render(self.key, verdict, results), verdict.comparison
        entry = {
            "run_id": results and results.sheet.run_id,
            "verdict": verdict.outcome,
            "reason": verdict.reason,
            "baseline": verdict.baseline,
            "threshold": verdict.threshold,
            "regressed_species": comparison and len(comparison.having("regressed")),
            "improved_species": comparison and len(comparison.having("improved")),
            "accuracy": results and results.scores.summary["accuracy"],
            "judged_at": now(),
        }
        basis = {
            "inputs": inputs,
            "baseline_digest": verdict.baseline_digest,
            "awaits_baseline": verdict.awaits_baseline,
        }
        self.judged = {**entry, **basis, "report": report}
        behind = {
            "species_changes": species_changes(verdict, results),
            "broken_segments": broken_segments(verdict, results),
            "slice_changes": verdict.slices,
        }
        stored = [self.report_path, *(table_path(self.folder, table) for table in VERDICT_TABLES)]
        with never_stale(*stored), locked(self.folder / ".lock"):
            for folder in [self.folder, *([results.grading.run.folder] if results else [])]:
                write_table(folder, VERDICT, [self.judged])
                for table, rows in behind.items():
                    write_table(folder, table, [{**row, "run_id": entry["run_id"]} for row in rows])
            write_atomic(self.report_path, report)
            if logged:
                append_row(self.folder, "verdict_log", entry)
        self.listener(self, VERDICT)
