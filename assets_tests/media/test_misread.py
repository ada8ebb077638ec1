"""Reports name the recordings that were mended, and nothing that an earlier release made of them is used again."""

import json
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

import numpy as np
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_json, read_jsonl, write
from assets_tests.support.listeners import birds, naming
from assets_tests.support.recordings import stating
from assets_tests.support.sounds import CROW, JAY, WREN, level, wav
from assets_tests.support.steps import evaluate, gate_run, partition, run_folder, summary
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.tasks import Media
from wildlife_assets.media import audio, decoders, mixing
from wildlife_assets.media.containers.layout import Layout
from wildlife_assets.media.facts import FactStore
from wildlife_assets.media.faults import READER_KEY, Fault, notes
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.local.network import Network
from wildlife_assets.reports.previews import Clip, Previews

TRUTHS = [JAY, WREN, CROW] * 4
NOTES = [
    "In 1 recording the header gives too short a length, or none, so the sound was read to its real end: audio/00.wav.",
    "In 1 recording the channels are in opposite phase and their mix is near silence, so one channel was heard: "
    "audio/01.wav.",
]


def spoil():
    """Gives the first recording a stale header after a silent start, and the second a channel wired backward."""
    late = np.concatenate([np.zeros(22), np.full(4778, 1 / 128)])
    write("golden/audio/00.wav", stating(wav(late), 44))
    left = np.resize([2 / 128, -2 / 128, 0], 4800)
    write("golden/audio/01.wav", wav(np.stack([left, -left], axis=1)))


