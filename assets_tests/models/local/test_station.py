"""A model is judged with the settings of the station that it will run on."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from assets_tests.support import networks, sounds
from assets_tests.support.files import model, suite, write
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.steps import evaluate, gate_run, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.model import load_model_config
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.local.runtimes import Onnx

LOGITS = np.array([[2.0, -9, -12], [-9, -1, -7.5]])
LOCATION = {"model": "models/where.onnx", "latitude": 40, "longitude": -79, "week": 20}


def configure(task="detection", **keys):
    sounds.golden([CROW, JAY])
    write("models/labels.txt", f"{CROW}\n{JAY}\n{WREN}\n")
    write("models/m.onnx", sounds.lookup_model(LOGITS).SerializeToString())
    # The crow is expected in the north, the jay in the east, and the wren late in the year.
    networks.linear_onnx("models/where.onnx", [1, 3], np.eye(3) / 100, np.zeros(3))
    model("m", adapter="onnx", path="models/m.onnx", sample_rate=48_000, **keys)
    suite("s", dataset={"kind": "golden", "path": "golden"}, task=task, models=["m"])


@pytest.mark.parametrize(
    ("keys", "formula"),
    [
        ({"sensitivity": 1.25}, lambda x: x + 2.5),
        ({"sensitivity": 0.75, "software": "birdnet-analyzer"}, lambda x: x - 2.5),
        ({"software": "birdnet-pi"}, lambda x: 0.75 * x),
        ({"software": "birdnet-go", "sensitivity": 1.25}, lambda x: 1.25 * x),
        ({"software": "birdnet-go"}, lambda x: x),
    ],
)
@pytest.mark.parametrize(("task", "rows"), [("naming", "predictions"), ("detection", "detections")])
def test_each_programs_sensitivity_is_applied_to_cached_scores(monkeypatch, keys, formula, task, rows):
    configure(task)
    evaluate("s/m")
    monkeypatch.setattr(Onnx, "run", None)
    configure(task, **keys)
    evaluate("s/m")
    assert [row["score"] for row in table("s/m", rows)] == pytest.approx(expit(formula(np.array([2, -1]))), abs=1e-5)


def test_a_high_sensitivity_lifts_a_faint_score_of_any_class_into_a_false_alarm():
    configure(sensitivity=1.5, min_confidence=0.05)
    evaluate("s/m")
    (wren,) = (row for row in table("s/m", "detections") if row["outcome"] == "false_alarm")
    assert (wren["species"], wren["score"]) == (WREN, pytest.approx(expit(-2.5), rel=0.02))


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_species_that_the_location_filter_shuts_out_blocks_and_is_named(task):
    configure(task, location=LOCATION)
    report = gate_run(ModelEvaluator(baseline="models/m.onnx", task=task), "configs/models/m.yaml")
    assert report.report.regressed == [JAY] and "threshold 0.03) shuts out Blue Jay, which" in report.report.reason
    differences = report.verdict.found("settings_differ")
    assert differences.details == {"location filter": ["none", "40, -79, week 20, threshold 0.03"]}
    configure(task, location={**LOCATION, "longitude": 10})
    assert ModelEvaluator(baseline="models/m.onnx", task=task).evaluate("configs/models/m.yaml", "golden").passed


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"location": {**LOCATION, "model": "models/m.onnx"}}, "not a latitude, a longitude and a week"),
        ({"location": {**LOCATION, "model": "models/two.onnx"}}, "scores 2 species, but the classifier has 3"),
        ({"location": {**LOCATION, "threshold": 0.9}}, "expects no species"),
        ({"location": {**LOCATION, "week": 52}}, "four weeks a month"),
        ({"sensitivity": 1.25, "activation": "softmax"}, "only to BirdNET's sigmoid"),
        ({"sensitivity": 125}, "sensitivity"),
        ({"bandpass_hz": [9000, 500]}, "lowest frequency and then the highest"),
        ({"bandpass_hz": [30_000, 40_000]}, "hears nothing above 24000 Hz"),
    ],
)
def test_settings_that_cannot_be_applied_are_refused(keys, cause):
    configure(**keys)
    networks.linear_onnx("models/two.onnx", [1, 3], np.ones((2, 3)), np.zeros(2))
    with pytest.raises(WildlifeError, match=cause):
        evaluate("s/m")


def test_the_location_model_is_one_of_a_yamls_files():
    configure(location=LOCATION)
    config = load_model_config(Path("configs/models/m.yaml")).with_paths({"location.model": "elsewhere.onnx"})
    assert config.paths == {"path": "models/m.onnx", "location.model": "elsewhere.onnx"}


def recalls(level, rate, network, **keys):
    """A crow at 2 kHz and a jay at 8 kHz, each with an offset from zero."""
    for name, pitch in ((CROW, 2000), (JAY, 8000)):
        wave = level * np.sin(2 * np.pi * pitch * np.arange(5 * rate) / rate) + 0.1
        write(f"golden/{name}/1.wav", sounds.wav(wave, rate))
    write("m/labels.txt", f"{CROW}\n{JAY}\n")
    model(
        "m",
        adapter="onnx",
        path=str(networks.pitch_model("m/m.onnx", rate=rate, pitches=(2000, 8000), **network)),
        **keys,
    )
    suite("s", dataset={"kind": "golden", "path": "golden"}, task="detection", models=["m"])
    evaluate("s/m")
    return [row["recall"] for row in table("s/m", "species_metrics")]


@pytest.mark.parametrize(("band", "expected"), [([0, 4000], [1, 0]), ([5000, 15_000], [0, 1]), ([0, 15_000], [1, 1])])
def test_a_band_pass_replaces_that_of_the_training(band, expected):
    write("m/m_Params.csv", "Audio speed,Bandpass filter minimum,Bandpass filter maximum\n1.0,3000,6000\n")
    assert recalls(0.5, 48_000, {"samples": 144_000}, bandpass_hz=band) == expected


@pytest.mark.parametrize(("keys", "expected"), [({}, [0, 0]), ({"peak": 0.5}, [1, 1])])
def test_a_peak_makes_a_quiet_call_as_loud_as_any(keys, expected):
    assert recalls(0.01, 48_000, {"samples": 144_000}, **keys) == expected


@pytest.mark.parametrize(("keys", "logit"), [({}, -2.5), ({"peak": None}, 5), ({"peak": 0}, 5)])
def test_perch_1_gets_a_sigmoid_and_a_peak_of_a_quarter_unless_that_is_turned_off(keys, logit):
    others = [(name, [1, 3]) for name in ("embedding", "genus", "family")]
    recalls(0.5, 32_000, {"samples": 160_000, "scores": "label", "others": others}, **keys)
    assert [row["score"] for row in table("s/m", "detections")] == pytest.approx([expit(logit)] * 2, abs=0.002)
