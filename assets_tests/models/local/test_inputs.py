"""No model runs silently on the wrong input."""

import json
import os
from pathlib import Path

import flatbuffers
import numpy as np
import pytest

from assets_tests.support import networks, sounds
from assets_tests.support.files import model, run, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import evaluate, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.labels import Label
from wildlife_assets.models.local import network
from wildlife_assets.taxonomy.label_files import read_labels
from wildlife_assets.taxonomy.names import LabelIndex

PITCHES = (2000, 3000)
PERCH_OUTPUTS = [("embedding", [1, 2]), ("spatial_embedding", [1, 1, 1, 2]), ("spectrogram", [1, 5, 4])]
BIRDNET_3_LABELS = f"\ufeffidx;id;sci_name;com_name;class\n0;7;{CROW};American Crow;Aves\n1;9;{JAY};Blue Jay;Aves\n"


def tones(pitches=PITCHES, seconds=3, rate=44_100):
    """Writes a crow and a jay. A model at 32 kHz that is fed 48 kHz hears the jay as a crow."""
    for name, pitch in zip((CROW, JAY), pitches):
        wave = 0.5 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)
        write(f"golden/{name}/1.wav", sounds.wav(wave, rate))
    write("m/labels.txt", f"{CROW}\n{JAY}\n")


def report(path, **options):
    return ModelEvaluator(baseline=path, **options).evaluate(path, "golden")


@pytest.mark.parametrize("task", ["naming", "detection"])
@pytest.mark.parametrize(
    ("family", "window", "keys", "labels"),
    [
        ("Perch 2", 5, {"samples": 160_000, "scores": "label", "others": PERCH_OUTPUTS}, None),
        ("Perch 2", 5, {"samples": 160_000}, f"inat2024_fsd50k\n{CROW}\n{JAY}\n"),
        ("BirdNET 3", 3, {"samples": "any", "sigmoid": True}, BIRDNET_3_LABELS),
        (
            "BirdNET 3",
            3,
            {"samples": "any", "scores": "predictions", "others": [("embeddings", [1, 2])], "sigmoid": True},
            None,
        ),
    ],
)
def test_a_known_signature_sets_rate_window_output_and_activation(task, family, window, keys, labels):
    tones()
    if labels:
        Path("m/labels.txt").unlink()
        write("m/labels.csv", labels)
    found = report(networks.pitch_model("m/m.onnx", rate=32_000, pitches=PITCHES, **keys), task=task)
    assert [each.f1 for each in found.per_species.values()] == [1, 1] and found.passed
    assert f"| Rate | 32000 Hz | 32000 Hz |\n| Window | {window} s | {window} s |" in found.markdown
    assert family in found.markdown and "assumed" not in found.markdown


def test_the_outputs_of_a_tflite_file_are_known_by_the_names_in_its_signature():
    tones()
    phase = 2 * np.pi * np.outer(PITCHES, np.arange(160_000)) / 32_000
    path = networks.linear_tflite("m/m.tflite", [1, 160_000], {"embedding": -np.sin(phase), "label": np.sin(phase)})
    found = report(path)
    assert found.overall_accuracy == 1 and "Perch 2" in found.markdown


def test_a_rate_that_was_assumed_or_contradicts_the_signature_gets_a_warning(caplog):
    tones()
    path = networks.pitch_model("m/m.onnx", 64_000, 32_000, PITCHES)
    assert "so 48000 Hz was assumed" in report(path).markdown and "48000 Hz was assumed" in caplog.text
    stated = report(model("m", adapter="onnx", path=str(path), sample_rate=32_000))
    assert stated.overall_accuracy == 1 and "assumed" not in stated.markdown
    networks.pitch_model(path, 144_000, 48_000, PITCHES)
    assert "signature of BirdNET 2, which takes 48000 Hz" in report("configs/models/m.yaml").markdown


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (["n", "frames", 128], "spectrogram.*adapter: python"),
        (["n", "frames", 80], "spectrogram.*adapter: python"),
        (["n", 128, "frames"], "spectrogram.*adapter: python"),
        ([1, 1, 128, 384], "spectrogram.*adapter: python"),
        (["n", 1024], "detached head.*adapter: python"),
        (["n", 3], "location model"),
        (["n", 3, 224, 224], "YAML with `image`"),
    ],
)
def test_what_takes_no_waveform_is_refused(shape, cause):
    tones()
    with pytest.raises(WildlifeError, match=cause):
        report(networks.constant("m/m.onnx", shape))


@pytest.mark.parametrize("shape", [["n", 9000, 1], ["n", 1, 9000], ["n", "channels", "samples"], [9000]])
def test_a_waveform_may_have_further_axes_of_one(shape):
    tones()
    assert report(networks.constant("m/m.onnx", shape)).per_species[CROW].recall == 1


