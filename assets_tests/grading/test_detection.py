import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, read_json, run, write, write_csv
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.soundscapes import LOGITS, TRUTH, detector, gated
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.commands.export import export
from wildlife_assets.config.gate import Policy
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.local.runtimes import Onnx
from wildlife_assets.stats.comparison import compare
from wildlife_assets.stats.metrics import Counts

SCORES = 1 / (1 + np.exp(-LOGITS))
SPECIES = [CROW, JAY, WREN]
OLD, NEW = "configs/models/old.yaml", "configs/models/new.yaml"


def metrics(key="d/new"):
    return {row["species"]: row for row in table(key, "species_metrics")}


def test_the_figures_are_scikit_learns():
    gated(LOGITS + np.array([0, 0, 0, 3]) * (np.arange(80) < 6)[:, None])
    evaluate("d/new")
    truth, found = TRUTH[:, :3], SCORES[:, :3] >= 0.25
    expected = [
        *precision_recall_fscore_support(truth, found),
        average_precision_score(truth, SCORES[:, :3], average=None),
    ]
    columns = ("precision", "recall", "f1", "sample_count", "average_precision")
    np.testing.assert_allclose([[metrics()[name][column] for name in SPECIES] for column in columns], expected)
    hits, wrong = (found & truth).sum(), (found & ~truth).sum() + 6
    figures = [summary("d/new")[name] for name in ("accuracy", "overall_precision", "false_alarms_per_hour")]
    assert figures == pytest.approx([(found == truth).all(axis=1).mean(), hits / (hits + wrong), wrong * 15])
    outcomes = Counter(row["outcome"] for row in table("d/new", "detections"))
    assert outcomes == +Counter(hit=hits, false_alarm=wrong, miss=(truth & ~found).sum())
    assert "| Engine | 6 | 0.wav |" in partition("d/new").report_path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("shift", "blamed"),
    [(-4, SPECIES), (4, SPECIES), ([0, -4, 0, 0], [JAY]), ([0, 0, 4, 0], [WREN])],
    ids=["all lower", "all higher", "one lower", "one higher"],
)
def test_shifted_scores_are_blocked_and_the_cut_off_that_is_named_restores_them(shift, blamed):
    gated(LOGITS + shift)
    verdict = evaluate("d/new")
    assert verdict.outcome == "regressed" and verdict.found("scores_shifted")
    assert {name: row.cause for name, row in verdict.diagnoses.items()} == dict.fromkeys(blamed, "scores shifted")
    rows = [{"species": name, "min_confidence": row.restoring_cut_off} for name, row in verdict.diagnoses.items()]
    detector(
        "new",
        LOGITS + shift,
        min_confidence=str(write_csv("cut-offs.csv", [*rows, {"species": "Engine", "min_confidence": 0.9}])),
    )
    assert evaluate("d/new").outcome == "passed"


def test_a_species_that_is_not_there_reported_everywhere_is_blocked_unless_it_is_ignored_or_off_the_list():
    noisy = LOGITS + np.array([0, 0, 0, 8])
    gated(noisy, {"gate": {"baseline": "old", "require_significance": True}})
    verdict = evaluate("d/new")
    assert verdict.outcome == "regressed" and verdict.findings[0].kind == "precision_fell"
    assert not verdict.comparison.having("regressed")
    for keys in ({"ignore": ["engine"]}, {"annotated_species": ["American Crow", JAY, WREN]}):
        gated(noisy, keys)
        assert evaluate("d/new").outcome == "passed"
    gated(noisy, species_list=str(write("list.txt", "\n".join(f"{name}_x" for name in SPECIES))))
    assert evaluate("d/new").outcome == "passed"
    write("list.txt", CROW)
    assert evaluate("d/new").diagnoses[JAY].cause == "not reported"


def test_lost_skill_is_told_from_a_shift():
    scrambled = LOGITS.copy()
    scrambled[:, 0] = scrambled[::-1, 0]
    gated(scrambled)
    found = evaluate("d/new").diagnoses
    assert list(found) == [CROW] and (found[CROW].cause, found[CROW].restoring_cut_off) == ("lost skill", None)


