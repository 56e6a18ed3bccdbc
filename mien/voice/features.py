"""openSMILE's IS09 features of the speech in a recording."""

from functools import cache

import numpy as np
import opensmile

from mien.voice.decoding import RATE, Samples
from mien.voice.sound import SEGMENT_SECONDS, Sound
from mien.voice.speech import LEVEL, at_level, speech_of


def sounds_of(samples: Samples) -> list[Sound]:
    """One for each ten seconds or so of speech, and none where there is no speech."""
    speech = speech_of(samples)
    segments = max(1, round(len(speech) / RATE / SEGMENT_SECONDS))
    return [describe(part) for part in np.array_split(speech, segments) if len(part)]


def describe(speech: Samples) -> Sound:
    features = smile()(at_level(speech), RATE).ravel()
    return Sound.of(len(speech) / RATE, features, gain=float(speech.std(dtype=np.float64)) / LEVEL)


@cache
def smile() -> opensmile.Smile:
    return opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)