def test_a_cut_off_is_not_applied_to_the_wrong_kind_of_value():
    tones()
    write("m/labels.txt", f"{CROW}\n{JAY}\n" + "".join(f"other {n}\n" for n in range(30)))
    nodes = [networks.helper.make_node("Identity", ["w"], ["y"])]
    path = networks.onnx_file(
        "m/m.onnx", ["n", 9000], nodes, {"y": [1, 32]}, {"w": np.linspace([0], 1, 32, dtype="f").T}
    )
    with pytest.raises(WildlifeError, match="Set `activation: none`"):
        report(path, task="detection")
    with pytest.raises(WildlifeError, match="outside 0 to 1"):
        report(
            model(
                "m", adapter="onnx", path=str(networks.pitch_model(path, 9000, 48_000, range(32))), activation="none"
            ),
            task="detection",
        )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m_Params.csv", "Hidden units,Audio speed\n0,0.1\n"),
        ("m.birdnet.train-params.csv", "Parameter,Value\nBandpass filter minimum,0\nAudio speed,0.1\n"),
    ],
)
def test_a_bat_classifier_hears_at_the_speed_of_its_training(name, text):
    tones((20_000, 30_000), 0.9, 192_000)
    write(f"m/{name}", text)
    model("m", adapter="onnx", path=str(networks.pitch_model("m/m.onnx", 144_000, 48_000, PITCHES)))
    rows = [{"path": f"{each}/1.wav", "start": 0, "end": 0.9, "label": each} for each in (CROW, JAY)]
    dataset = {"kind": "golden", "path": str(write_csv("golden/manifest.csv", rows))}
    suite("s", dataset=dataset, task="detection", segment_s=0.3, models=["m"])
    evaluate("s/m")
    assert [(row["true_positives"], row["f1"]) for row in table("s/m", "species_metrics")] == [(3, 1), (3, 1)]


@pytest.mark.parametrize(
    ("low", "high", "recalls"), [(0, 15_000, [1, 1]), (5000, 15_000, [0, 1]), (0, 4000, [1, 0]), (6000, 9000, [0, 1])]
)
def test_the_band_pass_of_its_training_is_applied(low, high, recalls):
    tones((2000, 8000))
    write("m/m_Params.csv", f"Audio speed,Bandpass filter minimum,Bandpass filter maximum\n1.0,{low},{high}\n")
    found = report(networks.pitch_model("m/m.onnx", 144_000, 48_000, (2000, 8000)), task="detection")
    assert [each.recall for each in found.per_species.values()] == recalls


def test_parameters_that_cannot_be_applied_are_refused_by_name():
    tones()
    write("m/m_Params.csv", "Hidden units,Audio speed\n0,0\n")
    with pytest.raises(WildlifeError, match=r"m_Params\.csv gives an audio speed of 0"):
        report(networks.pitch_model("m/m.onnx", 144_000, 48_000, PITCHES))


@pytest.mark.parametrize("name", ["labels-table.csv", "labels-with-header.csv"])
def test_the_label_files_of_birdnet_3_and_perch(real_data, name):
    assert [each.name for each in read_labels(real_data / "faults" / name)] == ["Passer domesticus", "Corvus corax"]


@pytest.mark.parametrize(
    "text",
    [
        "label\nb\na\n",
        "label,id\na,1\nb,0\n",
        "label,name\n0,b\n1,a\n",
        "ebird_code\nb\na",
        ",0\n0,b\n1,a\n",
        '{"a": 1, "b": 0}',
        '{"0": ["n1", "b"], "1": ["n2", "a"]}',
        "sep=;\nsci_name;class\nb;x\na;x\n",
        "index,name\n1,a\n0,b\n",
        '["b", "a"]',
        '{"id2label": {"10": "a", "9": "b"}}',
        "b\r\na",
    ],
)
def test_other_label_files(text):
    assert [each.name for each in read_labels(write("labels", text))] == ["b", "a"]


@pytest.mark.parametrize("species", [Label(JAY, JAY, "Blue Jay"), Label("Blue Jay")])
@pytest.mark.parametrize(
    "spelling",
    [
        *(f"{JAY}_Blue Jay{more}" for more in ("_song", "_alarm_2", " (call)", "_site A")),
        *("Blue Jay_song", "blue_jay_call_2", "Blue Jay (juvenile)", "blujay_Blue Jay", "3 Blue Jay", "BlueJay-2"),
        *(f"{JAY}, Blue Jay", f"Blue Jay_{JAY}", "Cyanocitta_cristata_Blue Jay", f"Blue Jay ({JAY})"),
    ],
)
def test_the_spellings_of_custom_classes(species, spelling):
    assert LabelIndex([species, Label("Jay")]).match_all(read_labels(write("labels", spelling))) == [species]


def test_a_part_of_a_name_is_not_that_name():
    index = LabelIndex([Label("Lion"), Label("Wolf"), Label(JAY, JAY, "Blue Jay")])
    others = "sea_lion\nwolf_spider\nSea Lion (adult)\nlion, wolf\nCyanocitta nova_Blue Jay_song\n"
    assert index.match_all(read_labels(write("labels", others))) == [None] * 5


