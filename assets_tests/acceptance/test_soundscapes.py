"""Real BirdNET releases on annotated field recordings, against counts that were made apart from this project."""

import shutil
from pathlib import Path

import pytest

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support.fields import answer
from assets_tests.support.files import read_csv, read_json, run, suite
from assets_tests.support.steps import evaluate, load, table
from wildlife_assets import ModelEvaluator

CODES, TOWHEE, TITMOUSE = "ibp-alpha-codes_2021.csv", "Pipilo erythrophthalmus", "Baeolophus bicolor"
RELEASES = ("2.2", "2.3", "2.4")


def assert_reference(folder, name, release):
    key = f"{name}/birdnet-v{release}"
    *species, others = (
        row for row in read_csv(folder / "reference-counts.csv") if (row["set"], row["model"]) == (name, f"v{release}")
    )
    ours = {row["species"]: row for row in table(key, "species_metrics")}
    assert ours.keys() == {row["species"] for row in species}
    for row in species:
        found = ours[row["species"]]
        counts = [found[column] for column in ("true_positives", "false_positives", "false_negatives")]
        # A few scores lie within 0.0001 of the cut-off, where processors differ.
        assert counts == pytest.approx([int(row[column]) for column in ("tp", "fp", "fn")], abs=1)
        expected = pytest.approx(float(row["average_precision"]), abs=0.005) if row["average_precision"] else None
        assert found["average_precision"] == expected
    wrong = sum(row["outcome"] == "false_alarm" and not row["in_set"] for row in table(key, "detections"))
    assert wrong == pytest.approx(int(others["fp"]), abs=1)


def test_real_birdnet_releases_on_soundscapes(real_data, birdnet):
    folder, codes = real_data / "soundscapes", str(real_data / "soundscapes" / CODES)
    Path("models").symlink_to(birdnet)
    for name, more in (("powdermill", {"taxonomy": codes}), ("nips4bplus", {})):
        suite(name, dataset={"kind": "golden", "path": str(folder / name), **more}, task="detection")
        for release in RELEASES:
            evaluate(f"{name}/birdnet-v{release}")
            assert_reference(folder, name, release)

    blocked = []
    for old, new in zip(RELEASES, RELEASES[1:]):
        models = ["--baseline", birdnet / weights_name(old), "--model", birdnet / weights_name(new)]
        options = ["--dataset", folder / "powdermill", "--taxonomy", codes, "--json", "report.json"]
        assert (
            "With only 3 independent recordings, it cannot be told whether a change would hold"
            in run("orpheus-model-eval", *models, *options, exits=1).stdout
        )
        blocked.append(read_json("report.json")["regressed"])
    assert len(blocked[0]) == 8 and blocked[1] == ["Mniotilta varia"]


@pytest.mark.parametrize("release", RELEASES[1:])
def test_default_cut_offs_for_real_birdnet_never_double_false_alarms_unannounced(real_data, birdnet, release):
    folder = real_data / "soundscapes"
    given = ["--model", birdnet / weights_name(release), "--dataset", folder / "powdermill", "--json", "r.json"]
    given += ["--taxonomy", folder / "ibp-alpha-codes_2021.csv"]
    said = run("orpheus-model-eval", *given, "--fit-cut-offs", "fit.csv").stderr
    before = read_json("r.json")["false_alarms_per_hour"]
    run("orpheus-model-eval", *given, "--min-confidence", "fit.csv", "--save-baseline", "b.json")
    after = read_json("r.json")["false_alarms_per_hour"]
    assert f"from {before:,.0f} to {after:,.0f} an hour" in said
    assert ("Warning: these cut-offs" in said) == (after >= 2 * before)
    assert min(float(row["min_confidence"] or 1) for row in read_csv("fit.csv")) >= 0.01


def test_real_birdnet_releases_on_a_field_set_with_the_annotations_as_the_listener(real_data, birdnet):
    folder = real_data / "soundscapes"
    truth = load(
        {"kind": "golden", "path": str(folder / "powdermill"), "taxonomy": str(folder / CODES)}, task="detection"
    )
    shutil.copytree(folder / "powdermill/audio", "field/audio")

    def listener(question):
        present = truth.by_id[question["path"]].segments.present
        return "yes" if question["start"] / 3 in present.get(question["label"], ()) else "no"

    def judged(old, new):
        gate = ModelEvaluator(baseline=birdnet / weights_name(old), min_confidence=0.25, verifications="verified.csv")
        return gate.evaluate(birdnet / weights_name(new), "field")

    assert judged("2.4", "2.4").passed
    report, answers, blocked_at = judged("2.2", "2.3"), 0, None
    while {report.per_species[name].finding for name in (TOWHEE, TITMOUSE)} != {"worse"}:
        assert report.questions and answers < 200
        answer(report.questions, listener)
        answers += len(report.questions)
        report = judged("2.2", "2.3")
        blocked_at = blocked_at or (report.verdict == "regressed" and answers)
    assert blocked_at <= 60 and answers <= 200
