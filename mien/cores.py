"""How many threads to compute on."""

import os

#: One interpreter cannot keep more busy, and in a container the count is the whole node's.
_MOST = 8


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MOST)
