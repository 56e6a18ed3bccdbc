"""A trained model as a folder of JSON and safetensors. Opening one runs none of its content as Python."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mien.errors import BundleError
from mien.model.config import FORMAT_VERSION, BundleConfig, VoiceConfig

BUNDLES = Path(__file__).parent.parent / "bundles"
DEFAULT_BUNDLE = BUNDLES / "chat-1"
CONFIG_FILE = "bundle.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"

Part = Literal["utterance", "flow", "voice"]
Array = NDArray[Any]
T = TypeVar("T")
Config = TypeVar("Config", BundleConfig, VoiceConfig)


class _Versioned(msgspec.Struct):
    format: int
    kind: str = "text"


def graph_file(part: Part) -> str:
    return f"{part}.onnx.json"


class Folder(Generic[Config]):
    def __init__(self, model: str | Path | None, default: Path, config: type[Config]) -> None:
        self.folder = default if model in (None, default.name) else Path(str(model))
        found = self._json(_Versioned)
        if found.format != FORMAT_VERSION:
            raise BundleError(
                f"{self.folder} has bundle format {found.format}, but this release reads format "
                f"{FORMAT_VERSION}. Upgrade Mien."
            )
        if (found.kind == "voice") != (config is VoiceConfig):
            variable = "MIEN_VOICE_MODEL" if found.kind == "voice" else "MIEN_MODEL"
            raise BundleError(f"{self.folder} is a {found.kind} bundle. Name it in {variable}.")
        self.config: Config = self._json(config)

    def weights(self) -> dict[str, Array]:
        stored = self.read(WEIGHTS_FILE, load_file)
        return {name: values.astype(np.float32) for name, values in stored.items()}

    def read(self, name: str, load: Callable[[str], T]) -> T:
        """Load one of the bundle's files, naming it in any failure."""
        path = self.folder / name
        if not path.is_file():
            raise BundleError(f"{path} is missing. A model is a folder written by `trainer fit`.")
        try:
            return load(str(path))
        except Exception as error:  # the parsers share no narrower base class
            raise BundleError(f"{path} is damaged: {error}") from error

    def _json(self, kind: type[T]) -> T:
        return self.read(CONFIG_FILE, lambda path: msgspec.json.decode(Path(path).read_bytes(), type=kind))


class Bundle(Folder[BundleConfig]):
    def __init__(self, model: str | Path | None = None) -> None:
        """Open the text bundle in the folder `model`; by default, the one that ships with Mien."""
        super().__init__(model, DEFAULT_BUNDLE, BundleConfig)
