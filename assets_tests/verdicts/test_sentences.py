"""How findings are worded. What the gate decides is tested on the findings themselves."""

import ast
from pathlib import Path

import pytest

import wildlife_assets.gate
from assets_tests.support import sounds
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.steps import gate_run
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.findings import Finding
from wildlife_assets.verdicts.advice import advice
from wildlife_assets.verdicts.sentences import SENTENCES, sentence

CREDITED = {"whose": "baseline", "credited": [{"own": "Engine", "species": CROW, "count": 10}]}
WORDED = {
    "by more than 0.05 for American Crow (0.850 to 0.780)": Finding("species_fell", species=(CROW,)),
    "since it could be noise: American Crow": Finding("fall_unconfirmed", species=(CROW,)),
    "since it has under 16 tasks: House Wren": Finding("fall_of_too_few", species=(WREN,), numbers={"least": 16}),
    "none is judged": Finding("no_species_judged", numbers={"min_samples": 21}),
    "Did you mean American Crow": Finding(
        "threshold_for_no_species", "note", (CROW,), {}, {"name": "American Crwo", "common": ["American Crow"]}
    ),
    "90.00%, below the floor": Finding("below_the_floor", numbers={"accuracy": 0.9, "floor": 0.901}),
    "Accuracy fell to 10.3%, which is confirmed": Finding("fell_as_a_whole", numbers={"recall": 10 / 97}),
    "too low to protect House Wren": Finding("species_too_low", species=(WREN,)),
    "counted Engine as American Crow (10) in the baseline's answers": Finding("synonyms_credited", details=CREDITED),
    "settings: pooling was max and is mean.": Finding("settings_differ", details={"pooling": ["max", "mean"]}),
    "was unset and is Blue Jay 0.9": Finding("policy_changed", details={"thresholds": [{}, {"Blue Jay": 0.9}]}),
    "from its best by more than 0.05 in all, for Blue Jay (1.000 to 0.800)": Finding(
        "slid_over_renewals", species=(JAY,), details={JAY: {"best_f1": 1, "f1": 0.8}}
    ),
    "Too loud for Blue Jay (seconds 2.5).": Finding("too_loud", species=(JAY,), numbers={"seconds": 2.5}),
}


def judged(name, **policy):
    sounds.golden()
    paths = sounds.crow_models()
    return gate_run(ModelEvaluator(baseline=paths["base"], **policy), paths[name])


def test_a_sentence_has_its_findings_names_and_numbers():
    run = judged("worse")
    for words, finding in WORDED.items():
        assert words in sentence(finding, run.results, run.verdict)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"threshold": 0.075}, "No species' F1 fell by more than 0.075."),
        ({"threshold": 0.075, "relative": True}, "F1 fell by more than 7.5% of the baseline's for American Crow"),
        ({"thresholds": {CROW: "10%"}}, "No species' F1 fell by more than its own threshold"),
    ],
)
def test_the_reason_opens_with_the_threshold_in_force(policy, words):
    assert judged("worse", **policy).verdict.reason.startswith(words)


def test_advice_is_a_command_with_the_latest_cap():
    assert "`wildlife promote s/base`" in advice(WayOut("promote", "s/base"))
    assert "`wildlife run s/old --retry-failed --max-cost 2`" in advice(WayOut("retry_baseline", "s/old", 2.0))


def test_each_kind_that_the_gate_names_has_a_sentence():
    trees = [ast.parse(path.read_text()) for path in Path(wildlife_assets.gate.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    first = [call.args[0] for call in calls if getattr(call.func, "id", "") == "Finding"]
    kinds = {each.value for each in first if isinstance(each, ast.Constant)}
    assert len(kinds) > 30 and kinds <= SENTENCES.keys()
