"""The features of each recording as it is, through other channels, in chunks and cut short."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import NamedTuple

import numpy as np

from mien import MienError
from mien.model.bundle import Array
from mien.voice.decoding import RATE, Samples
from mien.voice.features import sounds_of
from mien.voice.sound import SEGMENT_SECONDS, Sound
from mien.voice.speech import speech_of
from trainer.voice.channels import through_any_channel
from trainer.voice.recordings import Recording

log = logging.getLogger(__name__)

CHANNEL_VIEWS = 8
SHORT_VIEWS = 3


class Views(NamedTuple):
    """Each has a row for each recording. Of a long one, the first ten seconds of speech serve."""

    #: [recording, feature]
    plain: Array
    #: [recording, view, feature]: the same speech, which should score the same.
    channels: Array
    #: [recording, view, feature], and the seconds of speech in each.
    short: Array
    short_seconds: Array

    def take(self, rows: Array) -> "Views":
        return Views(*(values[rows] for values in self))


def extract_views(recordings: list[Recording], seed: int) -> Views:
    found = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for views in pool.map(_views, recordings, np.random.default_rng(seed).spawn(len(recordings))):
            found.append(views)
            if len(found) % 100 == 0:
                log.info("Features of %d of %d recordings", len(found), len(recordings))
    return Views(*map(np.array, zip(*found, strict=True)))


def _views(recording: Recording, rng: np.random.Generator) -> tuple[Array, ...]:
    samples = speech_of(recording.samples())[: SEGMENT_SECONDS * RATE]
    if (plain := _sound([samples])) is None:
        raise MienError(f"{recording.path} has no speech. Take it out of the corpus.")
    size = int(RATE * 2 ** rng.uniform(-2, 1))
    chunked = _sound([samples[start : start + size] for start in range(0, len(samples), size)])
    channels = [chunked, *(_sound([through_any_channel(samples, rng)]) for _ in range(CHANNEL_VIEWS - 1))]
    short = [_sound([_excerpt(samples, rng)]) or plain for _ in range(SHORT_VIEWS)]
    return (
        plain.levelled(),
        np.array([(sound or plain).levelled() for sound in channels]),
        np.array([sound.levelled() for sound in short]),
        np.array([sound.seconds for sound in short]),
    )


def _excerpt(samples: Samples, rng: np.random.Generator) -> Samples:
    length = min(int(RATE * np.exp(rng.uniform(np.log(0.4), np.log(7)))), len(samples))
    return samples[(start := rng.integers(len(samples) - length + 1)) : start + length]


def _sound(chunks: list[Samples]) -> Sound | None:
    sounds = [sound for chunk in chunks for sound in sounds_of(chunk)]
    return reduce(Sound.then, sounds) if sounds else None