@contextmanager
def earlier_release():
    """Trusts headers and averages channels within, and leaves its stores without the marks of today's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audio, "layout_of", lambda *_, **__: Layout())
        patch.setattr(mixing, "_stand_in", lambda *_: None)
        yield
    for path in Path().rglob("run_manifest.json"):
        write(path, json.dumps({key: value for key, value in read_json(path).items() if key != READER_KEY}))
    for path in Path().glob("**/outputs/**/*.npz"):
        with np.load(path) as stored:
            arrays = {name: stored[name] for name in stored if name != READER_KEY}
        np.savez(path, **arrays)
    for folder in list(Path().rglob("facts")):
        for path in folder.iterdir():
            facts = FactStore(folder.parent).of(path.stem)
            if facts.seconds:
                write(folder.parent / "seconds" / path.stem, repr(facts.seconds))
            for modality in facts.decoded_as:
                write(folder.parent / "decoded" / f"{path.stem}.{modality}", "")
        rmtree(folder)


def counted(monkeypatch, owner, name):
    calls, usual = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or usual(*given))
    return calls


@pytest.fixture
def right():
    """A classifier that is right about whatever it hears whole."""
    sounds.golden(TRUTHS)
    spoil()
    return sounds.classifier("right", TRUTHS)


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_the_report_names_the_files_cold_and_cached_and_each_is_decoded_once(right, task, monkeypatch):
    decoded = counted(monkeypatch, decoders, "blocks")
    for _ in range(2):
        report = ModelEvaluator(baseline=right, task=task).evaluate(right, "golden")
        assert (report.verdict, report.overall_accuracy, report.warnings[-2:]) == ("passed", 1, NOTES)
        assert all(f"> Warning: {note}" in report.markdown for note in NOTES)
    assert len(decoded) == len(TRUTHS)


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_only_the_misread_files_are_inferred_again(right, task, monkeypatch):
    with earlier_release():
        assert ModelEvaluator(task=task).evaluate(right, "golden").overall_accuracy == 10 / 12
    inferred = counted(monkeypatch, Network, "run")
    for _ in range(2):
        report = ModelEvaluator(task=task).evaluate(right, "golden")
        assert (report.overall_accuracy, report.warnings[-2:], len(inferred)) == (1, NOTES, 2)


def test_a_run_of_ordinary_files_outlives_the_upgrade_without_decoding(monkeypatch):
    sounds.gated("base", ["base"])
    with earlier_release():
        evaluate("s/base")
    before, decoded = run_folder("s/base"), counted(monkeypatch, decoders, "blocks")
    evaluate("s/base")
    assert (run_folder("s/base"), decoded) == (before, [])


def test_a_paid_reply_to_a_misread_file_is_kept_but_asked_again(providers):
    birds(providers, 6)
    spoil()
    providers.answer = lambda call: naming(CROW)
    with earlier_release():
        evaluate("s/m")
    journal = run_folder("s/m") / "predictions.jsonl"
    paid = read_jsonl(journal)
    with pytest.raises(WildlifeError, match="Materialize its predictions"):
        partition("s/m").regression_verdicts()
    for _ in range(2):
        evaluate("s/m")
        assert (len(providers.calls), summary("s/m")["reused_replies"]) == (8, 4)
        assert all(note in partition("s/m").verdict()["report"] for note in NOTES)
    assert read_jsonl(journal) == paid
    ModelEvaluator().evaluate("configs/models/m.yaml", "golden")
    assert len(providers.calls) == 8


def test_a_file_that_is_cut_off_is_refused_before_any_call(providers):
    birds(providers, 3)
    write("golden/audio/01.wav", level(1)[:-999])
    with pytest.raises(WildlifeError, match=r"01\.wav is cut off"):
        evaluate("s/m")
    assert not providers.calls


def save(weights, task=None):
    gate_run(ModelEvaluator(task=task), weights, "golden", Path("golden/baseline.json"))


def test_a_saved_baseline_is_not_held_to_what_it_misread(right):
    with earlier_release():
        save(right)
    report = ModelEvaluator().evaluate(right, "golden")
    assert (report.verdict, report.judged, report.improved) == ("passed", 10, [])
    assert "misread 2 recordings, so its answers there are left out: audio/00.wav, audio/01.wav." in report.reason
    save(right)
    report = ModelEvaluator().evaluate(right, "golden")
    assert (report.judged, "misread" in report.reason) == (12, False)


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_fall_on_a_file_that_the_baseline_misread_does_not_pass(right, task):
    with earlier_release():
        save(right, task)
    report = ModelEvaluator().evaluate(sounds.classifier("worse", ["Engine", *TRUTHS[1:]]), "golden")
    assert (report.verdict, "This run makes mistakes there" in report.reason) == ("incomplete", True)


def test_a_head_that_was_fitted_on_a_misread_file_is_fitted_again(right):
    write("train/manifest.csv", f"path,scientific_name\na.wav,{CROW}\nb.wav,{JAY}\n")
    write("train/a.wav", stating(level(2, seconds=0.2), 44))
    write("train/b.wav", level(0, seconds=0.2))
    path = model("m", adapter="onnx", path=str(right), train="train", sample_rate=48_000)
    with earlier_release():
        ModelEvaluator().evaluate(path, "golden")
    report = ModelEvaluator().evaluate(path, "golden")
    assert len(list(Path().rglob("head-*.npz"))) == 2
    assert any(note.endswith("a.wav. They are of the training set.") for note in report.warnings)


def test_seconds_and_previews_of_a_misread_file_are_made_again(right):
    files = [Media(path.name, str(path), sha256_file(path), "") for path in sorted(Path("golden/audio").iterdir())[:3]]
    store, previews = MediaStore(Path("cache/media")), Previews(Path("cache"))
    clips = [(Clip(media.sha256, "audio"), media.source) for media in files]
    with earlier_release():
        assert store.durations(files)[files[0]] == 22 / 48_000
        previews.make(clips)
    assert set(store.durations(files).values()) == {0.1}
    store.faults(files)
    assert [bool(previews.of(clip)) for clip, _ in clips] == [False, False, True]
    previews.make(clips)
    assert all(previews.of(clip) for clip, _ in clips)


def test_a_note_stays_short_however_many_files_it_is_about():
    (note,) = notes({Media(f"{'folder/' * 99}{number}.wav", "", "", ""): {Fault.PADDED} for number in range(5000)})
    assert (len(note) < 1200, note.endswith(" and 4,990 more.")) == (True, True)


def test_a_recording_that_resampling_silences_is_named_for_that_rate_alone():
    sounds.golden(TRUTHS)
    path = sounds.classifier("m", TRUTHS * 2)  # resampling overshoots the recordings' levels
    bat = 0.02 * np.hanning(19_200) * np.sin(np.arange(19_200) * 2 * np.pi * 40 / 192)
    write("golden/audio/02.wav", wav(bat, 192_000))
    write("golden/audio/03.wav", level(3, rate=192_000))
    slow, fast = (model(f"at{rate}", adapter="onnx", path=str(path), sample_rate=rate) for rate in (48_000, 96_000))
    for _ in range(2):
        [warning] = ModelEvaluator().evaluate(slow, "golden").warnings
        assert warning.startswith("In 1 recording nearly all sound is too high") and warning.endswith("audio/02.wav.")
    assert ModelEvaluator().evaluate(fast, "golden").warnings == []
