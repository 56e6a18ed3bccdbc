"""openSMILE's IS09 features of the speech in a recording."""

import numpy as np

from mien.voice.decoding import RATE, Samples
from mien.voice.is09 import Extractor
from mien.voice.sound import SEGMENT_SECONDS, Sound
from mien.voice.speech import LEVEL, at_level, speech_of

# Codecs and resamplers differ most above 3.4 kHz and in the pauses. So every voice is put on one line:
# it is cut off there, and has the same hiss 35 dB below it.
_TELEPHONE_BAND = (0.85 * np.sinc(0.85 * np.arange(-5, 6)) * np.hamming(11)).astype(np.float32)
_HISS = np.random.RandomState(0).normal(0, LEVEL / 56, 2 * SEGMENT_SECONDS * RATE).astype(np.float32)
_extractor = Extractor()


def sounds_of(samples: Samples) -> list[Sound]:
    """One for each ten seconds or so of speech, and none where there is no speech."""
    speech = speech_of(samples)
    segments = max(1, round(len(speech) / RATE / SEGMENT_SECONDS))
    return [describe(part) for part in np.array_split(speech, segments) if len(part)]


def describe(speech: Samples) -> Sound:
    line = np.convolve(at_level(speech), _TELEPHONE_BAND, "same") + _HISS[: len(speech)]
    features = _extractor.features(line)
    return Sound.of(len(speech) / RATE, features, gain=float(speech.std()) / LEVEL)
