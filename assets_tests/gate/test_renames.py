"""A renamed species is no regression, and a real one is never hidden."""

from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import run, write
from assets_tests.support.steps import gate_run
from wildlife_assets import ModelEvaluator

OLD, NEW, SISTER, OTHER = "Parus vetus", "Poecile novus", "Poecile soror", "Turdus merula"


def judged(before, after, synonyms="", truths=(OLD, OLD, OTHER)):
    """Each model has the classes that it answers with."""
    sounds.golden(truths)
    for name, answers in (("base", before), ("new", after)):
        sounds.classifier(name, answers, sorted(set(answers)))
    if synonyms:
        write("golden/synonyms.csv", f"old,new\n{synonyms}")
    return ModelEvaluator(baseline="models/base.onnx").evaluate("models/new.onnx", "golden")


def test_a_likely_match_is_shown_and_gets_no_credit():
    report = judged([OLD, OLD, OTHER], ["Poecile vetus", "Poecile vetus", OTHER])
    assert report.regressed == [OLD] and report.unknown_species == {OLD: ["Poecile vetus"]}
    assert f"| Poecile vetus | 2 | {OLD} |" in report.markdown.split("## Answers outside the set")[1]


@pytest.mark.parametrize(
    ("truths", "before", "after", "synonyms", "verdict"),
    [
        ([OLD, OLD], [OLD, OLD], [NEW, NEW], f"{OLD},{NEW}", "passed"),
        ([NEW, NEW], [NEW, NEW], [OLD, OLD], f"{OLD.upper()},{NEW.lower()}", "passed"),
        ([OLD, OLD], [OLD, OLD], [NEW, OTHER], f"{OLD},{NEW}", "regressed"),
        ([OLD, OLD], [OLD, OLD], [SISTER, SISTER], f"{OLD},{NEW}\n{NEW},{SISTER}\n{SISTER},{OLD}", "passed"),
        # A split: either daughter is the old species, but one daughter is never the other.
        ([OLD, OLD], [OLD, OLD], [NEW, SISTER], f"{OLD},{NEW}\n{OLD},{SISTER}", "passed"),
        ([NEW, NEW], [OLD, OLD], [NEW, SISTER], f"{OLD},{NEW}\n{OLD},{SISTER}", "regressed"),
        ([NEW, NEW], [OLD, OLD], [NEW, OLD], f"{OLD},{NEW}\n{OLD},{OLD}", "regressed"),
        ([NEW, SISTER], [NEW, SISTER], [OLD, OLD], f"{OLD},{NEW}\n{OLD},{SISTER}", "regressed"),
        # A lump.
        ([OLD, SISTER], [OLD, SISTER], [NEW, NEW], f"{OLD},{NEW}\n{SISTER},{NEW}", "passed"),
        ([OLD, OLD], [OLD, OLD], [OLD, SISTER], f"{SISTER},{OLD}", "passed"),
    ],
)
def test_renames_splits_and_lumps(truths, before, after, synonyms, verdict):
    assert judged([*before, OTHER], [*after, OTHER], synonyms, [*truths, OTHER]).verdict == verdict


def test_the_verdict_names_what_the_synonyms_gave_credit_for():
    report = judged([OLD, OLD, OTHER], ["Engine", "Engine", OTHER], f"Engine,{OLD}")
    assert report.passed and f"The synonym file counted Engine as {OLD} (2)." in report.reason


def test_a_synonym_counts_for_a_baseline_that_was_saved_before_it():
    judged([OLD, SISTER, OTHER], [OLD, OTHER, OTHER])
    write("models/base_Labels.txt", f"{OLD}_Old Tit\n{SISTER}_Sister Tit\n{OTHER}_Blackbird\n")
    gate_run(ModelEvaluator(), "models/base.onnx", "golden", Path("golden/baseline.json"))
    write("names.json", f'{{"Sister Tit": "{OLD}"}}')
    report = ModelEvaluator(synonyms="names.json").evaluate("models/new.onnx", "golden")
    assert (
        report.per_species[OLD].baseline_f1 == 1 and OLD in report.regressed and "synonyms was unset" in report.reason
    )


def test_every_form_of_a_name_is_one_species_with_the_ebird_taxonomy(real_data):
    sounds.golden([sounds.CROW] * 5)
    names = ["AMECRO", "american crow", "CORVUS BRACHYRHYNCHOS", "corvus brachyrhynchos_american crow", "blujay"]
    write("golden/manifest.csv", "file,label\n" + "".join(f"audio/0{n}.wav,{name}\n" for n, name in enumerate(names)))
    sounds.classifier("base", [sounds.CROW] * 4 + [sounds.JAY])
    sounds.classifier("codes", ["amecro"] * 4 + ["blujay"], ["amecro", "blujay"])
    taxonomy = real_data / "birdclef-2024/eBird_Taxonomy_v2021.csv.gz"
    options = ["--model", "models/codes.onnx", "--baseline", "models/base.onnx", "--taxonomy", taxonomy]
    report = run("orpheus-model-eval", *options, "--dataset", "golden").stdout
    assert "| American Crow (Corvus brachyrhynchos) | 4 | 1.000 | 1.000 | 1.000 |" in report and "(5 of 5)" in report
