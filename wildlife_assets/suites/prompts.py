"""What chat models are asked.

The text is part of the tasks hash: a change voids runs and saved baselines. `ANY_NAMING` is not, since it is
sent in place of `BIRD_NAMING` under the same hash.
"""

from __future__ import annotations

from collections.abc import Sequence

from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import LETTERS, Modality

JSON_ONLY = "Reply with one JSON object and nothing else."
BIRD_NAMING = (
    'Which bird species is the main one in this recording? Reply as {"common_name": <name>, '
    '"scientific_name": <name>, "confidence": <0 to 1>}.'
)
ANY_NAMING = BIRD_NAMING.replace("bird species", "species")
_ALIKE = {
    "species": "Is the main species the same in both?",
    "worrying": "Are the coughs alike: both worrying, or neither?",
    "type": "Are the coughs of the same type?",
    "severity": "Are the coughs of the same severity?",
}


def _form(answers: str) -> str:
    return f'Reply as {{"answer": <{answers}>, "confidence": <0 to 1>}}.'


def _one_of(options: Sequence[str]) -> str:
    return _form(" or ".join(f'"{option}"' for option in options))


def lettered(options: Sequence[Label]) -> str:
    return "\n".join(f"{letter}. {option.display}" for letter, option in zip(LETTERS, options))


def choice(options: Sequence[Label], modality: Modality) -> str:
    medium = "recording" if modality == "audio" else "photo"
    return "\n".join([f"Which species is the main one in this {medium}?", lettered(options), _one_of(LETTERS)])


def pair(attribute: str) -> str:
    question = f"You hear two recordings with 2 s of silence between them. {_ALIKE[attribute]}"
    return f"{question} {_one_of(['same', 'different'])}"


def worrying() -> str:
    return f"Is this cough worrying, that is, does it suggest an illness? {_one_of(['yes', 'no'])}"


def cough_type(options: Sequence[str]) -> str:
    return f"What type of cough is this? {_one_of(options) if options else _form('the type, in a word')}"
