"""How far int8 scores lie from fp32's, over whole corpora: `python -m benchmarks.parity`."""

import numpy as np

from benchmarks.workloads import WORKLOADS, load_turns
from mien import Estimator
from mien.settings import Settings
from trainer.scoring import scores

if __name__ == "__main__":
    data = Settings.load().data
    int8, fp32 = Estimator(device="cpu"), Estimator(device="cpu-fp32")
    print("| corpus | turns | mean gap | largest gap |\n|---|--:|--:|--:|")
    for name in WORKLOADS if data else ["written"]:
        turns = load_turns(name, data)
        gaps = np.abs(scores(int8.score(turns)) - scores(fp32.score(turns)))
        print(f"| {name} | {len(turns):,} | {gaps.mean():.4f} | {gaps.max():.3f} |", flush=True)
