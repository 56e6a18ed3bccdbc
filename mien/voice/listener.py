"""Hear many turns at once, on a pool of threads. The libraries that do the work release the GIL."""

import os
import sys
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mien.cores import cores
from mien.errors import AudioError
from mien.events import Turn
from mien.voice.decoding import RATE, Samples, decode
from mien.voice.evidence import KEPT_SEGMENTS, Speech
from mien.voice.features import sounds_of
from mien.voice.held import HeldChunks

#: A chunk shorter than this says nothing alone. It waits until its speaker's chunks make up a second.
SHORTEST_SECONDS = 0.25
_NICENESS = 15

Heard = Speech | AudioError | None


class Listener:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(cores(), "mien-voice", initializer=_give_way_to_text)

    def hear(self, turns: Sequence[Turn], held: HeldChunks) -> list[Heard]:
        """For each turn: its speech, what is wrong with its audio, or None."""
        heard: list[Heard] = []
        gathered = {}
        for turn, found in zip(turns, self._pool.map(_hear, turns), strict=True):
            if isinstance(found, np.ndarray):
                if second := held.add(turn.speaker, turn.conversation, found.tobytes(), release_at=4 * RATE):
                    gathered[len(heard)] = self._pool.submit(_analysed, np.frombuffer(second, np.float32))
                heard.append(None)
            else:
                heard.append(found)
        for index, speech in gathered.items():
            heard[index] = speech.result()
        return heard


def _hear(turn: Turn) -> Heard | Samples:
    try:
        samples = decode(turn.audio or "")
    except AudioError as error:
        return error
    return samples if len(samples) < SHORTEST_SECONDS * RATE else _analysed(samples)


def _analysed(samples: Samples) -> Heard:
    try:
        return _speech(samples)
    except Exception as error:  # one recording must not stop the stream
        return AudioError(f"the audio could not be analysed ({type(error).__name__})")


def _speech(samples: Samples) -> Speech | None:
    sounds = sounds_of(samples)
    if not all(np.isfinite(sound.levelled()).all() for sound in sounds):
        raise FloatingPointError  # here, rather than later in a profile
    seconds = sum(sound.seconds for sound in sounds)
    return Speech(seconds, zlib.crc32(samples.data), sounds[-KEPT_SEGMENTS:]) if sounds else None


def _give_way_to_text() -> None:
    if sys.platform == "linux":  # elsewhere, this would slow the whole process
        os.nice(_NICENESS)
