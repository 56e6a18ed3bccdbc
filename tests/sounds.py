"""Speech and other sounds to test with. The two voices are eSpeak NG's."""

import base64
import io

import numpy as np
import soundfile
from scipy.signal import resample_poly

from mien import Turn
from mien.voice.decoding import RATE, decode_file
from tests.support import ROOT

VOICES = ROOT / "examples" / "voices"
QUICK, SLOW = (decode_file((VOICES / name).read_bytes()) for name in ("quick.opus", "slow.opus"))
TIME = np.arange(10 * RATE) / RATE
HISS = np.random.default_rng(0).normal(0, 0.2, len(TIME))


def saved(samples, subtype="PCM_16", container="WAV", rate=RATE, channels=1):
    """By libsndfile, which Mien does not read with."""
    frames = np.outer(resample_poly(samples, rate, RATE), np.ones(channels))
    soundfile.write(file := io.BytesIO(), frames, rate, subtype, format=container)
    return file.getvalue()


def spoken(speaker, sound, text=None, conversation=None, **fields):
    """`sound` is samples or a file."""
    audio = base64.b64encode(sound if isinstance(sound, bytes) else saved(sound)).decode()
    return Turn(conversation or speaker, speaker, text, audio, **fields)


def chunks(samples, seconds):
    size = int(seconds * RATE)
    return [samples[start : start + size] for start in range(0, len(samples), size)]
