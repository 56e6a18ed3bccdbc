"""`Estimator` and `mien score`, beside the fastest encoder engine."""

from collections.abc import Iterator, Sequence

from benchmarks import peers, systems
from benchmarks.bench import Bench, print_table
from benchmarks.timing import System, latencies, rates
from benchmarks.workloads import load_chats, stream
from mien import Estimator, Turn
from trainer.corpora.tasks import TASK_CORPORA

_HEADER = ["turns", "Mien, turns/s", "peer, turns/s", "ratio"]
_SINGLES = 200


def default_model(bench: Bench) -> None:
    estimator, peer = Estimator(device="cpu"), peers.ctranslate2_encoder(peers.MINILM, bench.folder)
    print_table(["default model, CTranslate2 MiniLM", *_HEADER], _rows(bench, estimator, peer, 10_000))
    _print_singles(bench, estimator, peer)
    if bench.data:
        chats = [chat for name in TASK_CORPORA for chat in load_chats(name, bench.data)]
        turns = stream(chats, sum(map(len, chats)), concurrent=100, bots=True)
        cached, uncached = (systems.in_process(Estimator(device="cpu", turn_cache=n)) for n in (4096, 0))
        header = ["with a bot's turns", "turns", "cache on", "cache off", "peer"]
        print_table(header, [[", ".join(TASK_CORPORA), len(turns), *rates([cached, uncached, peer], turns)]])


def bert_base(bench: Bench) -> None:
    estimator = Estimator(systems.hade_bundle(bench), "cpu")
    peer = peers.ctranslate2_encoder(peers.BERT, bench.folder)
    print_table(["BERT-base HADE, CTranslate2 BERT-base", *_HEADER], _rows(bench, estimator, peer, 500))
    _print_singles(bench, estimator, peer)
    [padded] = rates([peers.paper_hade(peers.BERT)], stream(bench.mixed, 6))
    print_table(["HADE as the paper runs it", "turns/s"], [["one trait", padded]])


def score_command(bench: Bench) -> None:
    both = [systems.score_command(bench.folder), systems.in_process(Estimator(device="cpu"))]
    sizes = bench.size(1000), bench.size(100_000)
    rows = (_compared("mixed", both, stream(bench.mixed, size), rounds=1) for size in sizes)
    print_table(["`mien score`, in process", *_HEADER], rows)


def _rows(bench: Bench, estimator: Estimator, peer: System, usual: int) -> Iterator[list[object]]:
    sized = [("mixed", bench.mixed, usual // 10), *((*corpus, usual // 2) for corpus in bench.chats.items())]
    for name, chats, size in [*sized, ("mixed", bench.mixed, usual * 10)]:
        both, turns = [systems.in_process(estimator), peer], stream(chats, bench.size(size))
        rates(both, stream(chats, 20, name="warm-up"))
        yield _compared(name, both, turns, rounds=max(1, min(len(turns) // 1000, 20)))


def _compared(name: str, both: Sequence[System], turns: Sequence[Turn], rounds: int) -> list[object]:
    ours, theirs = rates(both, turns, rounds)
    return [name, len(turns), ours, theirs, ours / theirs]


def _print_singles(bench: Bench, estimator: Estimator, peer: System) -> None:
    ours, theirs = latencies([systems.in_process(estimator), peer], stream(bench.mixed, bench.size(_SINGLES)))
    print_table(["one turn", "p50, ms", "p99, ms"], [["Mien", *ours], ["peer", *theirs]])
