import gzip

import pytest

from assets_tests.support.files import write
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.tables.reader import read_table

PLAIN = "path,common_name\na.wav,Rüppell's Warbler\nb.wav,Rook\n"
SAVED = {
    "plain": PLAIN,
    "utf-8 with a mark": PLAIN.encode("utf-8-sig"),
    "windows-1252": PLAIN.encode("cp1252"),
    "utf-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode(), mtime=0),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + PLAIN.replace(",", ";"),
    "title and empty rows": "Golden set,\n\n" + PLAIN + ",\n\n",
    "spaced header": PLAIN.replace("path,common_name", " Path , Common Name "),
    "alias": PLAIN.replace("path", "File"),
    "decomposed accent": PLAIN.replace("ü", "u\u0308").replace("Rook", '"Rook\xa0"'),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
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
