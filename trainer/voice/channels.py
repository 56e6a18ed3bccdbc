"""What can happen to a voice between the mouth and Mien, and should not change a score."""

import io
import wave
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import butter, lfilter, resample_poly, sosfilt

from mien.voice.decoding import RATE, Samples, decode_file, encode

#: Takes samples at the model's rate, and returns a file.
Channel = Callable[[Samples], bytes]


def as_wav(samples: Samples, rate: int = RATE, balance: tuple[float, ...] = (1,)) -> bytes:
    """16 bits, clipped at full scale, with a channel for each gain in `balance`."""
    frames = np.outer(resample_poly(samples, rate, RATE), balance)
    with wave.open(file := io.BytesIO(), "wb") as output:
        output.setparams((len(balance), 2, rate, 0, "NONE", ""))
        output.writeframes(np.clip(np.rint(frames * 32768), -32768, 32767).astype("<i2").tobytes())
    return file.getvalue()


def _louder(samples: Samples) -> bytes:
    """Twenty decibels above a recording that had the room for it."""
    return as_wav((samples / np.abs(samples).max()).astype(np.float32))


def _padded(samples: Samples) -> bytes:
    return as_wav(np.pad(samples, (int(2.345 * RATE), 5 * RATE)))


CHANNELS: dict[str, Channel] = {
    "20 dB quieter": lambda samples: as_wav(samples / 10),
    "at full scale": _louder,
    "20 dB louder, and clipped": lambda samples: as_wav(samples * 10),
    "16 kHz": partial(as_wav, rate=16_000),
    "44.1 kHz in stereo": partial(as_wav, rate=44_100, balance=(1, 0.4)),
    "padded with silence": _padded,
    "8-bit WAV": partial(encode, container="wav", codec="pcm_u8"),
    "µ-law": partial(encode, container="wav", codec="pcm_mulaw"),
    "A-law": partial(encode, container="wav", codec="pcm_alaw"),
    "MP3, 32 kbit/s": partial(encode, container="mp3", codec="libmp3lame", rate=16_000, bits=32_000),
    "Opus in WebM, 16 kbit/s": partial(encode, container="webm", codec="libopus", rate=16_000, bits=16_000),
}


def through_any_channel(samples: Samples, rng: np.random.Generator) -> Samples:
    """For training: a random line, with its own tilt, band and hiss, and then a random level and format."""
    line = samples[rng.integers(RATE // 20) :].astype(np.float64)
    if rng.random() < 0.3:
        line = lfilter([1, rng.uniform(-0.5, 0.5)], [1], line)
    if rng.random() < 0.3:
        band = rng.uniform(50, 300), rng.uniform(3300, 3950)
        line = sosfilt(butter(3, band, "bandpass", fs=RATE, output="sos"), line)
    if rng.random() < 0.3:
        line += rng.normal(0, line.std() * 10 ** rng.uniform(-2.2, -1.3), len(line))
    line *= 10 ** rng.uniform(-0.5, 0.2)
    formats: list[Channel] = [
        *CHANNELS.values(),
        lambda sound: as_wav(sound * rng.uniform(2, 15)),
        partial(encode, container="mp3", codec="libmp3lame", bits=int(rng.choice([8, 16, 24])) * 1000),
        partial(encode, container="ogg", codec="libopus", bits=int(rng.integers(8, 24)) * 1000),
    ]
    return decode_file(formats[rng.integers(len(formats))](line.astype(np.float32)))
