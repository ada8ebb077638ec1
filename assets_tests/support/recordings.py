"""Recordings in every container, and the damage that recorders and encoders do to them."""

import io

import av
import numpy as np
import soundfile

RATE = 48_000


def call(seconds=2.0, rate=RATE, seed=0):
    """Returns faint hiss, with a tone in the second half."""
    count = round(seconds * rate)
    tone = 0.3 * np.sin(2 * np.pi * 2000 * np.arange(count) / rate) * (np.arange(count) >= count // 2)
    return (tone + np.random.default_rng(seed).normal(0, 0.003, count)).astype(np.float32)


def written(samples, format, subtype=None, rate=RATE, **options):
    data = io.BytesIO()
    soundfile.write(data, samples, rate, subtype, format=format, **options)
    return data.getvalue()


def muxed(samples, container, codec, rate=RATE, **options):
    """Encodes shape [frames] or [frames, 2] with FFmpeg."""
    data, layout = io.BytesIO(), "mono" if samples.ndim == 1 else "stereo"
    with av.open(data, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(np.atleast_2d(samples.T)), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            output.mux(packet)
    return data.getvalue()


def put(data, position, value, width=4, order="little"):
    return data[:position] + value.to_bytes(width, order) + data[position + width :]


def stating(data, size):
    """Returns a file of chunks whose header states so many bytes of sound."""
    if data[:4] == b"RF64":
        return put(put(data, 28, size, 8), 36, size // 2, 8)
    if data[:4] == b"FORM":
        return put(
            put(data, data.index(b"SSND") + 4, size + 8, 4, "big"), data.index(b"COMM") + 10, size // 2, 4, "big"
        )
    at = data.index(b"data")
    if data[:4] == b"riff":
        return put(put(data, at + 16, size + 24, 8), 16, at + 24 + size, 8)
    if data[:4] == b"caff":
        return put(data, at + 4, size + 4, 8, "big")
    order = "big" if data[:4] == b"RIFX" else "little"
    return put(put(data, at + 4, size, 4, order), 4, min(at + size, 2**32 - 1), 4, order)


def flac_stating(data, samples):
    return put(data, 22, samples, 4, "big")


def chunk(name, body, padded=True):
    return name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2 * padded)
