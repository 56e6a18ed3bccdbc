"""What can happen to a voice between the mouth and Mien, and should not change a score."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import soundfile
from scipy.signal import butter, lfilter, resample_poly, sosfilt

from mien.model.bundle import Array
from mien.voice.decoding import RATE, Samples, decode_file, encode

#: Takes samples at the model's rate, and returns a file.
Channel = Callable[[Samples], bytes]


def as_wav(samples: Array, rate: int = RATE, balance: tuple[float, ...] = (1,)) -> bytes:
    """16 bits, clipped at full scale, with a channel for each gain in `balance`."""
    frames = np.outer(resample_poly(samples, rate, RATE), balance)
    soundfile.write(file := io.BytesIO(), frames.clip(-1, 1), rate, "PCM_16", format="WAV")
    return file.getvalue()


def _louder(samples: Samples) -> bytes:
    """In floating point, which has the room for it."""
    soundfile.write(file := io.BytesIO(), samples * 10, RATE, "FLOAT", format="WAV")
    return file.getvalue()


def _padded(samples: Samples) -> bytes:
    return as_wav(np.pad(samples, (int(2.345 * RATE), 5 * RATE)))


CHANNELS: dict[str, Channel] = {
    "20 dB quieter": lambda samples: as_wav(samples / 10),
    "20 dB louder": _louder,
    "16 kHz": partial(as_wav, rate=16_000),
    "44.1 kHz in stereo": partial(as_wav, rate=44_100, balance=(1, 0.4)),
    "padded with silence": _padded,
    "8-bit WAV": partial(encode, container="wav", codec="pcm_u8"),
    "µ-law": partial(encode, container="wav", codec="pcm_mulaw"),
    "A-law": partial(encode, container="wav", codec="pcm_alaw"),
    "MP3, 32 kbit/s": partial(encode, container="mp3", codec="libmp3lame", rate=16_000, bits=32_000),
    "Opus in WebM, 16 kbit/s": partial(encode, container="webm", codec="libopus", rate=16_000, bits=16_000),
}
#: This is distortion, which a listener hears too, and so is no part of the target.
CLIPPED: dict[str, Channel] = {"20 dB louder in 16 bits, and clipped": lambda samples: as_wav(samples * 10)}


def through_any_channel(samples: Samples, rng: np.random.Generator) -> Samples:
    """For training: a random line, with its own tilt, band and hiss, and then a random level and format."""
    line = samples[rng.integers(RATE // 20) :].astype(np.float64)
    if rng.random() < 0.3:
        line = lfilter([1, rng.uniform(-0.2, 0.2)], [1], line)
    if rng.random() < 0.3:
        band = rng.uniform(50, 200), rng.uniform(3300, 3950)
        line = sosfilt(butter(3, band, "bandpass", fs=RATE, output="sos"), line)
    if rng.random() < 0.4:
        line += rng.normal(0, line.std() * 10 ** rng.uniform(-2.3, -1.2), len(line))
    line *= 10 ** rng.uniform(-0.5, 0.2)
    formats: list[Channel] = [
        *CHANNELS.values(),
        lambda sound: as_wav(sound * rng.uniform(1.5, 10)),
        partial(encode, container="mp3", codec="libmp3lame", bits=int(rng.choice([16, 24, 32])) * 1000),
        partial(encode, container="ogg", codec="libopus", bits=int(rng.integers(10, 32)) * 1000),
    ]
    return decode_file(formats[rng.integers(len(formats))](line.astype(np.float32)))
