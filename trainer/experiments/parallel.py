"""Run jobs side by side, a core each. Batches of 16 are too small for one job to use several."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from threading import Thread

import torch
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mien import MienError

#: Each may need a few gigabytes.
_MOST_BY_DEFAULT = 4
_inherited: Sequence[Callable[[], object]] = ()


def run_jobs(jobs: Sequence[Callable[[], object]], workers: int | None) -> Iterator[None]:
    """Yields as each one ends. Workers are forked, so that they share the inputs, which needs Linux."""
    workers = min(workers or min(cpu_count(), _MOST_BY_DEFAULT), len(jobs))
    if workers < 2 or sys.platform != "linux" or torch.cuda.is_available():
        for job in jobs:
            job()
            yield
        return
    others = set(multiprocessing.active_children())
    # A worker must not collect our garbage. Freeing a decoder, it would wait for threads that it lacks.
    gc.freeze()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (jobs,)) as pool:
        try:
            for future in as_completed([pool.submit(_run, number) for number in range(len(jobs))]):
                yield future.result()
        except BrokenProcessPool:
            raise MienError("A worker was killed, perhaps for memory. Resume with --jobs 1.") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise
        finally:
            gc.unfreeze()


def _start(jobs: Sequence[Callable[[], object]]) -> None:
    global _inherited
    _inherited = jobs
    torch.set_num_threads(1)  # more would also hang: OpenMP's threads do not survive a fork
    threadpool_limits(1)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(number: int) -> None:
    _inherited[number]()
