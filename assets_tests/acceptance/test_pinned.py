"""Results that users have stored or published, held to what release 0e4ef49 gave.

A change here voids users' runs or baselines, or moves a verdict. The literals are never regenerated to pass.
"""

import hashlib
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_csv, read_json, read_jsonl, run, suite, write_csv
from assets_tests.support.providers import chat, decision, error
from assets_tests.support.sounds import COMMON, TRUTHS
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.runs.baseline_file import saved_baseline

FIXTURES = Path(__file__).parents[1] / "fixtures"
COLUMNS = {
    "resolutions": "task_id parse_status parse_method parsed_answer answer taxon rank confidence extractor_status",
    "scores": "task_id truth predicted level correct clue_type location_basis review_required review_decision",
    "species_metrics": "species common_name precision recall f1 sample_count false_positives average_precision auroc",
    "confusion_matrices": "actual predicted count",
}
VARYING = ("created_at", "latency", "code_sha256", "extractor_config", "extractor_identity")
OF_FILES_WITH_TIMES = ("predictions_sha256", "resolutions_sha256", "extractions_sha256", "summary_sha256")


def rounded(value):
    """Sums of floats differ in their last digits between Pythons."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))


def digest(value):
    return hashlib.sha256(json.dumps(rounded(value), sort_keys=True).encode()).hexdigest()[:12]


def steady(row):
    return {key: value for key, value in row.items() if not key.startswith(VARYING + OF_FILES_WITH_TIMES)}


def stored(key):
    """A digest of the run's tables, and one of its report's figures: the verdict, and each species' row."""
    tables = [[[row.get(c) for c in names.split()] for row in table(key, name)] for name, names in COLUMNS.items()]
    report = partition(key).report_path.read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\|.*", report.partition("\n## Per ")[2].partition("\n## ")[0])
    assert len(rows) == len(table(key, "species_metrics")) + 2
    return digest([*tables, steady(summary(key))]), digest([report.partition("\n")[0], *rows])


def noisy(name, share_right, seed):
    rng = random.Random(seed)
    answers = [truth if rng.random() < share_right else list(COMMON)[int(rng.random() * 4)] for truth in TRUTHS]
    return sounds.classifier(name, answers)


