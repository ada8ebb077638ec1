import csv
import io

from markdown_it import MarkdownIt

from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.tables.spreadsheet import csv_text
from wildlife_assets.verdicts.verdict import unreached

HOSTILE = "<img src=x> | [a](http://b) *c* _d_ `e` &amp; ~~f~~ \\"


def html(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def test_a_table_cell_shows_its_text():
    page = html(table(["Species"], [[escape(HOSTILE + "\n# g")]]))
    assert "<td>&lt;img src=x&gt; | [a](http://b) *c* _d_ `e` &amp;amp; ~~f~~ \\ # g</td>" in page


def test_a_reason_keeps_its_commands_and_nothing_else():
    page = html(unreached(f"Bad rows:\n  - {HOSTILE}\nRun `wildlife run <x>`.").markdown("s/m"))
    assert "<code>wildlife run &lt;x&gt;</code>" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<em>"))


def test_a_spreadsheet_finds_no_formula():
    rows = [{"cell": value} for value in ("=1+1", " @SUM(A1)", "-2+3", "Rook", -2.5)]
    assert [row[0] for row in csv.reader(io.StringIO(csv_text(rows, ["cell"])))][1:] == [
        "'=1+1",
        "' @SUM(A1)",
        "'-2+3",
        "Rook",
        "-2.5",
    ]
