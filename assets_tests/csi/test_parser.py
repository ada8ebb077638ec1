import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildlife_assets.csi import improved_parser
from wildlife_assets.csi import parser as csi_parser


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("UNKNOWN", ("abstain", "abstain", "UNKNOWN")),
        ("unknown because it is blurred", ("abstain", "abstain", "UNKNOWN")),
        ("ANIMAL: Unknown.", ("abstain", "field", "UNKNOWN")),
        ("  ", ("invalid", "", "")),
        ("ANIMAL: Canis latrans\n" + "x" * 2000, ("invalid", "", "")),
        (" animal \n:\n Canis latrans", ("answered", "field", "Canis latrans")),
        ("ANIMAL: probably a coyote - the toes", ("answered", "field", "coyote")),
        ("ANIMAL: Canis latrans\nANIMAL: Canis latrans", ("ambiguous", "", "")),
        ("ANIMAL: fox or coyote", ("invalid", "field", "")),
        ("**ANIMAL:** Canis latrans", ("answered", "binomial", "Canis latrans")),
        ("A fox or a coyote", ("ambiguous", "", "")),
        ('{"species": "a red fox"}', ("answered", "json", "red fox")),
        ('{"species": "fox", "answer": "fox"}', ("ambiguous", "", "")),
        ('{"guess": "Canis latrans"}', ("invalid", "", "")),
        ("Canis latrans left this", ("answered", "binomial", "Canis latrans left")),
        ("Canis latrans, maybe Canis lupus", ("ambiguous", "", "")),
        ("Species: coyote", ("answered", "labeled", "coyote")),
        ("I think it is a coyote.", ("answered", "preface", "coyote")),
        ("This looks like an otter. It swims.", ("answered", "preface", "otter")),
        ("coyote. It is clear.", ("answered", "sentence", "coyote")),
        ("- **coyote**", ("answered", "plain", "coyote")),
        ("coyote\nI say", ("invalid", "", "")),
    ],
)
def test_published_rules(reply, expected):
    reading = csi_parser.parse(reply)
    assert (reading.status, reading.method, reading.name) == expected


@pytest.mark.parametrize(
    ("reply", "names"),
    [
        ("ANIMAL: Larus sp.", ("Larus",)),
        ("ANIMAL: Neotoma (woodrat)", ("Neotoma",)),
        ("ANIMAL: Crayfish (Procambarus sp.)", ("Procambarus",)),
        ("ANIMAL: Sus scrofa (feral pig/wild boar)", ("Sus scrofa",)),
        ("ANIMAL: Hystrix brachyura (Taiwan porcupine)", ("Hystrix brachyura", "Taiwan porcupine")),
        ("ANIMAL: Canis latrans (or a wolf)", ()),
    ],
)
def test_improved_rules(reply, names):
    assert improved_parser.parse(reply).names == names


@given(
    st.lists(
        st.sampled_from(["ANIMAL:", "Canis lupus", "(", ")", "*", " ", "\n", "sp.", "{", '"', "or"])
        | st.text(max_size=3)
    )
)
def test_any_reply_gets_a_status_and_only_answers_have_names(pieces):
    for parser in (csi_parser, improved_parser):
        reading = parser.parse("".join(pieces))
        assert reading.status in ("answered", "abstain", "ambiguous", "invalid")
        assert bool(reading.name) == (reading.status in ("answered", "abstain"))
