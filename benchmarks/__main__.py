import argparse
import os
import platform
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from benchmarks import peers, systems
from benchmarks.timing import Timing, measure
from benchmarks.workloads import WORKLOADS, load_turns
from mien import MienError, Turn
from mien.model.bundle import DEFAULT_BUNDLE
from mien.settings import Settings
from stream.broker import local_broker
from stream.processes import free_port
from trainer.recipes import RECIPES

_SINGLES = 200


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time Mien beside its peers.")
    parser.add_argument("--corpus", action="append", choices=WORKLOADS, help="default: the two real ones")
    parser.add_argument("--hade", type=Path, help="a trained BERT-base bundle, in place of an untrained one")
    Settings.add_flags(parser, "data", "broker")
    args = parser.parse_args()
    settings = Settings.load(**vars(args))
    names = args.corpus or (["friendspersona", "casino"] if settings.data else ["written"])
    workloads = {name: load_turns(name, settings.data) for name in names}
    if not settings.data:
        print("MIEN_DATA is not set, so this runs on the packaged, model-written chats.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")

    with (
        tempfile.TemporaryDirectory() as scratch,
        nullcontext(settings.broker)
        if settings.broker
        else local_broker(free_port(), Path(scratch)) as broker,
    ):
        hade = args.hade.resolve() if args.hade else systems.save_untrained_hade(Path(scratch) / "hade")
        for name, turns in workloads.items():
            print(f"\n| {name} | turns | turns/s | times the paper | p50, ms | p99, ms |")
            print("|---" + "|--:" * 5 + "|")
            paper = 0.0
            for label, (count, rate, p50, p99) in _rows(turns, hade, broker, Path(scratch)):
                paper = paper or rate
                speed = f"{rate:,.{2 if rate < 10 else 0}f} | {rate / paper:,.0f}"
                print(f"| {label} | {count:,} | {speed} | {p50:,.1f} | {p99:,.1f} |", flush=True)


def _rows(turns: Sequence[Turn], hade: Path, broker: str, folder: Path) -> Iterator[tuple[str, Timing]]:
    bert, minilm = RECIPES["hade"].encoder, RECIPES["chat"].encoder
    yield "HADE as the paper runs it, one trait", measure(peers.paper_hade(bert), turns, 0, 15)
    for name, model, encoder, backlog in (
        ("BERT-base", hade, bert, 1500),
        ("chat-1", DEFAULT_BUNDLE, minilm, 10_000),
    ):
        yield f"Mien {name}, in process", measure(systems.in_process(model), turns, backlog, _SINGLES)
        with systems.through_kafka(model, broker, folder) as system:
            yield f"Mien {name}, through Kafka", measure(system, turns, backlog, _SINGLES)
        if model == DEFAULT_BUNDLE:
            yield (
                f"Mien {name}, `mien score`",
                measure(systems.score_command(model, folder), turns, backlog, 5),
            )
        peer = peers.ctranslate2_encoder(encoder, folder / f"ctranslate2-{name}")
        yield f"CTranslate2 int8, {Path(encoder).name} alone", measure(peer, turns, backlog, _SINGLES)


try:
    main()
except MienError as error:
    raise SystemExit(f"benchmarks: {error}") from None
