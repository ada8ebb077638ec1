import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import run, write
from assets_tests.support.steps import evaluate, run_folder
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.reports.heatmap import THEMES, load


def matrix(counts, names):
    labels = {key: {"name": name} for key, name in names.items()}
    header = {"format_version": 1, "orientation": "rows=actual, columns=predicted"}
    return str(write("m.json", json.dumps({**header, "labels": labels, "overall": {"counts": counts}})))


def test_the_fifteen_most_frequent_with_ties_by_scientific_name():
    # The ids run against the alphabet.
    names = {f"species:{number}": f"Genus {chr(ord('z') - number)}" for number in range(20)}
    counts = {key: {key: 1, "species:0": 1, "species:1": 1, "status:abstain": 1} for key in list(names)[2:]}
    counts.update({"species:0": {"species:0": 9}, "species:1": {"taxon:5": 4}})
    heatmap = load(matrix(counts, names), Workspace.open())
    assert heatmap.names == ["Genus z", *(f"Genus {letter}" for letter in "ghijklmnopqrst")]
    assert heatmap.counts[:2] == [[9] + [0] * 15, [1, 1] + [0] * 13 + [2]]


def test_a_run_and_its_confusion_file_give_the_same_counts(providers):
    traces = Traces(10).configure(providers)
    providers.answer = lambda call: traces.right(call) if traces.number(call) % 3 else "ANIMAL: Coyote"
    evaluate("csi/m")
    from_run, from_file = (load(source, Workspace.open()) for source in ("csi/m", str(run_folder("csi/m"))))
    assert (from_run.names, from_run.counts) == (from_file.names, from_file.counts)
    assert [row[0] for row in from_run.counts] == [3, 1, 1, 1]


def test_the_command_writes_both_themes():
    sounds.gated("base")
    evaluate("s/base")
    run("wildlife", "heatmap", "s/base", "--out", "pictures")
    for theme, palette in THEMES.items():
        drawing = Path(f"pictures/confusion-{theme}.svg").read_text(encoding="utf-8")
        assert palette.paper in drawing and "American Crow → Other predictions: 3 of 20" in drawing
    assert "wildlife run" in run("wildlife", "heatmap", "s/worse", exits=2).stderr


def test_a_name_stays_text():
    heatmap = load(matrix({"a": {"a": 1}}, {"a": "<script>&\x00\ud83d"}), Workspace.open())
    assert "<script>&   (1)" in ElementTree.fromstring(heatmap.svg(THEMES["dark"])).itertext()


@pytest.mark.parametrize("counts", [{}, [], {"a": {"a": "3"}}, {"a": {"a": -1}}, {"a": 3}, {"unlabelled": {"a": 1}}])
def test_a_malformed_file_is_refused(counts):
    with pytest.raises(WildlifeError, match=r"m\.json is not a Wildlife CSI confusion matrix"):
        load(matrix(counts, {"a": "A"}), Workspace.open())