@pytest.mark.parametrize(
    ("group_size", "expected"),
    [
        (
            1,
            [
                [0.974358974, 0.742857143, 0.021728516],
                [0.967741935, 0.518518519, 0.000488281],
                [0.928571429, 0.551724138, 0.002197266],
                0.613525391,
            ],
        ),
        (
            4,
            [
                [0.974358974, 0.742857143, 0.048339844],
                [0.967741935, 0.518518519, 0.024414062],
                [0.928571429, 0.551724138, 0.002441406],
                0.692382812,
            ],
        ),
    ],
    ids=["recordings", "groups"],
)
def test_f1_and_p_values(group_size, expected):
    rows = read_csv(sounds.golden())
    write_csv("golden/manifest.csv", [{**row, "group": number // group_size} for number, row in enumerate(rows)])
    report = ModelEvaluator(baseline=noisy("old", 0.9, 1)).evaluate(noisy("new", 0.5, 2), "golden")
    found = [[each.baseline_f1, each.f1, each.p_value] for each in report.per_species.values()]
    assert rounded([*found, report.false_alarm_rate]) == expected


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("naming", ("42a7209a8ae7", "523da801a3c88dc6-0001", "957145ddd04c", "6fc8785df80d")),
        ("choice", ("fc62963be00d", "2a358a66d25697f6-0001", "0a8cf9c41f21", "02f92ee1aab2")),
        ("pairs", ("e5beae526af3", "b3c754654c5f8f37-0001", "1e99d4d515de", "95afcea6dccb")),
        ("worrying", ("d03514c24fb8", "4ad0cc63417d154e-0001", "2de920ab37d8", "e0b212ae7c58")),
        ("type", ("7177d64a37b8", "219e00acff1d293f-0001", "ffb047063470", "5f1fb8c01537")),
    ],
)
def test_tasks_hashes_run_identities_and_rows_of_a_chat_model(providers, task, expected):
    rows = read_csv(sounds.golden([*COMMON] * 4))
    coughs = [{"worrying": ("yes", "no")[n % 2], "type": ("dry", "wet")[n // 8], "person": n // 2} for n in range(16)]
    write_csv("golden/manifest.csv", [{**row, **cough} for row, cough in zip(rows, coughs)])
    model("m", **providers.config())
    suite("s", dataset={"kind": "golden", "path": "golden"}, task=task, models=["m"], gate={"baseline": "m"})
    answer = {"naming": "Blue Jay", "choice": "B", "pairs": "same", "worrying": "yes", "type": "wet"}[task]
    providers.answer = lambda call: json.dumps({"answer": answer, "confidence": "70%"})
    evaluate("s/m")
    assert (summary("s/m")["tasks_hash"][:12], run_folder("s/m").name, *stored("s/m")) == expected


def test_a_classifiers_identity_cache_rows_and_baseline(home):
    for folder in ("configs", "golden", "models"):
        shutil.copytree(FIXTURES / "format-1" / folder, home / folder)
    shutil.copy(FIXTURES / "format-1/baseline.json", home)
    evaluate("birds/worse")
    assert run_folder("birds/worse").name == "4ab88ecc939a7f10-0001"
    assert (sorted(path.name for path in Path("data/cache/outputs").iterdir()), *stored("birds/worse")) == (
        ["511b72aba70002af0562159a"],
        "7206b62d7a70",
        "ac2e5ffc4a6d",
    )
    run("orpheus-model-eval", "--model", "models/base.onnx", "--dataset", "golden", "--save-baseline", "b.json")
    saved = {**vars(saved_baseline(Path("b.json"))), "format_version": 1}
    assert saved.items() >= read_json(FIXTURES / "format-1/baseline.json").items()


def test_the_files_of_csi(providers):
    replies = ["ANIMAL: canis latrans", "ANIMAL: Canis lupus arctos", "ANIMAL: Canis", "ANIMAL: Neotoma (woodrat)"]
    replies += ["A fox or, more likely, a coyote", "UNKNOWN", error(400), chat("", "length")]
    traces = Traces(len(replies)).configure(providers)
    providers.answer = lambda call: replies[traces.number(call)]
    providers.extract = lambda reply: decision("coyote" if "coyote" in reply else "not in the reply")
    run("csi", "benchmark", "--models", "m", "--tasks", traces.path, "--out", "out")
    evaluate("csi/m")
    for folder in (Path("out/m/score"), run_folder("csi/m") / "score"):
        files = [read_jsonl(folder / name) for name in ("scores.jsonl", "review_queue.jsonl")]
        files += [steady(read_json(folder / name)) for name in ("summary.json", "confusion_matrix.json")]
        assert list(map(digest, files)) == ["db00d798c248", "c184f7ba144c", "e3ca633c8181", "a2a809d4e87c"]
    assert sorted(path.name for path in Path("out/m").glob("[!.]*")) == [
        "extractor.yaml",
        "predictions.jsonl",
        "run_manifest.json",
        "score",
    ]
    assert (run_folder("csi/m").name, *stored("csi/m")) == ("abe4bc825590650c-0001", "a1c0c3cf9b59", "b7c428ff557f")


def test_a_half_finished_paid_run_goes_on_with_nothing_paid_again(providers, home):
    """The fixture is a run of six tasks that its cap stopped after three."""
    traces = Traces(6).configure(providers)
    shutil.copytree(FIXTURES / "half-finished", home, dirs_exist_ok=True)
    providers.answer = traces.right
    assert evaluate("csi/m").outcome == "ungated"
    assert sorted(map(traces.number, providers.calls)) == [3, 4, 5]
    assert (summary("csi/m")["correct"], summary("csi/m")["cost_usd"]) == (6, pytest.approx(0.06))
