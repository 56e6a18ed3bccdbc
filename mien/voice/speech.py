"""Which parts of a recording are speech, whatever its level and whatever surrounds it."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.model.bundle import BUNDLES, Array
from mien.model.onnx_backend import Session, single_threaded
from mien.voice.decoding import RATE, Samples

#: In samples: a hundredth of a second. The next lengths are in these.
_STEP = RATE // 100
#: A pause up to this long is part of how someone speaks.
_PAUSE = 50
#: Speech rises and falls within this; a tone, a hum or a hiss does not.
_STEADY = 80
_STEADY_DB = 7
_QUIET_DB = 22
_SHORTEST = 10
_KNOCK = 100
_PIECE = 300

# Silero's detector reads 256 samples at a time, after the 32 before them.
_HOP, _CONTEXT = 256, 32
_PROBE_HOPS = 10
_SPEECH_PROBABILITY = 0.5


def speech_of(samples: Samples) -> Samples:
    """The speech, with its short pauses, joined up.

    Loudness finds the stretches, and Silero's detector confirms them. Reading all of each would take
    half as long as openSMILE does, so it reads on only where the loudest moment leaves a doubt.
    """
    samples = _trimmed(samples)
    steps = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP)
    if len(steps) < _SHORTEST:
        return samples[:0]
    power = np.convolve(steps.var(axis=1, dtype=np.float64), np.ones(3) / 3, "same")
    pieces = [
        piece
        for start, end in _stretches(_active(power))
        for piece in np.array_split(np.arange(start, end), -(-(end - start) // _PIECE))
    ]
    sounds = [steps[piece].ravel() for piece in pieces]
    probes = [
        _loudest(sound, int(power[piece].argmax()) * _STEP)
        for sound, piece in zip(sounds, pieces, strict=True)
    ]
    confirmed = _has_speech(probes)
    doubted = np.flatnonzero(~confirmed)
    confirmed[doubted] = _has_speech([sounds[index] for index in doubted])
    return np.concatenate([samples[:0], *(sounds[index] for index in np.flatnonzero(confirmed))])


def _trimmed(samples: Samples) -> Samples:
    """To the sample, so that silence in front does not move the frames, which IS09 is sensitive to."""
    loud = np.abs(samples) > 0.003 * np.abs(samples).max(initial=0)
    return samples[loud.argmax() : len(loud) - loud[::-1].argmax()] if loud.any() else samples[:0]


def _active(power: Array) -> Array:
    level = 10 * np.log10(power + 1e-20)
    moving = level > -110  # below the last bit of 16
    window = min(_STEADY, len(level))
    steady = np.ptp(sliding_window_view(level, window), axis=1) < _STEADY_DB
    moving &= np.convolve(steady, np.ones(window)) == 0
    if moving.sum() < _SHORTEST:
        return np.zeros(len(level), bool)
    # Of the loud steps alone, so that silence around the speech does not move it, nor a knock.
    top = np.sort(level[moving])[-np.clip(moving.sum() // 5, _SHORTEST, _KNOCK)]
    usual = np.median(level[moving & (level > top - 20)])
    return np.asarray(moving & (level > usual - _QUIET_DB))


def _stretches(active: Array) -> list[tuple[int, int]]:
    steps = np.flatnonzero(active)
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > _PAUSE) + 1)
    return [(run[0], run[-1] + 1) for run in runs if len(run) >= _SHORTEST]


def _loudest(sound: Samples, peak: int) -> Samples:
    start = max(0, min(peak - _PROBE_HOPS * _HOP // 2, len(sound) - _PROBE_HOPS * _HOP))
    return sound[start : start + _PROBE_HOPS * _HOP]


def _has_speech(sounds: list[Samples]) -> Array:
    hops = -(-max(map(len, sounds), default=0) // _HOP)
    batch = np.zeros((len(sounds), _CONTEXT + hops * _HOP), np.float32)
    for row, sound in zip(batch, sounds, strict=True):
        row[_CONTEXT : _CONTEXT + len(sound)] = at_level(sound)
    found, state = np.zeros(len(sounds), int), np.zeros((2, len(sounds), 128), np.float32)
    for start in range(0, hops * _HOP, _HOP):
        inputs = {"input": batch[:, start : start + _CONTEXT + _HOP], "state": state, "sr": np.array(RATE)}
        probabilities, state = _detector().run(None, inputs)
        found += probabilities[:, 0] > _SPEECH_PROBABILITY
        if (found >= 2).all():
            break
    return found >= 2


#: The root mean square that every recording is brought to: 26 dB below full scale.
LEVEL = 0.05


def at_level(sound: Samples) -> Samples:
    return np.asarray((sound - sound.mean()) * (LEVEL / (sound.std() + 1e-12)), np.float32)


@cache
def _detector() -> Session:
    return single_threaded((BUNDLES / "silero-vad" / "silero_vad.onnx").read_bytes())
