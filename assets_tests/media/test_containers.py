"""A recording is heard to its real end, and one that is cut off is called that."""

import io
import os
import random
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from assets_tests.support.files import write
from assets_tests.support.recordings import RATE, call, chunk, flac_stating, muxed, put, stating, written
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import audio, decoders
from wildlife_assets.media.containers import layout_of, mp3
from wildlife_assets.media.faults import Fault
from wildlife_assets.media.quiet import quiet

CALL = call()
CHUNKED = {
    **{name: written(CALL, name, "PCM_16") for name in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF")},
    "RIFX": written(CALL, "WAV", "PCM_16", endian="BIG"),
}
FILES = {
    **CHUNKED,
    "FLAC": written(CALL, "FLAC"),
    "VBR": written(CALL, "MP3"),
    "CBR": muxed(CALL, "mp3", "libmp3lame"),
    "bare CBR": muxed(CALL, "mp3", "libmp3lame", write_xing="0"),
    "Vorbis": written(call(4), "OGG"),
    "Opus": muxed(CALL, "ogg", "libopus"),
    "M4A": muxed(CALL, "ipod", "aac"),
    "fragments": muxed(CALL, "mp4", "aac", movflags="empty_moov", frag_duration="500000"),
    "WebM": muxed(CALL, "webm", "libopus", cluster_time_limit="500"),
}
WAV, FLAC, VBR = FILES["WAV"], FILES["FLAC"], FILES["VBR"]
ID3V1 = b"TAG".ljust(128, b"x")
_APE = b"APETAGEX" + struct.pack("<III", 2000, 3032, 1)
APE = _APE + struct.pack("<I8x", 0xA0000000) + b"\xff\xfb\x90x" * 750 + _APE + struct.pack("<I8x", 0x80000000)
TRAILERS = {
    "LIST": chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"dawn " * 500)),
    "GUANO, odd": chunk(b"guan", b"GUANO|Version: 1.0\n" * 101) + chunk(b"bext", bytes(602)),
    "unpadded": chunk(b"guan", b"x" * 2001, padded=False) + chunk(b"id3 ", b"ID3" + bytes(2000)),
    "ID3v1": ID3V1,
    "APE": APE + ID3V1,
}


