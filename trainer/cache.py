"""Results that take long to compute, kept on disk under a digest of all that they depend on."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path
from safetensors.numpy import load_file, save_file

from mien.model.bundle import Array
from trainer.atomic import written_whole

Arrays = dict[str, Array]


def cache_folder(kind: str) -> Path:
    return user_cache_path("mien") / "trainer" / kind


def digest(*parts: object) -> str:
    """Each part's `repr` must show all of it, which an array's does not."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def stored(folder: Path, key: str) -> Path:
    return folder / f"{key}.safetensors"


def cached(folder: Path, key: str, compute: Callable[[], Arrays]) -> Arrays:
    path = stored(folder, key)
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {name: array.copy(order="C") for name, array in compute().items()}
        with written_whole(path) as draft:
            save_file(arrays, draft)
    return load_file(path)
