"""openSMILE's 384 IS09 features of whole recordings, with none of the served model's levelling."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mien.model.bundle import Array
from mien.voice.decoding import RATE
from mien.voice.is09 import Extractor
from mien.voice.sound import FEATURES
from trainer.cache import Arrays, cache_folder, cached
from trainer.examples import Example
from trainer.progress import progress
from trainer.voice.recordings import read_samples

#: Under a few frames, openSMILE gives nothing.
_FEWEST_SAMPLES = RATE // 10
_extractor = Extractor()


def is09_features(examples: Sequence[Example]) -> Array:
    """The mean over each example's recordings, or NaN where it has none."""
    paths = sorted({path for example in examples for path in example.recordings})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = dict(zip(paths, progress(pool.map(_of_file, paths), len(paths), "IS09"), strict=True))
    features = np.full((len(examples), FEATURES), np.nan)
    for row, example in zip(features, examples, strict=True):
        if example.recordings:
            row[:] = np.mean([found[path] for path in example.recordings], axis=0)
    return features


def _of_file(path: Path) -> Array:
    def extract() -> Arrays:
        samples = read_samples(path)
        return {"is09": _extractor.features(np.pad(samples, (0, max(0, _FEWEST_SAMPLES - len(samples)))))}

    key = hashlib.sha256(path.read_bytes()).hexdigest()
    return cached(cache_folder("is09"), key, extract)["is09"].ravel()