@pytest.fixture(autouse=True)
def no_chatter(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def heard(data):
    """Returns the samples and the faults, and checks that measuring the file agrees with them."""
    path, faults, measured = write("recording", data), set(), set()
    blocks = list(audio.decode(path, faults))
    assert audio.seconds(path, measured) == pytest.approx(sum(len(each) / rate for each, rate in blocks), abs=1e-9)
    assert measured == faults - {Fault.CANCELLED}
    return np.concatenate([samples for samples, _ in blocks]), faults


def assert_heard_as(data, whole, *faults):
    samples, found = heard(data)
    np.testing.assert_array_equal(samples, heard(whole)[0])
    assert found == set(faults)


@pytest.mark.parametrize("name", FILES)
def test_an_ordinary_file_has_no_fault_and_goes_to_its_decoder_as_it_is(name):
    (part,) = layout_of(io.BytesIO(FILES[name])).parts
    assert not (heard(FILES[name])[1] or part.pieces or part.needs_ffmpeg)


@pytest.mark.parametrize("name", [*CHUNKED, "FLAC", "VBR", "CBR", "bare CBR", "Vorbis"])
def test_an_ordinary_file_is_measured_without_decoding(name, monkeypatch):
    monkeypatch.delattr(decoders, "blocks")
    assert audio.seconds(write("recording", FILES[name])) == pytest.approx(4 if name == "Vorbis" else 2, abs=0.05)


@pytest.mark.parametrize("size", [0, 44, 100_000])
@pytest.mark.parametrize("name", CHUNKED)
def test_sound_past_the_stated_size_is_heard(name, size):
    assert_heard_as(stating(CHUNKED[name], size), WAV, Fault.UNDERSTATED)


@pytest.mark.parametrize("name", TRAILERS)
def test_metadata_after_the_sound_is_never_heard(name):
    assert_heard_as(WAV + TRAILERS[name], WAV)
    assert_heard_as(stating(WAV, 44) + TRAILERS[name], WAV, Fault.UNDERSTATED)
    assert_heard_as(stating(WAV, 2**32 - 1) + TRAILERS[name], WAV, Fault.INTERRUPTED)


@pytest.mark.parametrize("trailer", [bytes(50_000), chunk(b"ownX", b"maker" * 999), TRAILERS["LIST"][:-9], b"end" * 9])
def test_filler_and_unknown_or_torn_chunks_are_not_sound(trailer):
    assert_heard_as(WAV + trailer, WAV)


@pytest.mark.parametrize(
    "trailer",
    [
        chunk(b"ResU", b"x" * 3000) + b"\x91" * 200,
        chunk(b"ResU", b"x" * 3001, padded=False) + chunk(b"LGWV", b"y" * 2000),
    ],
)
def test_an_unknown_chunk_that_the_header_counts_in_is_not_sound_whatever_follows(trailer):
    assert_heard_as(put(WAV + trailer, 4, len(WAV + trailer) - 8, 4), WAV)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24"])
def test_the_padding_of_an_odd_size_is_not_sound(subtype):
    odd = written(CALL[:-1], "WAV", subtype)
    assert_heard_as(odd + TRAILERS["LIST"], odd)
    assert_heard_as(stating(odd, 42) + TRAILERS["LIST"], odd, Fault.UNDERSTATED)


def test_a_tag_before_the_header_costs_no_sound():
    assert_heard_as(b"ID3\3\0\0\0\1\0\0" + bytes(1 << 14) + WAV, WAV, Fault.UNDERSTATED)


def test_a_flac_that_lacks_frames_in_its_middle_is_refused():
    with pytest.raises(WildlifeError, match=r"^is cut off or damaged"):
        audio.check(FLAC[:30_000] + FLAC[50_000:])


def test_a_chunk_after_the_sound_of_a_wave64_is_not_heard():
    trailer = b"list".ljust(16, b"\x91") + (24 + 4000).to_bytes(8, "little") + b"x" * 4000
    assert_heard_as(FILES["W64"] + trailer, WAV, Fault.INTERRUPTED)


@pytest.mark.parametrize(("name", "at", "width"), [("WAV", 40, 4), ("CAF", FILES["CAF"].index(b"data") + 4, 8)])
def test_a_streamed_file_states_no_size_and_is_ordinary(name, at, width):
    assert_heard_as(put(FILES[name], at, 256**width - 1, width), WAV)


def test_a_size_that_wrapped_past_4_gb_is_measured_and_read_whole():
    path = write("long.wav", written(CALL, "WAV", "PCM_16", rate=384_000))
    with path.open("r+b") as file:  # the hole takes no room on disk
        file.seek(44 + 2**32)
        file.write(WAV[44:] + TRAILERS["LIST"])
    assert audio.seconds(path) == (2**31 + len(CALL)) / 384_000
    with path.open("rb") as file, soundfile.SoundFile(layout_of(file).parts[0].open(file)) as sound:
        sound.seek(2**31)
        np.testing.assert_array_equal(sound.read(dtype="float32"), heard(WAV)[0])


@pytest.mark.parametrize("trailer", [b"", ID3V1, bytes(5000)])
def test_a_flac_is_heard_to_its_last_frame(trailer):
    assert_heard_as(FLAC + trailer, FLAC)
    assert_heard_as(flac_stating(FLAC, 4096) + trailer, FLAC, Fault.UNDERSTATED)
    assert_heard_as(flac_stating(FLAC, 0) + trailer, FLAC, Fault.UNSTATED)


def test_a_flac_whose_recorder_lost_power_keeps_its_whole_frames():
    samples, faults = heard(flac_stating(FLAC, 0)[:-500])
    np.testing.assert_array_equal(samples, heard(FLAC)[0][: len(CALL) // 4096 * 4096])
    assert faults == {Fault.UNSTATED, Fault.UNFINISHED}


def test_a_file_that_was_trimmed_between_frames_is_heard_with_a_note():
    assert_heard_as(flac_stating(FLAC, 10 * RATE), FLAC, Fault.OVERSTATED)
    samples, faults = heard(FILES["CBR"][: -40 * 192])
    assert (len(samples), faults) == (pytest.approx(len(CALL) - 40 * 1152, abs=1152), {Fault.OVERSTATED})
    for tag in (b"", ID3V1):
        samples, faults = heard(FILES["Opus"][: FILES["Opus"].rindex(b"OggS")] + tag)
        assert (len(samples) >= 0.9 * RATE, faults) == (True, {Fault.UNFINISHED})


def test_a_webm_that_ends_in_unwritten_space_may_be_cut_off():
    data = FILES["WebM"]
    assert heard(data[: len(data) * 7 // 10].ljust(len(data), b"\0"))[1] == {Fault.UNFINISHED}


def test_a_vbri_header_shows_a_cut():
    frames = FILES["bare CBR"][-80 * 192 :]
    header = (frames[:4].ljust(36, b"\0") + b"VBRI" + struct.pack(">6xII", 81 * 192, 81)).ljust(192, b"\0")
    assert not audio.check(header + frames)
    assert audio.check(header + frames[: 40 * 192]) == {Fault.OVERSTATED}
    with pytest.raises(WildlifeError, match=r"^is cut off"):
        audio.check(header + frames[: 40 * 192 + 100])


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
@pytest.mark.parametrize("channels", [1, 2])
def test_an_mp3_of_variable_rate_needs_no_header(rate, channels):
    loud_first = np.concatenate([np.random.default_rng(0).normal(0, 0.2, rate // 2), call(3, rate) / 50])
    data = written(np.tile(loud_first[:, None], channels), "MP3", rate=rate)
    samples, faults = heard(data[data.index(data[:2], data.index(b"LAME")) :])
    assert 0 <= len(samples) - len(loud_first) < 3 * 1152
    assert faults == {Fault.UNDERSTATED}


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize(("name", "mark"), [("VBR", b"Xing"), ("CBR", b"Info")])
def test_an_mp3_with_a_stale_header_is_heard_whole(name, mark, count):
    data = FILES[name]
    assert_heard_as(put(data, data.index(mark) + 8, count, 4, "big"), data, Fault.UNDERSTATED)


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_an_mp3_of_constant_rate_is_measured_without_counting_its_frames(rate, monkeypatch):
    monkeypatch.delattr(mp3, "layout")
    assert audio.seconds(write("recording", muxed(call(2, rate), "mp3", "libmp3lame", rate) + ID3V1)) == 2


@pytest.mark.parametrize("name", ["VBR", "CBR", "bare CBR"])
def test_what_follows_an_mp3_is_skipped(name):
    for tags in (ID3V1, APE, APE + ID3V1):
        assert_heard_as(FILES[name] + tags, FILES[name])
    for padding in (bytes(5000), b"\xff" * 5000, random.Random(0).randbytes(5000) + ID3V1):
        samples, faults = heard(FILES[name] + padding)
        np.testing.assert_allclose(samples, heard(FILES[name])[0], atol=1e-5)
        assert faults == {Fault.PADDED}


def test_an_mp3_is_heard_past_a_gap():
    data = FILES["CBR"]
    assert_heard_as(data[: -40 * 192] + bytes(4096) + data[-40 * 192 :], data, Fault.INTERRUPTED)


@pytest.mark.parametrize("name", [name for name in FILES if name != "bare CBR"])
def test_files_put_end_to_end_are_all_heard(name):
    samples, faults = heard(FILES[name] * 2)
    np.testing.assert_array_equal(samples, np.tile(heard(FILES[name])[0], 2))
    assert faults == {Fault.UNDERSTATED}


@pytest.mark.parametrize("format", ["OGG", "MP3", "WAV"])
def test_parts_of_other_rates_keep_their_pitch(format):
    data = written(CALL, format) + written(call(2, 22_050), format, rate=22_050)
    samples = audio.load(data, 16_000)
    assert len(samples) == 64_000
    assert [np.abs(np.fft.rfft(samples[at : at + 16_000])).argmax() for at in (16_000, 48_000)] == [2000, 2000]
    assert len(audio.load(data, 16_000, max_seconds=3)) == 48_000


def test_a_webm_is_heard_past_its_stated_size():
    data = FILES["WebM"]
    at = data.index(b"\x18\x53\x80\x67") + 4
    stale = put(data, at + 1, data.rindex(b"\x1f\x43\xb6\x75") - at - 8, 7, "big")
    assert_heard_as(stale, data, Fault.UNDERSTATED)


@pytest.mark.parametrize("name", [name for name in FILES if name != "bare CBR"])
def test_a_file_that_is_cut_off_is_called_that(name):
    path = write("recording", FILES[name][: len(FILES[name]) * 7 // 10])
    for read in (audio.check, audio.seconds):
        with pytest.raises(WildlifeError, match=r"^is cut off.*Copy it again"):
            read(path)


@pytest.mark.parametrize("name", ["FLAC", "CBR", "Vorbis"])
def test_a_download_that_left_zeros_is_cut_off(name):
    data = FILES[name]
    for read in (audio.check, audio.seconds):
        with pytest.raises(WildlifeError, match=r"^is cut off"):
            read(write("recording", data[: len(data) * 7 // 10].ljust(len(data), b"\0")))


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_sound_or_a_plain_error_and_no_chatter(name):
    chance, refused = random.Random(name), 0
    for _ in range(12):
        data = bytearray(FILES[name][: chance.choice([30, 90, 3000, None, None, None])])
        for _ in range(chance.choice([1, 30])):
            data[chance.randrange(min(len(data), chance.choice([100, len(data)])))] = chance.randrange(256)
        try:
            assert audio.seconds(write("recording", bytes(data))) > 0
            audio.check(bytes(data))
        except WildlifeError:
            refused += 1
    assert refused


def test_other_threads_are_heard_while_a_decoder_is_kept_quiet(capfd):
    with quiet:
        thread = threading.Thread(target=os.write, args=(2, b"a warning"))
        thread.start()
        thread.join()
    assert capfd.readouterr().err == "a warning"
    with suppress(soundfile.SoundFileError):
        soundfile.read(io.BytesIO(VBR + bytes(5000)))
    assert "Xing" in capfd.readouterr().err


@pytest.mark.parametrize("gain", [1, 0.7])
@pytest.mark.parametrize("encode", [lambda pair: written(pair, "FLAC"), lambda pair: muxed(pair, "ipod", "alac")])
def test_channels_in_opposite_phase_are_heard_by_one(encode, gain):
    samples, faults = heard(encode(np.stack([CALL, -gain * CALL], axis=1)))
    assert np.abs(samples - CALL).max() < 1e-4
    assert faults == {Fault.CANCELLED}


def test_only_the_stretch_that_cancels_is_heard_by_one_channel():
    left, right = call(20, 8000), call(20, 8000, seed=1)
    right[80_000:] *= -1
    samples, faults = heard(written(np.stack([left, right], axis=1), "WAV", "FLOAT", rate=8000))
    np.testing.assert_array_equal(samples, np.concatenate([(left + right)[:64_000] / 2, left[64_000:]]))
    assert faults == {Fault.CANCELLED}


@pytest.mark.parametrize(
    "channels",
    [
        [CALL, CALL],
        [CALL, 0 * CALL],
        [0 * CALL, 0 * CALL],
        [CALL, np.roll(CALL, 8)],
        [CALL / 100 + 0.1, CALL / 100 - 0.1],
        [CALL, *[0 * CALL] * 31],
    ],
)
def test_ordinary_channels_are_averaged(channels):
    samples, faults = heard(written(np.stack(channels, axis=1), "WAV", "FLOAT"))
    np.testing.assert_array_equal(samples, sum(channels) / np.float32(len(channels)))
    assert not faults


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("header-says-44-bytes.wav", Fault.UNDERSTATED),
        ("variable-rate-no-header.mp3", Fault.UNDERSTATED),
        ("trailing-bytes.mp3", Fault.PADDED),
        ("opposite-phase.flac", Fault.CANCELLED),
    ],
)
def test_the_reported_cases_are_heard_whole(real_data, name, fault):
    samples, faults = heard((real_data / "faults/audio" / name).read_bytes())
    assert (len(samples) / RATE, faults) == (pytest.approx(4, abs=0.11), {fault})
    assert samples[round(2.2 * RATE) : round(3.9 * RATE)].std() == pytest.approx(0.3 / np.sqrt(2), rel=0.06)
