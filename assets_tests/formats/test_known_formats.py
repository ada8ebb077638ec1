import re
from pathlib import Path

import pytest

from assets_tests.support.files import write
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.formats.entry import InputFile, recognise
from wildlife_assets.formats.known import FORMATS
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.sources import find_sources

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize("entry", FORMATS, ids=lambda entry: entry.name)
def test_each_sample_is_recognised_as_its_own_format_and_read(entry):
    of_its_kind = [each for each in FORMATS if each.holds == entry.holds]
    found = recognise(InputFile(SAMPLES / entry.sample), of_its_kind)
    assert found.format is entry
    assert found.read() is not None


def test_every_sample_has_an_entry():
    assert {path.name for path in SAMPLES.iterdir()} == {entry.sample.split("/")[0] for entry in FORMATS}


def test_the_manual_lists_every_format_and_no_other():
    page = (Path(__file__).parents[2] / "docs/golden-sets.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| (.+?) \| (labels|results) \|", page)
    assert sorted(listed) == sorted((entry.name, entry.holds) for entry in FORMATS)


@pytest.mark.parametrize("entry", [each for each in FORMATS if each.holds == "results"], ids=lambda entry: entry.name)
def test_no_sample_of_results_is_taken_for_labels(entry):
    write(f"set/{entry.sample}", (SAMPLES / entry.sample).read_bytes())
    assert not find_sources(GoldenLocation("set", Workspace.open())).places
