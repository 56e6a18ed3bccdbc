"""The two measures: throughput on a backlog, and the latency of one turn on an idle system."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from mien import Turn

#: Handles the turns, and returns once it has their results.
System = Callable[[Sequence[Turn]], object]


def rates(systems: Sequence[System], turns: Sequence[Turn], rounds: int = 1) -> list[float]:
    """Turns a second. The systems take `rounds` parts in turn, so that drift hits all alike."""
    parts = [turns[len(turns) * n // rounds : len(turns) * (n + 1) // rounds] for n in range(rounds)]
    spent = np.sum([[seconds(system, part) for system in systems] for part in parts], axis=0)
    return [len(turns) / float(total) for total in spent]


def latencies(systems: Sequence[System], turns: Sequence[Turn], pause: float = 0) -> list[list[float]]:
    """Each system's p50 and p99 in milliseconds, one turn at a time."""

    def rested(system: System, turn: Turn) -> float:
        time.sleep(pause)
        return seconds(system, [turn])

    spent = np.array([[rested(system, turn) for system in systems] for turn in turns])
    return [percentiles(column) for column in spent.T.tolist()]


def percentiles(spent: Sequence[float]) -> list[float]:
    return [1000 * float(value) for value in np.percentile(spent, [50, 99])]


def seconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began
