import io

import av
import numpy as np
import pytest
import soundfile

from assets_tests.support.sounds import wav
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import audio


def tone(rate, seconds=1.0, amplitude=0.5):
    return (amplitude * np.sin(2 * np.pi * 1000 * np.arange(round(rate * seconds)) / rate)).astype(np.float32)


def encoded(container, codec, rate, layout):
    data = io.BytesIO()
    with av.open(data, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.tile(tone(rate), (len(stream.layout.channels), 1)), "fltp", layout)
        frame.sample_rate = rate
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            output.mux(packet)
    return data.getvalue()


@pytest.mark.parametrize(
    "form",
    [
        ("wav", "pcm_s24le", 96_000, "5.1"),
        ("wav", "pcm_u8", 8_000, "mono"),
        ("flac", "flac", 22_050, "stereo"),
        ("ogg", "libopus", 48_000, "mono"),
        ("mp3", "libmp3lame", 44_100, "stereo"),
        ("ipod", "aac", 44_100, "stereo"),
        ("ipod", "alac", 32_000, "mono"),
        ("webm", "libopus", 48_000, "stereo"),
    ],
)
def test_every_format_gives_the_same_tone(form):
    samples = audio.load(encoded(*form), 16_000)
    assert len(samples) == pytest.approx(16_000, rel=0.08)
    assert np.abs(np.fft.rfft(samples, 16_000)).argmax() == 1000
    assert samples[4000:12000].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.1)


def test_channels_are_averaged():
    samples = audio.load(wav(np.tile([0.5, 0.0], (100, 1))), 48_000)
    assert samples == pytest.approx(np.full(100, 0.25))


@pytest.mark.parametrize(
    "data", [b"not audio" * 50, wav(np.zeros(0)), b"RIFF\0\0\0\0WAVE", encoded("flac", "flac", 22_050, "mono")[:-3000]]
)
def test_what_is_not_sound_is_refused(data):
    with pytest.raises(WildlifeError):
        audio.check(data)


@pytest.mark.parametrize(("length", "expected"), [(0, 1), (2, 1), (30, 1), (39, 1), (40, 2), (60, 2), (71, 3)])
def test_a_short_last_window_is_dropped_unless_it_is_the_only_one(length, expected):
    windows = [audio.padded(window, 30) for window in audio.windows([np.ones(length, np.float32)], 30, 30, 10)]
    assert [len(window) for window in windows] == [30] * expected
    assert sum(window.sum() for window in windows) == min(length, 30 * expected)


def test_a_pair_is_limited_normalized_and_joined_by_two_seconds():
    quiet, long = wav(tone(44_100, 0.5, 0.01), 44_100), wav(tone(48_000, 5))
    samples, rate = soundfile.read(
        io.BytesIO(audio.chat_wav([audio.chat_clip(each, True, 1) for each in (quiet, long)]))
    )
    assert (rate, samples.shape) == (16_000, (56_000,))
    assert not samples[8_000:40_000].any()
    assert [np.abs(part).max() for part in (samples[:8_000], samples[40_000:])] == pytest.approx([0.95, 0.95], abs=0.01)
