"""The gate on its own, through the installed command and the Python API."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import sounds
from assets_tests.support.files import model, read_json, run, write, write_csv
from assets_tests.support.sounds import CROW
from wildlife_assets import EvaluationReport, ModelEvaluator, SpeciesMetrics


def gate(model, *options, dataset="golden", exits):
    done = run(
        "orpheus-model-eval", "--model", model, "--dataset", dataset, "--output", "out/report.md", *options, exits=exits
    )
    return Path("out/report.md").read_text(encoding="utf-8"), done


def row_of(report, species):
    return next(line for line in report.split("\n") if line.startswith("|") and species in line)


@pytest.fixture
def crows():
    sounds.golden()
    return sounds.crow_models()


def test_american_crow_from_085_to_087_passes_and_is_shown_as_improved(crows):
    report, _ = gate(crows["better"], "--baseline", crows["base"], "--threshold", "0.05", exits=0)
    assert report.startswith("# PASSED")
    assert "0.850 → 0.872" in row_of(report, "American Crow") and "improved" in row_of(report, "American Crow")
    assert "audio/21.wav" in report.split("## Recordings that were fixed (1)")[1]


def test_american_crow_from_085_to_078_fails_and_is_highlighted(crows):
    report, _ = gate(crows["worse"], "--baseline", crows["base"], "--json", "r.json", exits=1)
    assert report.startswith("# REGRESSED")
    assert "0.850 → 0.780" in row_of(report, "American Crow") and "**REGRESSED**" in row_of(report, "American Crow")
    assert "audio/16.wav" in report.split("## Recordings that broke (3)")[1]
    fields = read_json("r.json")
    assert (fields["passed"], fields["threshold"], fields["regressed"]) == (False, 0.05, [CROW])
    assert fields["per_species"][CROW] == {
        "precision": 16 / 21,
        "recall": 0.8,
        "f1": 32 / 41,
        "sample_count": 20,
        "baseline_f1": 0.85,
        "average_precision": pytest.approx(0.8 * 16 / 21 + 0.2 * 0.4),
        "auroc": pytest.approx((0.8 + 25 / 30) / 2),
        "p_value": 1 / 8,
        "confirmed": False,
        "more_needed": 130,
        "common_name": "American Crow",
        "finding": "cannot tell",
        "change_low": pytest.approx(-0.21, abs=0.03),
        "change_high": pytest.approx(0.07, abs=0.03),
        "baseline_precision": 0.85,
        "baseline_recall": 0.85,
        "baseline_hits": 17,
        "hits": 16,
        "baseline_false_alarms": 3,
        "false_alarms": 5,
    }
    gate(crows["worse"], "--baseline", crows["base"], "--threshold", "7%", exits=0)


def test_a_saved_baseline_is_found_beside_the_manifest(crows):
    report, _ = gate(crows["better"], exits=2)
    assert "INCOMPLETE" in report and "--save-baseline" in report and "0.872" in report
    gate(crows["base"], "--save-baseline", "golden/baseline.json", exits=0)
    gate(model("yaml", adapter="onnx", path=str(crows["better"])), dataset="golden/manifest.csv", exits=0)
    gate(crows["worse"], "--baseline", "golden/baseline.json", "--save-baseline", "other.json", exits=1)
    assert read_json("other.json")["model"] == "worse"
    gate(crows["worse"], "--baseline", "golden/baseline.json", "--save-baseline", "golden/baseline.json", exits=1)
    gate(crows["worse"], exits=1)


def test_bad_media_is_listed_whole_and_replaces_an_old_pass(crows):
    gate(crows["better"], "--baseline", crows["base"], "--json", "r.json", exits=0)
    write("golden/audio/00.wav", "version https://git-lfs.github.com/spec/v1")
    write("golden/audio/01.wav", "junk")
    hashes = {"00": "", "01": "", "02": "0" * 64, "03": "", "gone": ""}
    write_csv(
        "golden/manifest.csv",
        [{"path": f"audio/{name}.wav", "label": CROW, "sha256": sha} for name, sha in hashes.items()],
    )
    report, done = gate(crows["better"], "--baseline", crows["base"], "--json", "r.json", exits=2)
    for text in (report, done.stderr):
        assert all(
            part in text
            for part in ("row 2", "git lfs pull", "row 3", "corrupt", "row 4", "SHA-256", "row 6", "missing")
        )
        assert "row 5" not in text
    assert read_json("r.json")["passed"] is False


@pytest.mark.parametrize(
    "options", [["--threshold", "5"], ["--min-samples", "few"], ["--threshold", "nan"], ["--baseline", "gone.onnx"]]
)
def test_bad_options_exit_2(crows, options):
    assert "INCOMPLETE" in gate(crows["better"], *options, exits=2)[0]


def test_the_python_api(crows):
    assert [f.name for f in dataclasses.fields(EvaluationReport)][:4] == [
        "overall_accuracy",
        "per_species",
        "passed",
        "threshold",
    ]
    report = ModelEvaluator().evaluate(str(crows["base"]), "golden")
    assert (report.overall_accuracy, report.passed, report.threshold) == (0.88, False, 0.05)
    assert report.per_species[CROW] == SpeciesMetrics(0.85, 0.85, 0.85, 20)
    assert report.confusion[CROW] == {CROW: 17, "Engine": 3}
    evaluator = ModelEvaluator(threshold=0.05, baseline=crows["base"])
    assert [evaluator.evaluate(str(crows[name]), "golden").passed for name in ("better", "worse")] == [True, False]


def test_it_never_imports_the_orchestration_stack(crows):
    script = "import sys, wildlife_assets.cli.gate_outputs, wildlife_assets as m\n"
    script += "m.ModelEvaluator().evaluate('models/base.onnx', 'golden')\n"
    script += "print(sorted({'dagster', 'dbt', 'great_expectations', 'duckdb'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_real_birdnet_releases(real_data, birdnet):
    v22, v23, v24 = (birdnet / weights_name(version) for version in ("2.2", "2.3", "2.4"))
    report, _ = gate(v23, "--baseline", v22, dataset=real_data / "birds", exits=0)
    assert report.count("▲ improved") == 2
    report, _ = gate(v24, "--baseline", v23, dataset=real_data / "birds", exits=1)
    assert "Long-tailed Tit (1.000 to 0.667), Dark-eyed Junco (0.923 to 0.833)." in report


def test_a_terminal_without_unicode_does_not_change_the_verdict(crows, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    options = ["--model", crows["better"], "--baseline", crows["base"], "--dataset", "golden"]
    done = run("orpheus-model-eval", *options, new_python=True)
    assert done.stdout.startswith("# PASSED") and "0.850 ? 0.872" in done.stdout


def test_no_option_overwrites_an_input(crows):
    gate(crows["base"], "--save-baseline", "golden/baseline.json", exits=0)
    inputs = {path: Path(path).read_bytes() for path in ("golden/baseline.json", "golden/manifest.csv", crows["base"])}
    for path in inputs:
        gate(crows["base"], "--json", path, exits=2)
    gate(crows["worse"], "--save-baseline", crows["base"], exits=2)
    gate(crows["worse"], "--baseline", crows["base"], "--save-baseline", "golden/baseline.json", exits=1)
    gate(crows["worse"], "--baseline", "gone.json", "--save-baseline", "golden/baseline.json", exits=2)
    assert {path: Path(path).read_bytes() for path in inputs} == inputs


def test_reports_follow_links_and_streams_and_spare_a_manifest_of_another_name(crows):
    Path("golden/manifest.csv").rename("golden/labels.csv")
    options = ["--model", crows["worse"], "--baseline", crows["base"], "--dataset", "golden"]
    run("orpheus-model-eval", *options, "--output", "golden/labels.csv", exits=2)
    Path("link.md").symlink_to(write("old.md", "# PASSED"))
    done = run("orpheus-model-eval", *options, "--output", "link.md", "--json", "/dev/fd/1", exits=1)
    assert Path("old.md").read_text(encoding="utf-8").startswith("# REGRESSED") and done.stdout.count('"verdict"') == 1


def test_a_baselines_yaml_in_another_checkout_never_gets_the_candidates_weights(crows):
    shutil.copytree("models", "main/models")
    shutil.copy(crows["worse"], crows["base"])
    for root in (".", "main"):
        write(f"{root}/configs/models/m.yaml", f"adapter: onnx\npath: {crows['base']}")
    report = ModelEvaluator(baseline="main/configs/models/m.yaml").evaluate("configs/models/m.yaml", "golden")
    assert report.verdict == "regressed"
    beside = write("main/models/m.yaml", "adapter: onnx\npath: base.onnx")
    assert ModelEvaluator(baseline=beside).evaluate("configs/models/m.yaml", "golden").verdict == "regressed"


def test_replies_from_another_endpoint_pass_no_gate(providers):
    sounds.golden([CROW] * 3)
    providers.answer = lambda call: '{"common_name": "%s"}' % ("Rook" if "new" in call.path else "American Crow")
    hosted = model("m", **providers.config())
    gate(hosted, "--save-baseline", "golden/baseline.json", exits=0)
    model("m", **providers.config(base_url=f"{providers.url}/new"))
    assert "--fresh" in gate(hosted, exits=2)[0]
    verdicts = [ModelEvaluator().evaluate(hosted, "golden", fresh=fresh).verdict for fresh in (True, False, True)]
    assert verdicts == ["regressed"] * 3 and len(providers.calls) == 9
