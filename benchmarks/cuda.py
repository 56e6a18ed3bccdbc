"""The CUDA back end, beside sentence-transformers in fp16 on the same encoder."""

import torch

from benchmarks import peers, systems
from benchmarks.bench import Bench, print_table
from benchmarks.timing import latencies, rates
from benchmarks.workloads import stream
from mien import Estimator
from mien.model.bundle import DEFAULT_BUNDLE, Bundle


def cuda(bench: Bench) -> None:
    if not torch.cuda.is_available():
        print("\nThere is no GPU, so CUDA is not measured.")
        return
    header = ["CUDA", "Mien, turns/s", "peer, turns/s", "ratio", "Mien, p50 ms", "peer, p50 ms", "ratio"]
    bundles = Bundle(DEFAULT_BUNDLE), Bundle(systems.hade_bundle(bench))
    print_table(header, (compare(bench, b, Estimator(b.folder, "cuda"), "cuda") for b in bundles))


def compare(bench: Bench, bundle: Bundle, estimator: Estimator, device: str) -> list[object]:
    both = [systems.in_process(estimator), peers.sentence_transformer(bundle, bench.folder, device)]
    full, singles = bench.size(50_000), bench.size(500)
    rates(both, stream(bench.mixed, full // 5, name="warm-up"))  # graphs are recorded on first use
    latencies(both, stream(bench.mixed, singles, name="single warm-up"))
    ours, theirs = rates(both, stream(bench.mixed, full), rounds=5)
    (quick, _), (slow, _) = latencies(both, stream(bench.mixed, singles, name="single"))
    return [bundle.config.name, ours, theirs, ours / theirs, quick, slow, slow / quick]
