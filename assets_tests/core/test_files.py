import pytest

from wildlife_assets.core.files import as_text

TEXTS = [
    "a,b\nKākāpō\n",
    "a,b\nБольшая синица\n",
    "label\nñandú\n",
    "path,label\na.wav,Ærfugl\n",
    '{\n  "Mésange à longue queue\n',
    "",
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_short_files_with_accents_are_read_as_they_were_saved(encoding):
    texts = [text for text in TEXTS if text.encode(encoding, "replace").decode(encoding) == text]
    assert [as_text(text.encode(encoding), "t.csv") for text in texts] == texts
