import pytest
from hypothesis import given
from hypothesis import strategies as st

from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.replies.final_answer import final_answer
from wildlife_assets.grading.replies.reading import confidence_share
from wildlife_assets.stages.catalog import grading_of

BIRDS = {
    f"Avis {n}": Label(f"Avis {n}", f"Avis {n}", common)
    for n, common in enumerate(["Rook", "Blue Jay", "Wren", "Dunlin"])
}
OPTIONS = {
    "naming": (),
    "choice": tuple(BIRDS),
    "pairs": ("same", "different"),
    "worrying": ("no", "yes"),
    "type": ("dry", "wet"),
}


def read(kind, reply, options=None):
    task = Task("t", (), "", "", "", OPTIONS[kind] if options is None else options)
    labels = BIRDS if kind in ("naming", "choice") else {name: Label(name) for name in OPTIONS[kind]}
    return grading_of(kind, "audio")(TaskSet((task,), "", kind, "audio", labels, 0, 0), None).parse(
        task, final_answer(reply)
    )


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        ("choice", '{"answer": "B"}', "Avis 1"),
        ("choice", 'Sure!\n```json\n{"answer": "b"}\n```\nA fine bird.', "Avis 1"),
        ("choice", "{'answer': 'B) Blue Jay',}", "Avis 1"),
        ("choice", '{"answer": "B. Blue Jay (Avis 1)"}', "Avis 1"),
        ("choice", '{"result": {"answer": "dunlin"}}', "Avis 3"),
        ("choice", '<think>{"answer": "A"}?</think>{"answer": "C"} {"answer": "C"}', "Avis 2"),
        ("choice", "The answer is D.", "Avis 3"),
        ("choice", "B", "Avis 1"),
        ("choice", "The answer is B. A sharp trill is heard.", "Avis 1"),
        ("choice", "The answer is (B).", "Avis 1"),
        ("choice", "The answer is Blue Jay.", "Avis 1"),
        ("choice", '{"answer": "Blue Jay (B)"}', "Avis 1"),
        ("choice", '{"answer": B, "confidence": 85%}', "Avis 1"),
        ("choice", '{"answer": "<B>", "note": null,}', "Avis 1"),
        ("pairs", "No, they are different.", "different"),
        ("type", '{"answer": "wet (productive)"}', "wet"),
        ("type", '{"answer": "dry hacking cough"}', "dry"),
        ("naming", '{"common_name": "Rook", "background": [{"common_name": "Wren"}]}', "Rook"),
        ("pairs", '{"answer": true}', "same"),
        ("pairs", '{"same_species": false}', "different"),
        ("worrying", '{"answer": "No."}', "no"),
        ("worrying", "Yes, it sounds wet.", "yes"),
        ("type", '{"type": "a non-productive cough"}', "dry"),
    ],
)
def test_one_answer_is_read(kind, reply, expected):
    assert read(kind, reply).names == (expected,)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("choice", '{"answer": "A"} or rather {"answer": "B"}'),
        ("choice", '{"answer": "A", "answer": "B"}'),
        ("choice", '{"answer": ["A", "B"]}'),
        ("choice", '{"answer": "A or B"}'),
        ("choice", '{"answer": "A. Blue Jay"}'),
        ("choice", '{"answer": "E"}'),
        ("choice", '{"confidence": 0.5}'),
        ("choice", "A bird is singing."),
        ("choice", "The answer is A, or maybe B."),
        ("choice", "B. Wren (Avis 2)"),
        ("choice", '{"answer": "B"} Wait, actually the answer is C.'),
        ("choice", '{"answer": "A" or "B"}'),
        ("choice", '{"answer": "Sedge Wren"}'),
        ("choice", "It is not B."),
        ("worrying", "No, I cannot provide a medical diagnosis."),
        ("worrying", "Yes, I can help with that. Please upload the recording."),
        ("type", '{"answer": "not dry"}'),
        ("naming", '{"common_name": "Rook / Wren", "scientific_name": "Avis 0"}'),
        ("worrying", "No idea"),
        ("worrying", "Yes, and no."),
        ("worrying", '{"answer": "maybe"}'),
        ("pairs", '{"answer": "not the same"}'),
        ("type", '{"answer": "dry/wet"}'),
        ("type", '{"answer": "barking"}'),
        ("naming", '{"common_name": "Rook"} {"common_name": "Wren"}'),
        ("naming", '{"common_name": "Rook or Wren"}'),
        ("naming", '{"common_name": "unknown", "scientific_name": null}'),
        ("naming", "I am sorry, I cannot tell."),
    ],
)
def test_two_answers_or_none_are_invalid(kind, reply):
    assert read(kind, reply).status == "invalid"


def test_without_options_any_type_is_an_answer():
    assert read("type", '{"answer": "Barking"}', ()).names == ("barking",)
    assert read("type", '{"answer": "productive"}', ()).names == ("wet",)
    assert read("type", '{"answer": "dry or wet"}', ()).status == "invalid"


def test_both_names_and_the_confidence_are_kept():
    reading = read("naming", '{"common_name": "Rook", "scientific_name": "Corvus frugilegus", "confidence": "85%"}')
    assert (reading.names, reading.confidence) == (("Corvus frugilegus", "Rook"), "85%")
    assert [confidence_share(stated) for stated in ("85%", "85", "0.4", "1", "high", "250")] == [
        0.85,
        0.85,
        0.4,
        1,
        None,
        None,
    ]


@given(
    st.sampled_from(["choice", "pairs", "worrying", "type"]),
    st.lists(
        st.sampled_from(['{"answer":', "{'a':", '"A"', '"yes"', "}", "[", "]", ",", "null", "dry"])
        | st.text(max_size=3)
    ),
)
def test_any_reply_is_an_option_or_invalid(kind, pieces):
    reading = read(kind, "".join(pieces))
    assert reading.name in OPTIONS[kind] if reading.answered else reading.names == ()
