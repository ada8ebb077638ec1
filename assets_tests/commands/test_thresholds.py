"""Fitted cut-offs are safe to deploy, and come with their price."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from assets_tests.support import fields
from assets_tests.support.files import read_csv, read_json, run, write, write_csv
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.soundscapes import LOGITS, TRUTH, detector, gated
from assets_tests.support.steps import evaluate, summary, table
from wildlife_assets.commands.thresholds import write_thresholds
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError

CSV, YAML = Path("thresholds/d/new.csv"), Path("thresholds/d/new.yaml")


def fit(precision=None, format="csv"):
    return write_thresholds(Workspace.open(), "d/new", precision, None, format)


def fitted():
    return {row["species"]: row for row in read_csv(CSV)}


def test_no_number_is_given_that_is_no_better_than_always_yes_or_under_the_floor():
    logits = LOGITS.copy()
    logits[:, 0] = np.random.RandomState(2).normal(-2, 1, len(logits))
    logits[:, 1] = np.where(TRUTH[:, 1], -5.5, -9)
    gated(logits)
    evaluate("d/new")
    fit()
    rows = fitted()
    assert [rows[name]["min_confidence"] for name in (CROW, JAY)] == ["", ""] and rows[WREN]["min_confidence"]
    assert "always reporting it" in rows[CROW]["note"] and "never detected at 0.01" in rows[JAY]["note"]


def test_a_note_names_only_the_requirement_that_is_missed():
    gated()
    rows = read_csv("dawn/manifest.csv")
    jays = [{**rows[0], "scientific_name": JAY, "common_name": "", "start": 3 * n, "end": 3 * n + 1} for n in range(10)]
    wrens = [row for row in rows if row["scientific_name"] == WREN]
    write_csv("dawn/manifest.csv", [*(r for r in rows if r["scientific_name"] == CROW), *jays, wrens[0], wrens[-1]])
    evaluate("d/new")
    fit()
    assert fitted()[JAY]["note"] == "Too little: it is in 1 recording of the 2 needed."
    assert fitted()[WREN]["note"] == "Too little: it is in 2 segments of the 10 needed."


def test_the_false_alarms_that_are_foretold_are_those_of_the_deployed_table():
    logits = LOGITS.copy()
    logits[:10, 3] = 0  # a class with no row, which the table takes from 0.9 down to the default
    gated(logits, min_confidence=0.9)
    evaluate("d/new")
    before, said = summary("d/new")["false_alarms_per_hour"], fit()
    detector("new", logits, min_confidence=str(CSV))
    evaluate("d/new")
    after = summary("d/new")["false_alarms_per_hour"]
    assert (
        after >= 150 and f"Warning: these cut-offs take false alarms from {before:.0f} to {after:.0f} an hour" in said
    )
    for row in table("d/new", "species_metrics"):
        assert float(fitted()[row["species"]]["false_alarms_per_hour"]) == pytest.approx(row["false_alarms_per_hour"])
    assert "Warning" not in fit()


def test_the_goal_can_be_the_baselines_precision_for_each_species():
    gated(LOGITS - 2)
    detector("old", LOGITS + np.array([2, 0, 1, 0]))
    evaluate("d/new")
    fit("baseline")
    for row in table("d/old", "species_metrics"):
        own = fitted()[row["species"]]
        assert float(own["precision"]) >= float(own["precision_goal"]) == round(row["precision"], 3)
    detector("old")
    with pytest.raises(WildlifeError, match="needs an up-to-date comparison"):
        fit("baseline")


@pytest.mark.parametrize(
    "keys", [{}, {"software": "birdnet-pi"}, {"sensitivity": 1.1}, {"software": "birdnet-go", "sensitivity": 1.3}]
)
def test_birdnet_go_reports_with_its_file_what_the_model_does_with_the_table(keys):
    gated(**keys)
    evaluate("d/new")
    fit(), fit(format="birdnet-go"), fit(format="birdnet-go")
    config = yaml.safe_load(YAML.read_text())
    scores = 1 / (1 + np.exp(-config["birdnet"]["sensitivity"] * LOGITS))
    own = config["realtime"]["species"]["config"]
    detector("new", min_confidence=str(CSV), **keys)
    evaluate("d/new")
    found = {
        row["species"]: row["true_positives"] + row["false_positives"] for row in table("d/new", "species_metrics")
    }
    for column, (name, key) in enumerate([(CROW, "american crow"), (JAY, "blue jay"), (WREN, "house wren")]):
        assert (scores[:, column] >= own[key]["threshold"]).sum() == found[name]


def test_a_stations_edited_file_is_not_replaced():
    gated()
    evaluate("d/new")
    fit(format="birdnet-go")
    edited = write(YAML, YAML.read_text() + "main: {name: garden}\n").read_text()
    with pytest.raises(WildlifeError, match="is not replaced"):
        fit(format="birdnet-go")
    assert YAML.read_text() == edited


def test_the_command_fits_without_a_suite_and_still_gates_where_there_is_a_baseline():
    gated(LOGITS - 3)
    command = ("orpheus-model-eval", "--dataset", "dawn", "--json", "r.json", "--model")
    done = run(*command, "configs/models/new.yaml", "--fit-cut-offs", "fit.csv")
    assert read_json("r.json")["verdict"] == "ungated" and "False alarms an hour" in done.stderr
    run(*command, "configs/models/old.yaml", "--save-baseline", "dawn/baseline.json")
    run(*command, "configs/models/new.yaml", "--fit-cut-offs", "fit.csv", exits=1)
    assert all(0.01 <= float(row["min_confidence"]) < 0.25 for row in read_csv("fit.csv"))


def test_a_field_set_has_no_labels_to_fit_on():
    fields.pair({})
    given = ("--model", "new.csv", "--baseline", "old.csv", "--dataset", "field", "--verifications", "v.csv")
    assert "which a field set lacks" in run("orpheus-model-eval", *given, "--fit-cut-offs", "fit.csv", exits=2).stderr
