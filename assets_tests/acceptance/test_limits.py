"""Files that are built to exhaust a reader, and faults that come in thousands."""

import json
import subprocess
import sys

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import write, write_csv
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.loading import read_yaml
from wildlife_assets.core.errors import WildlifeError, either, listing
from wildlife_assets.core.files import read_json
from wildlife_assets.core.limits import NESTING
from wildlife_assets.tables.reader import read_table

# The caps are set after the imports, and the one on time counts only this process's own work.
CAPPED = """
import json, resource, sys, time
from collections import Counter
from pathlib import Path
from wildlife_assets.config.model import load_model_config as model
from wildlife_assets.config.suite import load_suite_config as suite
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.csi.confusion_file import write_confusion
from wildlife_assets.csi.suite import read as csi_suite
from wildlife_assets.models.external.results import read_results as results
from wildlife_assets.models.local.heads import SavedHead
from wildlife_assets.reports.heatmap import Heatmap
from wildlife_assets.runs.baseline_file import saved_baseline as baseline
from wildlife_assets.runs.journal import read_rows as journal
from wildlife_assets.runs.accepted import read_accepted as accepted
from wildlife_assets.formats.entry import InputFile
from wildlife_assets.suites.golden.sources import read_manifest
from wildlife_assets.taxonomy.label_files import read_labels as labels

table = lambda path: read_manifest(InputFile(path))
head = lambda path: SavedHead(path, None)
heatmap, confusion = Heatmap.from_file, lambda path: write_confusion(path.parent)
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
for reader, path in json.load(sys.stdin):
    try:
        globals()[reader](Path(path))
        print(json.dumps("it was read"))
    except WildlifeError as error:
        print(json.dumps(str(error)))
"""


def refusals(cases):
    done = subprocess.run([sys.executable, "-c", CAPPED], input=json.dumps(cases), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    said = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(said) == len(cases)
    return said


def chain(first, link, length):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {link.replace('@', f'*a{n}')}\n" for n in range(length))


def test_yaml_that_never_ends_is_refused_at_its_line():
    many, deep, endless = "more than 100,000 values", "more than 100 levels", "inside its own anchor"
    lists = chain("[x]", "[@, @, @, @, @, @, @, @, @]", 30)
    files = [
        (lists + "id: *a30\n", many),
        (lists + "? *a30\n: key\n", many),
        (chain("{k: v}", "{<<: [@, @, @]}", 60), many),
        (chain("x" * 50_000, "[@, @, @, @, @, @, @, @, @]", 4), many),
        (chain("[x]", "[@]", 3000), deep),
        (chain("{k: v}", "{<<: @}", 3000), deep),
        ("id: " + "[" * 100_000, deep),
        ("id:\n" + "- " * 5000 + "x", deep),
        ("id: &a [*a]\n", endless),
        ("gate: &a {<<: *a}\n", endless),
    ]
    paths = [str(write(f"{number}.yaml", text)) for number, (text, _) in enumerate(files)]
    for reader_at, said in enumerate(refusals([[reader, path] for reader in ("suite", "model") for path in paths])):
        number = reader_at % len(files)
        assert said.startswith(f"{paths[number]}, line ") and files[number][1] in said, said


def test_ordinary_anchors_and_merge_keys_work():
    text = "a: &a {x: 1, y: 2}\nouter: {b: &b {<<: *a, x: 3}}\nc: {<<: [*b, {z: 4}]}\nl: &l [p, q]\nm: *l\n"
    read = read_yaml(write("t.yaml", text))
    assert read["c"] == {"x": "3", "y": "2", "z": "4"} and read["m"] == ["p", "q"]
    assert read["outer"] == {"b": {"x": "3", "y": "2"}}


@pytest.mark.parametrize("read", [read_yaml, read_json])
def test_nesting_is_allowed_up_to_its_limit(read):
    def nested(levels):
        return write("t.json", '{"b": [], "a": ' + "[" * (levels - 1) + '"x"' + "]" * (levels - 1) + "}")

    assert json.dumps(read(nested(NESTING))["a"]).count("[") == NESTING - 1
    with pytest.raises(WildlifeError, match="100 levels"):
        read(nested(NESTING + 1))


def test_deep_json_is_refused_by_every_reader():
    """Python parses 900 levels, and fails only when they are walked."""
    files = [
        ("table", "manifest.json", '[{"path": @}]'),
        ("table", "manifest.jsonl", '{"path": "a.wav"}\n{"path": @}\n'),
        (
            "table",
            "coco.json",
            '{"images": [{"id": 1, "file_name": @}], "annotations": [], "categories": []}',
        ),
        ("baseline", "baseline.json", '{"format_version": 2, "answers": @}'),
        ("accepted", "accepted.json", '{"accepted": @}'),
        ("results", "speciesnet.json", '{"predictions": [{"filepath": @, "prediction": "a", "prediction_score": 1}]}'),
        ("head", "head.json", '{"weight": @}'),
        ("journal", "predictions.jsonl", '{"task_id": @}\n'),
        ("csi_suite", "tasks.jsonl", '{"task_id": @}\n'),
        ("confusion", "scores.jsonl", '{"clue_type": @}\n'),
        ("heatmap", "confusion_matrix.json", '{"overall": @}'),
        ("labels", "labels.json", '{"id2label": @}'),
    ]
    cases = [
        [reader, str(write(f"{levels}/{name}", text.replace("@", "[" * levels + "]" * levels)))]
        for levels in (900, 200_000)
        for reader, name, text in files
    ]
    for (reader, path), said in zip(cases, refusals(cases)):
        assert path in said and ("is no list of labels" if reader == "labels" else "100 levels") in said, said


LONG = "x" * 140_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"path,note\na.wav,ok\nb.wav,{LONG}\nc.wav,ok\n", "row 3: a cell has more than 131,072 characters"),
        (f'path,note\na.wav,"one line\n{LONG}"\n', "row 2: a cell has more than 131,072 characters"),
        (f"path,{LONG}\na.wav,ok\n", "row 1: a cell has more than 131,072 characters"),
        ('path,note\na.wav,"open\n' + "b.wav,ok\n" * 20_000, "row 2: a quote is left open"),
    ],
    ids=["a cell", "a quoted cell", "a heading", "an open quote"],
)
def test_an_over_long_cell_is_told_from_an_open_quote(content, cause):
    with pytest.raises(WildlifeError, match=cause) as caught:
        read_table(write("t.csv", content), ["path"])
    assert ("quote" in str(caught.value)) == ("quote" in cause)


def test_thousands_of_missing_files_make_a_short_message_that_counts_them():
    write_csv("golden/manifest.csv", [{"path": f"audio/{n}.wav", "label": f"Bird {n % 2}"} for n in range(2000)])
    with pytest.raises(WildlifeError) as caught:
        ModelEvaluator().evaluate(sounds.classifier("m", [sounds.CROW]), "golden")
    said = str(caught.value)
    assert "2,000" in said and "audio/0.wav" in said and said.endswith("and 1,950 more") and len(said) < 20_000


def test_lists_and_quoted_values_are_bounded():
    assert listing("Bad:", map(str, range(50))).endswith("- 49")
    assert listing("Bad:", map(str, range(20_000))).endswith("- 49\n  - and 19,950 more")
    assert either(["a", "b"]) == "a or b" and either(list("abcd"), 2) == "a or b or 2 more"
    said = str(WildlifeError(f"t.csv, row 2: {LONG} is no number. Mend it."))
    assert said.startswith("t.csv, row 2") and said.endswith("Mend it.") and len(said) < 2100
    assert "138,037 more characters" in said
