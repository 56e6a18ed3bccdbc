import gc
import os
import signal
import sys

import pytest
import torch

from mien import MienError
from trainer.experiments.parallel import run_jobs

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="nothing is forked"
)


def test_workers_leave_their_parents_garbage_alone(tmp_path):
    class Decoder:
        def __del__(self):
            (tmp_path / str(os.getpid())).touch()

    garbage = Decoder()
    garbage.cycle = garbage
    del garbage
    assert len(list(run_jobs([gc.collect] * 2, workers=2))) == 2
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == [str(os.getpid())]


def test_a_killed_worker_ends_the_run_with_a_remedy():
    with pytest.raises(MienError, match="--jobs 1"):
        list(run_jobs([lambda: os.kill(os.getpid(), signal.SIGKILL)] * 2, workers=2))


def test_a_jobs_error_ends_the_run_without_waiting_for_the_others():
    with pytest.raises(ZeroDivisionError):
        list(run_jobs([signal.pause, lambda: 1 / 0], workers=2))
