"""openSMILE's IS09 set, on an engine that is kept from one sound to the next.

`opensmile.Smile` builds a new engine for each call, which takes as long as analysing a second and a half.
"""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import opensmile

from mien.model.bundle import Array
from mien.voice.decoding import RATE

# An engine keeps every callback that it was ever given.
_RUNS = 1000
_SOURCE, _SINK = opensmile.config.EXTERNAL_SOURCE_COMPONENT, opensmile.config.EXTERNAL_OUTPUT_COMPONENT


class Extractor(threading.local):
    """Each thread has an engine of its own."""

    _engine: Any = None
    _runs_left = 0

    def features(self, samples: Array) -> Array:
        """`samples` must make a few frames of 25 ms."""
        if not self._runs_left:
            self._renew()
        runs_left, self._runs_left = self._runs_left, 0  # after a failure, the engine is not used again
        found: list[Array] = []
        self._engine.external_sink_set_callback(_SINK, lambda features: found.append(features.copy()))
        whole_numbers = (samples * 32768).clip(-32768, 32767).astype(np.int16)
        self._engine.external_audio_source_write_data(_SOURCE, whole_numbers.tobytes())
        self._engine.external_audio_source_set_eoi(_SOURCE)
        self._engine.run()
        self._engine.reset()
        self._runs_left = runs_left - 1
        return found.pop()

    def _renew(self) -> None:
        if self._engine:
            self._engine.free()
        smile = opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)
        source = Path(smile.default_config_root) / opensmile.config.EXTERNAL_INPUT_CONFIG
        self._engine = smile._smile(
            smile._options() | {"source": str(source), "sampleRate": RATE, "nBits": 16}
        )
        self._runs_left = _RUNS
