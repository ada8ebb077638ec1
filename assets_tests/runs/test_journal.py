import pytest

from assets_tests.support.files import write
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.runs.journal import Journal

WHOLE = b'{"n": 1}\n{"n": 2, "text": "\\u00e9"}\n'


@pytest.mark.parametrize("length", range(len(WHOLE) + 1))
def test_a_journal_cut_anywhere_keeps_every_whole_row(length):
    journal = Journal(write("j.jsonl", WHOLE[:length]))
    kept = list(range(1, WHOLE[:length].count(b"}") + 1))
    assert [row["n"] for row in journal.rows()] == kept
    journal.append({"n": 9})
    assert [row["n"] for row in journal.rows()] == [*kept, 9]


def test_a_torn_line_is_kept_aside(home):
    Journal(write("j.jsonl", b'{"n": 1}\n{"n": "par')).mend()
    assert (home / "j.jsonl.torn").read_bytes() == b'{"n": "par\n'


def test_damage_before_the_end_is_an_error():
    with pytest.raises(WildlifeError, match="line 1"):
        Journal(write("j.jsonl", b'{"n": \n{"n": 2}\n')).rows()


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_other_line_endings_are_not_taken_for_a_torn_line(ending):
    journal = Journal(write("j.jsonl", WHOLE.replace(b"\n", ending)))
    journal.append({"n": 3})
    assert [row["n"] for row in journal.rows()] == [1, 2, 3]
