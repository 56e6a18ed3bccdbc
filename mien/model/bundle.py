"""A trained model as a folder of JSON and safetensors. Opening one runs none of its content as Python."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mien.errors import BundleError
from mien.model.config import FORMAT_VERSION, BundleConfig

DEFAULT_BUNDLE = Path(__file__).parent.parent / "bundles" / "chat-1"
CONFIG_FILE = "bundle.json"
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"

Half = Literal["utterance", "flow"]
Array = NDArray[Any]
T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def graph_file(half: Half) -> str:
    return f"{half}.onnx.json"


class Bundle:
    def __init__(self, model: str | Path | None = None) -> None:
        """Open the bundle in the folder `model`; by default, the one that ships with Mien."""
        self.folder = DEFAULT_BUNDLE if model in (None, DEFAULT_BUNDLE.name) else Path(str(model))
        version = self._json(_Versioned).format
        if version != FORMAT_VERSION:
            raise BundleError(
                f"{self.folder} has bundle format {version}, but this release reads format "
                f"{FORMAT_VERSION}. Upgrade Mien."
            )
        self.config = self._json(BundleConfig)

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
