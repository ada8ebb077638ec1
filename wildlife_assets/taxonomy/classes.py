"""The words that mean the same class of a closed task, in a manifest or in a reply."""

from __future__ import annotations

import re

_YES, _NO = ("yes", "true", "y", "1"), ("no", "false", "n", "0")
_SYNONYMS: dict[str, dict[str, tuple[str, ...]]] = {
    "worrying": {"yes": (*_YES, "worrying"), "no": (*_NO, "not worrying")},
    "type": {"dry": ("non productive", "nonproductive", "unproductive"), "wet": ("productive",)},
    "pairs": {"same": (*_YES, "alike", "same species"), "different": (*_NO, "not alike", "different species")},
}


def class_meant(text: str, question: str) -> str:
    """Returns the class that the whole of `text` means, or else the text itself in lower case."""
    words = " ".join(re.sub(r"[\W_]+", " ", text.casefold()).split())
    words = re.sub(r"^an? (?=\w)| cough$", "", words)
    return next((name for name, others in _SYNONYMS.get(question, {}).items() if words in others), words)
