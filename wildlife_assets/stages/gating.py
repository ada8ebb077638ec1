"""Builds the gate for a run, and carries out what a person decides: to accept its falls, or to make it the baseline.

The command, the graph and `wildlife compare` each describe their gate as a `GateSetup`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.device import Device, Footprint
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import editing, now
from wildlife_assets.core.progress import log
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate import acceptance
from wildlife_assets.gate.field.matchup import field_falls
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.judge import Judgement, judge, matchup_of
from wildlife_assets.gate.matchup import Gate, Results, rules_kept
from wildlife_assets.runs.accepted import Acceptance, Fall, read_accepted, record
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import save_baseline, saved_baseline
from wildlife_assets.runs.failures import way_out_of_failures
from wildlife_assets.suites.field import read_answers
from wildlife_assets.verdicts.advice import advice
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.sentences import sentence
from wildlife_assets.verdicts.verdict import Verdict, worded

_TINY_MB = 1
_SAID_OF_A_NEW_BASELINE = ("species_too_low", "slid_over_renewals")


@dataclass(frozen=True)
class GateSetup:
    """A policy, where its baseline and its accepted falls come from, and the way out if either run cannot be used."""

    policy: Policy
    baseline_name: str
    load_baseline: Callable[[], AnswerSheet]
    """Reads a saved baseline, or runs a baseline model. It is called before the gate starts."""
    mend_baseline: WayOut
    mend_run: WayOut
    accepted: Path | None = None
    """The file of accepted falls, which need not exist."""
    across_prompts: bool = False
    verifications: Sequence[Path] = ()
    """Where a field set's answers are, or will be."""
    lent_cut_offs: bool = False

    def gate_for(self, results: Results) -> Gate:
        """Gets all that the gate needs. It fails only if the accepted falls or the answers cannot be read."""
        acceptances, verified = read_accepted(self.accepted), read_answers(self.verifications, results.tasks)
        baseline = self._baseline_for(results.sheet)
        return Gate(
            self.policy,
            baseline,
            self.baseline_name,
            self.mend_baseline,
            self.mend_run,
            acceptances,
            self.across_prompts,
            verified,
            WayOut("verify", self.mend_run.key),
            _device(results.sheet, baseline, self.policy) if isinstance(baseline, AnswerSheet) else Device(),
            self.lent_cut_offs,
        )

    def _baseline_for(self, candidate: AnswerSheet) -> AnswerSheet | Finding:
        if candidate.gaps or candidate.moved or candidate.has_one_answer:
            # The gate refuses such a run first, so no baseline model is run, or paid for, on its behalf.
            return Finding("baseline_not_needed")
        try:
            return self.load_baseline()
        except WildlifeError as error:
            return Finding("baseline_unreadable", details={"problem": str(error)})


def _device(candidate: AnswerSheet, baseline: AnswerSheet, policy: Policy) -> Device:
    """Times the two networks if both are at hand. Tiny ones fit any device, so they are timed only for a budget."""
    old, new = baseline.weights, candidate.weights
    if old and new and old.key != new.key and (policy.max_slowdown or max(old.size_mb, new.size_mb) >= _TINY_MB):
        from wildlife_assets.models.local.stopwatch import side_by_side

        return side_by_side(old, new)
    saved_size = baseline.facts["bytes"] / 1e6 if "labels_sha256" in baseline.facts else None
    is_same = old and new and old.key == new.key
    return Device(Footprint(saved_size), Footprint(new.size_mb if new else None), 1.0 if is_same else None)


def verdict_on(results: Results, setup: GateSetup | None, occasion: Occasion) -> Verdict:
    """Judges a run, and words the judgement. With no setup, the run is ungated."""
    try:
        gate = setup.gate_for(results) if setup else None
    except WildlifeError as error:
        unreadable = Finding("unreadable", "undecided", details={"problem": str(error)})
        return worded(Judgement([unreadable]), results, occasion)
    return worded(judge(results, gate), results, occasion)


def accept_falls(results: Results, setup: GateSetup, reason: str) -> bool:
    """Records the falls that block a run as accepted, and returns whether there were any."""
    if not reason.strip():
        raise WildlifeError("Give the reason for accepting the falls, in quotes.")
    assert setup.accepted, "the caller names the file"
    judged = judge(results, replace(setup, accepted=None).gate_for(results))
    of_species, overall = _falls_of(judged)
    if not (judged.against and (of_species or overall)):
        return False
    model_sha256, baseline_sha256 = acceptance.hashes_of(judged.against, results.sheet)
    entry = Acceptance(
        reason=" ".join(reason.split()),
        model=results.sheet.model,
        accepted_at=now()[:10],
        model_sha256=model_sha256,
        baseline=judged.against.model,
        baseline_sha256=baseline_sha256,
        f1=of_species,
        overall=overall,
    )
    record(setup.accepted, entry)
    return True


def _falls_of(judged: Judgement) -> tuple[dict[str, Fall], dict[str, Fall]]:
    if judged.unlabelled:
        return field_falls(judged.unlabelled)
    return acceptance.falls_of(judged.comparison) if judged.comparison else ({}, {})


def save_as_baseline(
    results: Results,
    setup: GateSetup,
    path: Path,
    earlier: AnswerSheet | None = None,
    before_change: Callable[[], None] = lambda: None,
) -> bool:
    """Saves a run with the gate's rules, and returns whether the file changed. It warns of what it cannot protect.

    It keeps each species' best F1 from the baseline that it replaces, or for a new file from the `earlier` one.
    """

    def replaced() -> AnswerSheet:
        return earlier if earlier and not path.exists() else saved_baseline(path)

    with editing(path):
        gate = replace(setup, load_baseline=replaced).gate_for(results)
        matchup = matchup_of(results, gate)
        behind_best = matchup.behind_best if matchup else {}
        sheet = replace(results.sheet, rules=rules_kept(gate.policy, gate.acceptances), behind_best=behind_best)
        retry = way_out_of_failures(sheet.failures, setup.mend_run)
        changed = save_baseline(sheet, path, retry, advice(retry), before_change)
    _warn_of_weak_spots(results, replace(gate, baseline=sheet, device=_device(sheet, sheet, gate.policy)), path)
    return changed


def _warn_of_weak_spots(results: Results, against_itself: Gate, path: Path) -> None:
    judged = judge(results, against_itself)
    if not judged.against:  # a threshold for an unknown species is the verdict's to report
        return
    if idle := [each for each in judged.findings if each.effect == "undecided"]:
        log.warning("Every verdict against %s will be incomplete. %s", path, sentence(idle[0], results))
        return
    for finding in filter(None, map(judged.found, _SAID_OF_A_NEW_BASELINE)):
        log.warning("%s", sentence(finding, results, judged))
