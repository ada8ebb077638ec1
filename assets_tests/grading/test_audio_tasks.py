import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from assets_tests.support import datasets, sounds
from assets_tests.support.datasets import BIRDS, ILL, WELL
from assets_tests.support.files import model, read_csv, read_json, read_jsonl, write
from assets_tests.support.steps import evaluate, load, partition, summary, table
from wildlife_assets.commands.export import export
from wildlife_assets.media import audio


@pytest.fixture
def llm(providers):
    model("llm", **providers.config())
    return providers


def coughs():
    return datasets.coughvid([[WELL]] * 9 + [[ILL]] * 4)


@pytest.mark.parametrize(
    ("dataset", "task", "answers", "chance"),
    [
        (datasets.birdclef, "choice", "ABCD", 0.25),
        (datasets.birdclef, "pairs", ["same", "different"], 0.5),
        (coughs, "worrying", ["yes", "no"], 0.5),
        (coughs, "type", ["dry", "wet"], 0.5),
        (coughs, "pairs", ["same", "different"], 0.5),
    ],
)
def test_a_model_that_always_gives_one_answer_scores_at_chance(llm, dataset, task, answers, chance):
    load(dataset(), task=task)
    for answer in answers:
        llm.answer = lambda call, answer=answer: json.dumps({"answer": answer})
        evaluate("s/llm", fresh=True)
        result = summary("s/llm")
        assert (result["accuracy"], result["chance"], result["invalid"]) == (chance, chance, 0)
        assert len(set(result["class_balance"].values())) == 1


def test_worrying_has_precision_recall_and_f1_and_the_report_says_what_it_is(llm):
    load(coughs(), task="worrying")
    llm.answer = lambda call: '{"answer": "yes"}'
    evaluate("s/llm")
    assert [summary("s/llm")[key] for key in ("precision", "recall", "f1")] == [0.5, 1, 2 / 3]
    report = partition("s/llm").report_path.read_text()
    assert "no diagnosis" in report and "Labels from: expert" in report


@pytest.mark.parametrize(
    ("reply", "level"),
    [
        ({"common_name": "house-sparrow", "scientific_name": "Passer domesticus indicus"}, "exact"),
        ({"common_name": "House Sparrow", "scientific_name": "Passer sp."}, "exact"),
        ({"scientific_name": "passer domesticus"}, "exact"),
        ({"common_name": "Eurasian Tree Sparrow"}, "genus_only"),
        ({"scientific_name": "Petronia petronia"}, "family_only"),
        ({"common_name": "Grey Heron"}, "wrong"),
        ({"common_name": "House Sparow"}, "unresolved"),
        ({"common_name": "House Sparrow", "scientific_name": "Ardea cinerea"}, "invalid"),
        ("House Sparrow (Passer domesticus)", "exact"),
        ({"common_name": "House Sparrow and Rock Sparrow", "scientific_name": "Passer domesticus"}, "invalid"),
        ("It is not a House Sparrow (Passer domesticus).", "invalid"),
        ("I cannot identify this bird", "invalid"),
    ],
)
def test_naming_is_resolved_offline_by_ebird(llm, reply, level):
    load(datasets.birdclef(species=1, each=1))
    llm.answer = lambda call: reply if isinstance(reply, str) else f"Here: {json.dumps(reply)}"
    evaluate("s/llm")
    assert [row["level"] for row in table("s/llm", "scores")] == [level]
    assert not llm.look_ups
    assert not any(word in json.dumps(llm.calls[0].body) for word in ("houspa", "XC0.", "Sparrow", "Passer"))


def test_a_classifier_takes_all_three_tasks():
    dataset = datasets.birdclef()
    names = [bird[2] for bird in BIRDS]
    logits = np.array([[2.0 * (n // 4 == known) for known in range(6)] + [3.0 * (n < 4)] for n in range(24)])
    write("m/labels.txt", "\n".join([*names, "Engine_Engine"]))
    write("m/m.onnx", sounds.lookup_model(logits).SerializeToString())
    model("m", adapter="onnx", path="m/m.onnx")
    # It hears an engine over every House Sparrow, which only open naming holds against it.
    for task, accuracy in (("naming", 20 / 24), ("choice", 1), ("pairs", 1)):
        load(dataset, task=task)
        evaluate("s/m")
        assert summary("s/m")["accuracy"] == accuracy


def test_results_are_exported_as_jsonl_csv_and_json(llm):
    load(coughs(), task="type", options=False)
    llm.answer = lambda call: '=cmd() {"answer": "barking", "confidence": 0.7}'
    evaluate("s/llm")
    export(partition("s/llm").folder, "out", "LLM")
    rows, metrics = read_csv("out/llm/scores.csv"), read_json("out/llm/metrics.json")
    assert len(rows) == len(read_jsonl("out/llm/predictions.jsonl")) == metrics["tasks"] == 8
    assert (rows[0]["predicted"], rows[0]["confidence"], rows[0]["reply"][:5]) == ("barking", "0.7", "'=cmd")
    assert metrics["accuracy_high"] > 0 and metrics["latency_p50_s"] > 0 and metrics["species_coverage"] == 1
    assert [row["species"] for row in metrics["per_class"]] == ["dry", "wet"]


@pytest.mark.parametrize("source", ["coughvid", "coswara"])
@pytest.mark.parametrize("task", ["worrying", "pairs"])
def test_real_coughs_arrive_as_mono_16_khz_wav(llm, real_data, source, task):
    dataset = {"kind": "coswara", "path": str(real_data / "coughs/coswara")}
    if source == "coughvid":
        datasets.unpack(real_data / "coughs/coughvid/metadata_compiled.3-experts.csv.gz", "cv/metadata_compiled.csv")
        # The two real recordings have no expert label. Two more rows borrow them, so that pairs can be made.
        borrowers = {".ogg": "00039425-7f3a-42aa-ac13-834aaa2b6b92", ".webm": first_symptomatic()}
        for path in (real_data / "coughs/coughvid/audio").iterdir():
            for name in (path.stem, borrowers[path.suffix]):
                shutil.copyfile(path, f"cv/{name}{path.suffix}")
        dataset = {"kind": "coughvid", "path": "cv", "rule": {"source": "self-reported"}, "missing_audio": "skip"}
    tasks = load(dataset, task=task).tasks
    llm.answer = lambda call: '{"answer": "yes"}'
    evaluate("s/llm", max_workers=1)
    assert len(llm.calls) == len(tasks) == 4
    for call, asked in zip(llm.calls, tasks):
        assert call.content[1]["input_audio"]["format"] == "wav"
        with soundfile.SoundFile(io.BytesIO(call.media)) as sent:
            assert (sent.format, sent.subtype, sent.samplerate, sent.channels) == ("WAV", "PCM_16", 16_000, 1)
            samples = sent.read()
        decoded = [audio.decode(Path(media.source)) for media in asked.media]
        lengths = [round(sum(len(block) / rate for block, rate in blocks) * 16_000) for blocks in decoded]
        assert len(samples) == pytest.approx(sum(lengths) + 32_000 * (len(lengths) - 1), abs=2)
        assert np.abs(samples[: lengths[0]]).max() > 0.01
        if task == "pairs":
            assert not samples[lengths[0] + 1 : lengths[0] + 31_999].any() and samples[lengths[0] + 32_000 :].any()


def first_symptomatic():
    return next(row["uuid"] for row in read_csv("cv/metadata_compiled.csv") if row["status"] == "symptomatic")