def test_another_cut_off_list_grid_or_label_needs_no_inference(monkeypatch):
    gated()
    evaluate("d/new")
    monkeypatch.setattr(Onnx, "run", None)
    gated(suite_keys={"segment_s": 6}, min_confidence=0.9, species_list=str(write("list.txt", f"{CROW}\n{JAY}")))
    write("dawn/manifest.csv", Path("dawn/manifest.csv").read_text().replace(f"{WREN},House Wren", "Engine,Engine"))
    assert evaluate("d/new").outcome == "regressed"
    found, truth = SCORES[:, 0].reshape(-1, 2).max(axis=1) >= 0.9, TRUTH[:, 0].reshape(-1, 2).any(axis=1)
    assert (summary("d/new")["tasks"], metrics()[CROW]["true_positives"]) == (40, (found & truth).sum())


def test_a_run_is_regraded_from_its_own_folder_and_damage_is_never_judged():
    gated()
    evaluate("d/new")
    shutil.rmtree("data/cache")
    detector("new", min_confidence=0.95)
    assert partition("d/new").regression_verdicts().outcome == "regressed"
    (run_folder("d/new") / "segment_scores.npz").unlink()
    write(next(run_folder("d/new").glob("windows/*")), "junk")
    with pytest.raises(WildlifeError, match="--fresh"):
        evaluate("d/new")
    assert evaluate("d/new", fresh=True).outcome == "regressed"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (0.0001, "below 0.001"),
        (25, "25 is ambiguous"),
        ("species,min_confidence\nBlue Jey,0.5\n", "row 2: the model has no class `Blue Jey`"),
        (f"species,min_confidence\nBlue Jay,0.5\n{JAY},0.6\n", "row 3: .* has two cut-offs"),
        ("species,min_confidence\nBlue Jay,high\n", "row 2: 'high' is no number"),
    ],
    ids=["floor", "percent", "misspelt", "twice", "word"],
)
def test_a_bad_cut_off_is_refused(given, cause):
    gated(min_confidence=str(write("t.csv", given)) if isinstance(given, str) else given)
    with pytest.raises(WildlifeError, match=cause):
        evaluate("d/new")


def test_a_chat_model_is_refused_before_any_call(providers):
    gated()
    model("new", **providers.config())
    with pytest.raises(WildlifeError, match="gives no scores through time"):
        evaluate("d/new")
    assert not providers.calls


def test_a_saved_baseline_keeps_its_own_cut_off_and_gives_the_verdict_of_its_weights():
    gated(LOGITS - 2)
    run(
        "orpheus-model-eval",
        "--model",
        OLD,
        "--dataset",
        "dawn",
        "--min-confidence",
        "40%",
        "--save-baseline",
        "b.json",
    )
    assert read_json("b.json")["settings"]["min_confidence"] == 0.4
    detector("old", min_confidence=0.4), detector("new", LOGITS - 2, min_confidence=0.25)
    saved, live = (ModelEvaluator(baseline=given).evaluate(NEW, "dawn") for given in ("b.json", OLD))
    assert (saved.task, saved.verdict, saved.markdown) == ("detection", "regressed", live.markdown)
    assert "min_confidence was 0.4 and is 0.25" in saved.reason
    write("b.json", Path("b.json").read_text().replace('"answer": {"', '"answer": {"x": "1-y", "'))
    assert "is not a saved baseline" in ModelEvaluator(baseline="b.json").evaluate(NEW, "dawn").reason


def test_the_command_picks_its_task():
    sounds.golden()
    base, options = sounds.crow_models()["base"], ["--dataset", "golden", "--save-baseline"]
    assert "- Task: naming" in run("orpheus-model-eval", "--model", base, *options, "n.json").stdout
    assert (
        "- Task: detection"
        in run("orpheus-model-eval", "--model", base, *options, "d.json", "--task", "detection").stdout
    )
    assert ModelEvaluator(baseline="d.json").evaluate(base, "golden").task == "detection"
    mixed = ModelEvaluator(baseline="n.json", min_confidence=0.5).evaluate(base, "golden")
    assert mixed.verdict == "incomplete" and "was saved for naming" in mixed.reason
    assert (
        ModelEvaluator(baseline=base, min_confidence=0.99).evaluate(base, "golden").per_species[CROW].baseline_f1 == 0
    )


