"""A few fixed shapes that every batch is padded to, since a CUDA graph is recorded for one shape."""

from collections.abc import Sequence

import numpy as np

from mien.model.bundle import Array

_LENGTH_STEP = 8


def bucket(batch: int, length: int) -> tuple[int, int]:
    """Rows go up by a half or a third (1, 2, 3, 4, 6, 8, 12, ...), and lengths by eight."""
    power = 1 << (batch - 1).bit_length()
    return power * 3 // 4 if batch <= power * 3 // 4 else power, -(-length // _LENGTH_STEP) * _LENGTH_STEP


def pad_to(array: Array, shape: Sequence[int]) -> Array:
    """Along its first axes. New columns are zero, and new rows repeat the last, so that none is empty."""
    rows, *others = (wanted - size for wanted, size in zip(shape, array.shape, strict=False))
    wider = np.pad(array, [(0, 0), *((0, more) for more in others), *[(0, 0)] * (array.ndim - len(shape))])
    return wider[np.minimum(np.arange(len(array) + rows), len(array) - 1)]
