"""This module carries out what a person decides about a run: to accept its falls, or to make it the baseline."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.progress import log
from wildlife_assets.gate import acceptance
from wildlife_assets.gate.judge import Gate, Results, judge, policy_for, why_it_cannot_fail
from wildlife_assets.runs.baseline_file import save_baseline
from wildlife_assets.stats.comparison import compare
from wildlife_assets.verdicts import reasons


def accept_falls(results: Results, gate: Gate, reason: str) -> bool:
    """Records the falls that block a run as accepted, and returns whether there were any."""
    if not reason.strip():
        raise WildlifeError("Give the reason for accepting the falls, in quotes.")
    assert gate.accepted, "the caller names the file"
    verdict = judge(results, replace(gate, accepted=None))
    if not (verdict.comparison and verdict.against and any(acceptance.falls_of(verdict.comparison))):
        return False
    acceptance.record(gate.accepted, reason, verdict.comparison, verdict.against, results.sheet)
    return True


def save_as_baseline(results: Results, gate: Gate, path: Path) -> bool:
    """Saves a run with the gate's rules, and returns whether the file changed. It warns of what it cannot protect."""
    changed = save_baseline(replace(results.sheet, rules=gate.rules()), path, gate.mend_run)
    with suppress(WildlifeError):  # a threshold for an unknown species is the verdict's to report
        tally = results.grading.tally(results.sheet.answers)
        comparison = compare(tally, tally, policy_for(results, gate.policy))
        if idle := why_it_cannot_fail(results.tasks, results.sheet, comparison):
            log.warning("Every verdict against %s will be incomplete. %s", path, idle)
        for sentence in [] if idle else reasons.unprotected(results.tasks, comparison):
            log.warning("%s", sentence)
    return changed
