import pytest

from wildlife_assets.core.labels import Label
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

SUITE = [
    Label("Curruca curruca", "Curruca curruca", "Lesser Whitethroat", "leswhi4"),
    Label("Acanthis flammea", "Acanthis flammea", "Redpoll"),
    Label("American Crow"),
    Label("Junco hyemalis oreganus", "Junco hyemalis oreganus", "Dark-eyed Junco"),
]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Curruca curruca_Klappergrasmücke", "Curruca curruca"),
        ("Sylvia curruca_Lesser Whitethroat", "Curruca curruca"),
        ("Junco hyemalis_Dark-eyed Junco", "Junco hyemalis oreganus"),
        ("leswhi4", "Curruca curruca"),
        ("Curruca_curruca", "Curruca curruca"),
        ("Corvus brachyrhynchos_American Crow", "American Crow"),
        ("american_crow", "American Crow"),
        ("Acanthis cabaret_Redpoll", None),
        ("Engine_Engine", None),
    ],
)
def test_a_models_class_is_matched_to_the_suites(line, expected):
    found = LabelIndex(SUITE).match(parse_label(line))
    assert (found and found.name) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("GREY heron", "graher1"),
        ("black crowned night heron", "bcnher"),
        ("Blyth’s Reed Warbler", "blrwar1"),
        ("Passer domesticus indicus", "houspa"),
        ("Ardea cinerea jouyi", "graher1"),
        ("Rock Pigeon (Feral Pigeon)", "rocpig"),
        ("Corvus sp.", "Corvus"),
        ("Ardeidae", "Ardeidae"),
        ("House Sparow", None),
        ("House Sparrow hawk", None),
        ("Sparrow", None),
        ("Passer imaginarius", None),
        ("Common/Somali Ostrich", None),
    ],
)
def test_ebird_forgives_spelling_conventions_but_never_snaps(real_data, name, expected):
    taxon = load_ebird(real_data / "birdclef-2024/eBird_Taxonomy_v2021.csv.gz").resolve(name)
    assert (taxon and taxon.taxon_id) == expected