@pytest.mark.parametrize("folder", ["models", "models/BirdNET_v2.4_tflite"])
def test_the_bundled_config_finds_the_makers_zip_as_it_unpacks(folder):
    tones()
    write(f"{folder}/labels/en_us.txt", f"{CROW}_American Crow\n{JAY}_Blue Jay\n")
    weight = np.sin(2 * np.pi * np.outer(PITCHES, np.arange(144_000)) / 48_000)
    networks.linear_tflite(f"{folder}/audio-model.tflite", [1, 144_000], {"scores": weight})
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["birdnet-v2.3", "birdnet-v2.4"])
    evaluate("s/birdnet-v2.4")
    assert all(row["correct"] for row in table("s/birdnet-v2.4", "scores"))
    with pytest.raises(WildlifeError, match=r"V2\.3_Model_FP32\.tflite cannot be read"):
        evaluate("s/birdnet-v2.3")


def test_a_report_states_both_models_and_marks_a_cached_latency():
    sounds.golden()
    paths = sounds.crow_models()
    gate = ModelEvaluator(baseline=paths["base"], min_confidence=0.4)
    first = gate.evaluate(paths["better"], "golden").markdown
    columns = zip(*(row.strip("| ").split(" | ") for row in first[first.index("| File |") :].split("\n")[:6]))
    for name, column in zip(("base", "better"), list(columns)[1:]):
        digest, size = sha256_file(paths[name])[:12], paths[name].stat().st_size
        assert column == (f"{name}.onnx", f"`{digest}`", f"{size / 1000:.1f} kB", "48000 Hz", "0.1 s", "0.4")
    assert "|  | Baseline | This run |" in first
    sounds.golden(sounds.TRUTHS[:-1])
    assert "cache" not in first and "49 of 49 from the cache" in gate.evaluate(paths["better"], "golden").markdown
    assert "cache" not in gate.evaluate(paths["better"], "golden", fresh=True).markdown


def test_weights_that_are_replaced_after_hashing_are_not_cached_under_the_old_hash(monkeypatch):
    sounds.golden()
    paths = sounds.crow_models()
    worse, load = paths["worse"].read_bytes(), network.RUNTIMES["onnx"]
    gate = ModelEvaluator(baseline=paths["base"])
    with monkeypatch.context() as patch, pytest.raises(WildlifeError, match="changed during the run"):
        patch.setitem(network.RUNTIMES, "onnx", lambda path: os.replace(paths["better"], path) or load(path))
        gate.evaluate(paths["worse"], "golden")
    assert gate.evaluate(write(paths["worse"], worse), "golden").regressed == [CROW]


@pytest.mark.parametrize(
    "denial", ["not_Blue Jay", "Blue Jay_absent", "Blue Jay (absent)", "-Blue Jay", "Blue Jay_other", "Blue Jay_0"]
)
@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_class_that_denies_a_species_is_not_that_species(denial, task):
    sounds.golden(truths := [JAY, JAY, CROW, CROW])
    paths = [sounds.classifier(name, answers, [JAY, CROW]) for name, answers in (("a", truths), ("b", truths[::-1]))]
    for path in paths:
        write(path.with_name(f"{path.stem}_Labels.txt"), f"Blue Jay\n{denial}\n")
    found = ModelEvaluator(baseline=paths[0], task=task).evaluate(paths[1], "golden")
    assert found.regressed == [JAY] and found.per_species[JAY].baseline_f1 == 1


def test_two_classes_of_probabilities_get_no_second_sigmoid():
    sounds.golden([CROW, JAY])
    write("labels.txt", f"{CROW}\n{JAY}\n")
    path = write("m.onnx", sounds.lookup_model(np.array([[0.95, 0.05], [0.05, 0.95]])).SerializeToString())
    for _ in range(2):
        with pytest.raises(WildlifeError, match="Set `activation: none`"):
            report(path, task="detection")


def test_an_encoder_of_ten_seconds_keeps_the_rate_of_aves():
    tones()
    write("head.json", json.dumps({"weight": [[1, 0], [0, 1]], "labels": [CROW, JAY]}))
    path = networks.pitch_model("m/m.onnx", 160_000, 16_000, PITCHES)
    assert report(model("m", adapter="onnx", path=str(path), head="head.json", window_s=10)).overall_accuracy == 1


@pytest.mark.parametrize("has_signature", [True, False])
def test_xnnpack_does_not_announce_itself(has_signature):
    sounds.golden(sounds.TRUTHS[18:22])
    path = networks.linear_tflite("m/m.tflite", [1, 4800], {"scores": np.ones((2, 4800), np.float32)})
    write("m/labels.txt", f"{sounds.CROW}\n{sounds.JAY}\n")
    if not has_signature:  # then it is the first inference that prepares the network
        built = networks.schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
        built.signatureDefs, builder = None, flatbuffers.Builder()
        builder.Finish(built.Pack(builder), b"TFL3")
        write(path, bytes(builder.Output()))
    done = run("orpheus-model-eval", "--model", path, "--dataset", "golden", "--save-baseline", "b.json")
    assert "Saved the baseline" in done.stderr and "XNNPACK" not in done.output