def test_a_one_class_model_is_incomplete_in_naming_and_judged_in_detection():
    sounds.golden([CROW] * 6)
    right, inverted = (sounds.classifier(name, [heard] * 6, [CROW]) for name, heard in (("a", CROW), ("b", JAY)))
    report = ModelEvaluator(baseline=right).evaluate(inverted, "golden")
    assert report.verdict == "incomplete" and "--task detection" in report.reason
    assert ModelEvaluator(baseline=right, task="detection").evaluate(inverted, "golden").verdict == "regressed"


@pytest.mark.parametrize(("shift", "said"), [(-4, "clearly lower"), (4, "clearly higher"), (0.2, None)])
def test_naming_states_a_clear_shift_of_scores(shift, said):
    sounds.golden()
    old = sounds.classifier("old", sounds.TRUTHS)
    logits = np.array([[3.0 if known == truth else -3.0 for known in sounds.COMMON] for truth in sounds.TRUTHS])
    write(sounds.classifier("new", sounds.TRUTHS), sounds.lookup_model(logits + shift).SerializeToString())
    run("orpheus-model-eval", "--model", old, "--dataset", "golden", "--save-baseline", "golden/baseline.json")
    report = ModelEvaluator().evaluate("models/new.onnx", "golden")
    assert report.passed and (said in report.reason if said else "clearly" not in report.reason)


def test_thresholds_are_checked_on_recordings_left_out_and_flatter_their_own_set():
    gated(LOGITS + 2)
    rows = read_csv("dawn/manifest.csv")
    write_csv("dawn/manifest.csv", [row for row in rows if row["scientific_name"] != WREN or row["path"] == "0.wav"])
    evaluate("d/new")
    run("wildlife", "thresholds", "d/new", "--precision", "0.9")
    fitted = {row["species"]: row for row in read_csv("thresholds/d/new.csv")}
    assert (fitted[WREN]["min_confidence"], fitted[WREN]["note"][:10]) == ("", "Too little")
    assert float(fitted[CROW]["held_out_precision"]) > 0.8
    detector("new", LOGITS + 2, min_confidence="thresholds/d/new.csv")
    assert evaluate("d/new").found("cut_offs_fitted_here")
    assert round(metrics()[CROW]["precision"], 3) == float(fitted[CROW]["precision"]) >= 0.9
    assert "not written by this command" in run("wildlife", "thresholds", "d/new", "--out", OLD, exits=2).stderr


def test_export_writes_the_detections():
    gated()
    evaluate("d/new")
    export(partition("d/new").folder, "out", "New")
    assert len(read_csv("out/new/scores.csv")) == len(table("d/new", "detections")) > 0


def clustered(truth, rng):
    """A model whose recall and false alarms are good or bad for a whole recording at a time."""
    recall, noise = rng.beta(4, 2, (len(truth), 1, 1)), rng.beta(1, 12, (len(truth), 1, 1))
    found = rng.rand(*truth.shape) < np.where(truth, recall, noise)
    counts = np.stack([found & truth, found & ~truth, ~found & truth], axis=-1).sum(axis=1).tolist()
    return {f"r{n}": {f"s{k}": Counts(*each) for k, each in enumerate(unit)} for n, unit in enumerate(counts)}


def false_alarms(recordings, rounds, policy):
    rng, blocked = np.random.RandomState(0), 0
    for _ in range(rounds):
        truth = rng.rand(recordings, 40, 6) < [0.4, 0.3, 0.2, 0.1, 0.1, 0]
        found = compare(clustered(truth, rng), clustered(truth, rng), policy, with_precision=True)
        blocked += bool(found.having("regressed") or found.fell_as_a_whole or found.precision.blocks)
    return blocked / rounds


def test_errors_that_cluster_by_recording_raise_at_most_five_false_alarms_in_a_hundred():
    assert false_alarms(10, 600, Policy(require_significance=True)) <= 0.05 < 0.3 < false_alarms(10, 100, Policy())
