"""A trained acoustic model: a folder of its own, under its own terms, run on ONNX Runtime."""

from pathlib import Path

import numpy as np

from mien.estimates import TRAITS
from mien.model.bundle import BUNDLES, Folder
from mien.model.config import VoiceConfig
from mien.model.onnx_backend import open_graph
from mien.voice.evidence import VoiceReader
from mien.voice.sound import Sound

DEFAULT_VOICE = BUNDLES / "voice-1"


def open_voice(model: str | Path | None) -> VoiceReader:
    bundle = Folder(model, DEFAULT_VOICE, VoiceConfig)
    graph = open_graph(bundle, "voice", bundle.weights())
    norms = [bundle.config.norms[trait] for trait in TRAITS]
    centres, slopes = np.array([(norm.centre, norm.slope) for norm in norms]).T

    def read(sound: Sound) -> list[int]:
        [[ratings]] = graph.run(None, {"features": sound.levelled()[None]})
        traits: list[int] = np.rint(100 * (ratings - centres) / slopes).astype(int).tolist()
        return traits

    return VoiceReader(bundle.config, read)
