"""Stores and withdraws the verdict of one `<suite>/<model>`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Callable

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, explain, way_out_of
from wildlife_assets.core.files import Row, locked, never_stale, now, write_atomic
from wildlife_assets.core.ways_out import Action, WayOut
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.gate.matchup import Results
from wildlife_assets.runs.cap import kept_cap
from wildlife_assets.runs.tables import VERDICT_TABLES, append_row, stored_rows, table_path, write_table
from wildlife_assets.stages.inputs import inputs_version
from wildlife_assets.verdicts.advice import run_command
from wildlife_assets.verdicts.evidence import broken_segments, species_changes, unannotated_segments
from wildlife_assets.verdicts.field.rows import field_tables
from wildlife_assets.verdicts.verdict import Verdict, unreached

VERDICT = "regression_verdicts"
PENDING, OUTDATED = "pending", "outdated"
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

    def way_out(self, action: Action = "run") -> WayOut:
        """Returns a way out that acts on this key, with the latest attempt's cap."""
        return WayOut(action, self.key, kept_cap(self.folder))

    @property
    def command(self) -> str:
        """The command that runs this key."""
        return run_command(self.way_out())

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
        """Whether an attempt has begun and not ended. It may be running, or it may have been killed."""
        return has_finding(self.verdict(), PENDING)

    def is_current(self, inputs: str | None = None) -> bool:
        """Tells whether a verdict was reached, on the inputs as they are now. `inputs` is their version, if known."""
        stored = self.verdict()
        return bool(stored.get("inputs")) and stored["inputs"] == (inputs or inputs_version(self.workspace, self.key))

    def withdraw_verdict(self) -> bool:
        """Makes the verdict `incomplete` before any work, so that not even `kill -9` leaves an old `passed`.

        It returns False if that had been done already.
        """
        way_out = self.way_out()
        if self.is_pending and ways_out_in(self.verdict()) == [way_out]:
            return False
        advice = f" If it has ended, resume it: {self.command}."
        self.store(unreached("This attempt has not reached a verdict.", PENDING, way_out, advice), logged=False)
        return True

    def withdraw_if_outdated(self, inputs: str | None = None) -> bool:
        """Withdraws a verdict that lets the model through, if its inputs have changed. One that blocks it stays."""
        if not lets_through(self.verdict()) or self.is_current(inputs):
            return False
        self.store(self.outdated(), logged=False)
        return True

    def outdated(self) -> Verdict:
        """Returns what replaces a verdict whose inputs have changed. It names a config that has been broken."""
        cause = "The weights, the dataset, a config or the baseline has changed since the last verdict."
        try:
            self.workspace.suite(self.suite_id)
            self.workspace.model(self.model_id)
        except WildlifeError as error:
            cause = str(error)
        return unreached(cause, OUTDATED, self.way_out(), f"\nJudge it again: {self.command}.")

    def withdraw_for_new_baseline(self, unless_digest: str | None = None) -> None:
        """Withdraws a verdict that was reached. Given the new baseline's digest, only one on other answers."""
        stored = self.verdict()
        if stored.get("run_id") and not (unless_digest and stored.get("baseline_digest") in (None, unless_digest)):
            advice = f" Judge it again: {self.command}."
            verdict = unreached("The baseline has changed.", "baseline_changed", self.way_out(), advice)
            self.store(replace(verdict, awaits_baseline=True), logged=False)

    def store_error(self, error: Exception) -> None:
        """Makes the error that stopped an attempt its verdict."""
        way_out = way_out_of(error)
        names_the_command = way_out is not None and way_out.action == "run"
        advice = "" if names_the_command else f"\nThen: {self.command}."
        self.store(unreached(explain(error), way_out=way_out or self.way_out(), advice=advice))

    def store(
        self, verdict: Verdict, results: Results | None = None, inputs: str | None = None, *, logged: bool = True
    ) -> None:
        """Stores a verdict. One that was reached on a run's `results` is kept in that run's folder too."""
        entry = _log_entry(verdict, results)
        self.judged = {
            **entry,
            "cause": verdict.cause,
            "inputs": inputs,
            "identity": results and results.sheet.identity,
            "baseline_digest": verdict.against.digest if verdict.against else None,
            "awaits_baseline": verdict.awaits_baseline,
            "findings": list(map(asdict, verdict.findings)),
            "ways_out": list(map(asdict, verdict.ways_out)),
            "sections": list(map(asdict, verdict.sections)),
            "report": verdict.markdown(self.key),
        }
        behind = {
            "species_changes": species_changes(verdict, results),
            "broken_segments": broken_segments(verdict, results),
            "unannotated_segments": unannotated_segments(results, verdict.against),
            "slice_changes": verdict.slices,
            **field_tables(verdict, results),
        }
        stored = [self.report_path, *(table_path(self.folder, table) for table in VERDICT_TABLES)]
        with never_stale(*stored), locked(self.folder / ".lock"):
            for folder in [self.folder, *([results.grading.run.folder] if results else [])]:
                write_table(folder, VERDICT, [self.judged])
                for table, rows in behind.items():
                    write_table(folder, table, [{**row, "run_id": entry["run_id"]} for row in rows])
            write_atomic(self.report_path, self.judged["report"])
            if logged:
                append_row(self.folder, "verdict_log", entry)
        self.listener(self, VERDICT)


def _log_entry(verdict: Verdict, results: Results | None) -> Row:
    comparison = verdict.comparison
    return {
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


def lets_through(judged: Row) -> bool:
    """Tells whether a stored verdict is `passed` or `ungated`."""
    return EXIT_CODES.get(judged.get("verdict", "")) == 0


def has_finding(judged: Row, kind: str) -> bool:
    return any(finding["kind"] == kind for finding in judged.get("findings", ()))


def ways_out_in(judged: Row) -> list[WayOut]:
    """Returns the ways out of a stored verdict. One that an earlier release stored has them only in its reason."""
    return [WayOut(**{**each, "command": tuple(each["command"])}) for each in judged.get("ways_out", ())]
