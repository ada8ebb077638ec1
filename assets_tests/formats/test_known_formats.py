from pathlib import Path

import pytest

from wildlife_assets.formats.entry import InputFile, recognise
from wildlife_assets.formats.known import FORMATS

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize("entry", FORMATS, ids=lambda entry: entry.name)
def test_each_sample_is_recognised_as_its_own_format_and_read(entry):
    of_its_kind = [each for each in FORMATS if each.holds == entry.holds]
    found = recognise(InputFile(SAMPLES / entry.sample), of_its_kind)
    assert found.format is entry
    assert found.read() is not None


def test_every_sample_has_an_entry():
    assert {path.name for path in SAMPLES.iterdir()} == {entry.sample.split("/")[0] for entry in FORMATS}
