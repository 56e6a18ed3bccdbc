"""The two measures: throughput on a backlog, and the latency of one turn on an idle system."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mien import Turn

#: Handles the turns, and returns once it has their results.
System = Callable[[Sequence[Turn]], object]


class Timing(NamedTuple):
    turns: int
    turns_per_second: float
    p50_ms: float
    p99_ms: float


def measure(system: System, turns: Sequence[Turn], backlog: int, singles: int) -> Timing:
    """No turn is given twice. With no backlog, throughput is that of the single turns."""
    system(turns[-1:])  # warm up
    latencies = [_seconds(system, [turn]) for turn in turns[:singles]]
    queued = turns[singles:-1][:backlog]
    rate = len(queued) / _seconds(system, queued) if queued else 1 / float(np.median(latencies))
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return Timing(len(queued) or singles, rate, p50, p99)


def _seconds(system: System, turns: Sequence[Turn]) -> float:
    start = time.perf_counter()
    system(turns)
    return time.perf_counter() - start
