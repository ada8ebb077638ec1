"""Each model keeps its own cut-off, and must fit the device's budgets."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import sounds, soundscapes
from assets_tests.support.files import read_json, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.soundscapes import LOGITS
from assets_tests.support.steps import evaluate, gate_run, partition
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError

OLD, NEW = "configs/models/old.yaml", "configs/models/new.yaml"


def station_files():
    table = write_csv("station.csv", [{"species": "American Crow", "min_confidence": 0.8}])
    return {"min_confidence": table, "species_list": write("here.txt", f"{CROW}\n{JAY}\n")}


@pytest.mark.parametrize("settings", [lambda: {"min_confidence": 0.8}, station_files])
def test_an_update_that_states_nothing_takes_the_saved_baselines_settings(settings):
    soundscapes.gated()
    given = settings()
    saved = gate_run(ModelEvaluator(**given), OLD, "dawn", "b.json").report
    for path in ("station.csv", "here.txt"):
        Path(path).unlink(missing_ok=True)
    run = gate_run(ModelEvaluator(baseline="b.json"), NEW, "dawn")
    assert run.report.passed and run.report.per_species[CROW].hits == saved.per_species[CROW].hits
    assert run.verdict.found("settings_inherited").details == {
        key: getattr(each, "name", each) for key, each in given.items()
    }
    assert not run.verdict.found("settings_differ")
    own = gate_run(ModelEvaluator(baseline="b.json", min_confidence=0.25), NEW, "dawn")
    assert own.report.per_species[CROW].hits > saved.per_species[CROW].hits


def test_so_does_one_in_a_suite():
    soundscapes.gated()
    soundscapes.detector("old", min_confidence=0.8)
    suite("d", dataset=soundscapes.DATASET, task="detection", models=["old", "new"], gate={"baseline": "b.json"})
    evaluate("d/old"), partition("d/old").promote()
    verdict = evaluate("d/new")
    assert verdict.found("settings_inherited").details == {"min_confidence": 0.8} and not verdict.flips


def test_a_table_that_an_earlier_release_kept_only_the_hash_of_is_pointed_out():
    soundscapes.gated()
    gate_run(ModelEvaluator(**station_files()), OLD, "dawn", "b.json")
    saved = read_json("b.json")
    del saved["facts"]["setting_lines"], saved["facts"]["setting_files"]
    write("b.json", json.dumps(saved))
    verdict = gate_run(ModelEvaluator(baseline="b.json"), NEW, "dawn").verdict
    assert verdict.found("settings_differ").details.keys() == {"min_confidence", "species_list"}


def test_the_updates_table_hides_a_fall_unless_the_baseline_has_its_own_cut_off():
    soundscapes.dawn()
    scores = 1 / (1 + np.exp(-LOGITS))
    rows = [
        {"path": f"{at // 10}.wav", "start": 3 * (at % 10), "end": 3 * (at % 10) + 3, "label": name, "score": score}
        for at, own in enumerate(scores.tolist())
        for name, score in zip((CROW, JAY, WREN), own)
    ]
    write_csv("old.csv", rows), write_csv("new.csv", rows[::-1])
    table = write_csv("fitted.csv", [{"species": CROW, "min_confidence": 0.02}])
    lent = gate_run(ModelEvaluator(baseline="old.csv", min_confidence=table), "new.csv", "dawn").verdict
    assert lent.outcome == "passed" and lent.found("cut_offs_lent").details == {"table": "fitted.csv"}
    gate = ModelEvaluator(baseline="old.csv", min_confidence=table, baseline_min_confidence=0.25)
    own = gate_run(gate, "new.csv", "dawn").verdict
    assert own.found("species_fell").species == (CROW,) and not own.found("cut_offs_lent")
    with pytest.raises(WildlifeError, match="have their own cut-off"):
        ModelEvaluator(baseline="b.json", baseline_min_confidence=0.25).evaluate("new.csv", "dawn")


def heavy_copy(path):
    """Gives the same scores, after multiplying the sound by 4.8 MB of weights a few times."""
    network = onnx.load(path)
    network.graph.node[-1].output[0] = "plain"
    network.graph.initializer.append(numpy_helper.from_array(np.zeros((4800, 250), np.float32), "ballast"))
    network.graph.node.extend(
        [
            helper.make_node("MatMul", ["audio", "ballast"], ["spread"]),
            helper.make_node("ReduceMax", ["spread"], ["nothing"], axes=[1]),
            helper.make_node("Add", ["plain", "nothing"], ["logits"]),
        ]
    )
    write("models/heavy_Labels.txt", Path("models/base_Labels.txt").read_text())
    return write("models/heavy.onnx", network.SerializeToString())


def test_each_budget_blocks_and_the_report_has_both_models_needs():
    sounds.golden()
    base = sounds.crow_models()["base"]
    heavy = heavy_copy(base)

    def judged(model=heavy, baseline=base, **budget):
        return gate_run(ModelEvaluator(baseline=baseline, **budget), model)

    free = judged()
    device = free.report.device
    assert free.report.passed and device["baseline"]["size_mb"] < 0.01 and 4.8 < device["model"]["size_mb"] < 4.9
    assert device["model"]["peak_mb"] > 4 and "| Time for a window |" in free.report.markdown
    assert judged(max_size_mb=4).verdict.found("too_large").blocks and judged(max_size_mb=5).report.passed
    # Whatever was measured is kept, so the two budgets lie on each side of it on any machine.
    assert judged(max_slowdown=device["slowdown"] / 2).verdict.found("too_slow").blocks
    assert judged(max_slowdown=device["slowdown"]).report.passed


def test_a_budget_that_cannot_be_checked_gives_no_pass():
    sounds.golden()
    paths = sounds.crow_models()
    gate_run(ModelEvaluator(), paths["base"], save_to="b.json")
    verdict = gate_run(ModelEvaluator(baseline="b.json", max_slowdown=2, max_size_mb=1), paths["better"]).verdict
    assert verdict.outcome == "incomplete" and verdict.found("speed_unknown") and not verdict.found("size_unknown")


def test_real_8_bit_and_16_bit_birdnet(real_data, birdnet):
    whole, recording = birdnet / weights_name("2.4"), "powdermill/audio/Recording_1_Segment_08.mp3"
    small, half = (whole.with_name(whole.name.replace("FP32", kind)) for kind in ("INT8", "FP16"))
    if not small.exists():
        pytest.skip("assets_tests/quantize_birdnet.py has not made the smaller copies")
    write("field/dawn.mp3", (real_data / "soundscapes" / recording).read_bytes())
    assert ModelEvaluator(baseline=whole, verifications="verified.csv").evaluate(half, "field").passed
    report = ModelEvaluator(baseline=whole, verifications="verified.csv", max_size_mb=20).evaluate(small, "field")
    old, new = report.device["baseline"], report.device["model"]
    assert new["size_mb"] < 20 < 50 < old["size_mb"] and min(new["window_ms"], new["peak_mb"], old["peak_mb"]) > 0
    both, lost = (sum(getattr(each, group) for each in report.per_species.values()) for group in ("both", "lost"))
    assert both > 5 * lost and "MB, was 51.7" in report.summary


def test_an_update_is_judged_in_the_scale_of_the_saved_baselines_station():
    soundscapes.gated()
    soundscapes.detector("old", software="birdnet-pi", min_confidence=0.7)
    gate_run(ModelEvaluator(), OLD, "dawn", "b.json")
    verdict = gate_run(ModelEvaluator(baseline="b.json"), NEW, "dawn").verdict
    taken = {"min_confidence": 0.7, "sensitivity": 1.25, "software": "birdnet-pi"}
    assert verdict.found("settings_inherited").details == taken and not verdict.found("settings_differ")
    soundscapes.detector("new", sensitivity=1)
    assert (
        "sensitivity"
        in gate_run(ModelEvaluator(baseline="b.json"), NEW, "dawn").verdict.found("settings_differ").details
    )


def test_saving_a_baseline_under_a_size_budget_gives_no_false_warning(caplog):
    sounds.golden()
    gate_run(ModelEvaluator(max_size_mb=1), sounds.crow_models()["base"], save_to="b.json")
    assert Path("b.json").exists() and "will be incomplete" not in caplog.text
