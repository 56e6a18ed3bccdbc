"""Keep one turn that the model cannot handle from failing the others in its batch."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from mien.errors import MienError, ModelError

T = TypeVar("T")
R = TypeVar("R")


def isolating(
    run: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T], sound: T
) -> list[R | ModelError]:
    """`run(items)`, with an error in the place of each item that fails by itself.

    If even the `sound` item fails, the fault is the model's or the device's. That raises, since
    blaming the turns would lose every one of them.
    """
    try:
        return list(run(items))
    except Exception:  # the engines share no narrower base class
        pass
    try:
        run([sound])
    except Exception as error:
        raise MienError(f"The model fails on every turn ({error}). Run `mien doctor`.") from error
    if half := len(items) // 2:
        return isolating(run, items[:half], sound) + isolating(run, items[half:], sound)
    try:
        return list(run(items))  # once more, as the fault may have passed
    except Exception as error:
        return [ModelError(error)]
