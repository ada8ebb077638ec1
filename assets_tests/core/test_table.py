import gzip

import pytest

from assets_tests.support.files import write
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.table import read_table

PLAIN = "path,common_name\na.wav,Rüppell's Warbler\nb.wav,Rook\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Golden set,\n\n" + PLAIN + ",\n\n",
        PLAIN.replace("path,common_name", " Path , Common Name "),
        PLAIN.replace("path", "File"),
        PLAIN.replace("ü", "u\u0308").replace("Rook", '"Rook\xa0"'),
    ],
)
def test_tables_as_people_save_them(content):
    table = read_table(write("t.csv", content), ["path", "common_name"], {"path": ["file"]})
    assert [(row["path"], row["common_name"]) for row in table.records] == [
        ("a.wav", "Rüppell's Warbler"),
        ("b.wav", "Rook"),
    ]


def test_rows_are_numbered_as_in_a_spreadsheet():
    assert read_table(write("t.csv", "Title\n\n" + PLAIN), ["path"]).records[1].place == "t.csv, row 5"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "It is empty"),
        ("name,label\nx,y\n", "columns path"),
        ("path,label,label\na,b,c\n", "more than one column named label"),
        ("path,label\na,Crow, American\n", "row 2: more cells than columns"),
        ('path,label\na,"Crow\nb,Rook\nc,Jay\n', "row 2: a quote is left open"),
        (b"PK\x03\x04\x00\x00", "not a readable .xlsx workbook"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_unreadable_tables_name_the_cause(content, cause):
    with pytest.raises(WildlifeError, match=cause):
        read_table(write("t.csv", content), ["path"])
