"""The record of facts about a media file."""

from pathlib import Path

from assets_tests.support.files import write
from wildlife_assets.media.facts import Facts, FactStore
from wildlife_assets.media.faults import Fault

DIGEST = "ab" * 32
ALL = Facts(2.5, {Fault.PADDED}, {Fault.PADDED, Fault.CANCELLED}, {"audio"}, {16_000})


def test_findings_of_two_stores_add_up_and_outlive_a_torn_line():
    one, other = FactStore(Path("cache")), FactStore(Path("cache"))
    one.keep_measured(DIGEST, 2.5, {Fault.PADDED})
    with Path(f"cache/facts/{DIGEST}.jsonl").open("a") as file:
        file.write('\n{"faults": ["pad')
    assert other.of(DIGEST) == Facts(2.5, {Fault.PADDED})
    other.keep_heard(DIGEST, {Fault.PADDED, Fault.CANCELLED, Fault.TOO_HIGH})
    one.keep_if_too_high(DIGEST, {Fault.TOO_HIGH}, 16_000)
    other.keep_decoded(DIGEST, "audio")
    assert one.of(DIGEST) == ALL and one.of(DIGEST).was_misread


def test_the_folders_of_an_earlier_release_are_read():
    write(f"cache/measured/{DIGEST}", "2.5 padded end")
    write(f"cache/heard/{DIGEST}", "cancelled padded end")
    write(f"cache/decoded/{DIGEST}.audio", "")
    write(f"cache/too-high/16000/{DIGEST}", "end")
    assert FactStore(Path("cache")).of(DIGEST) == ALL
    write(f"cache/heard/{DIGEST}", "cancel")
    assert FactStore(Path("cache")).of(DIGEST).faults is None
