"""Audio throughput beside bare openSMILE's, and what audio does to the latency of text."""

import argparse
import base64
import io
import multiprocessing
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np
import opensmile
import soundfile

from benchmarks import systems
from benchmarks.timing import System
from benchmarks.workloads import load_turns
from mien import Client, Estimator, MienError, Turn
from mien.settings import Settings
from stream.broker import local_broker
from stream.processes import free_port
from trainer.sources import corpus_file
from trainer.voice.channels import as_wav
from trainer.voice.recordings import SSPNET, load_recordings

_ROUNDS = 5
_TEXT_TURNS = 1500
_TEXT_PER_SECOND = 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.voice", description=__doc__)
    Settings.add_flags(parser, "data")
    data = Settings.load(**vars(parser.parse_args())).data
    os.environ["MIEN_VOICE"] = "on"
    radio = load_recordings(SSPNET, data)[::4]
    acted = sorted((corpus_file(data, "emodb-subset", "labels.csv").parent / "wav").glob("*.wav"))
    workloads = {
        "10 s, 8 kHz WAV": [as_wav(recording.samples()) for recording in radio],
        "10 s, Ogg Opus": [recording.path.read_bytes() for recording in radio],
        "2 s, 16 kHz WAV": [path.read_bytes() for path in acted] * 4,
    }
    with tempfile.TemporaryDirectory() as scratch, local_broker(free_port(), Path(scratch)) as broker:
        folder, prefix = Path(scratch), "voices"
        with Client(broker, prefix) as client, systems.worker(client, folder):
            worker = systems.round_trip(client)
            ours = {"in process": systems.in_process(Estimator(device="cpu")), "through Kafka": worker}
            print("| clips a second | bare openSMILE | " + " | ".join(f"Mien {name}" for name in ours) + " |")
            print("|---" + "|--:" * 3 + "|")
            capacities = [_throughput(name, files, list(ours.values())) for name, files in workloads.items()]

            print("\n| text through Kafka | p50, ms | p99, ms |\n|---|--:|--:|")
            text, clips = iter(load_turns("casino", data)), next(iter(workloads.values()))
            _latency("Alone", worker, text)
            with _audio_arriving(Settings(broker, prefix), clips, rate := capacities[0] / 2):
                _latency(f"Beside {rate:.0f} clips a second", worker, text)


def _throughput(name: str, files: list[bytes], ours: Sequence[System]) -> float:
    """Print the medians of alternating rounds, and return the last system's."""
    smile = opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)

    def bare(file: bytes) -> object:
        return smile.process_signal(*soundfile.read(io.BytesIO(file), dtype="float32"))

    def rate(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return len(files) / (time.perf_counter() - start)

    rounds = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for _ in range(_ROUNDS):
            turns = [_turn(file) for file in files]
            peer = rate(lambda: list(pool.map(bare, files)))
            rounds.append([peer, *(rate(partial(system, turns)) for system in ours)])
    peer, *rates = np.median(rounds, axis=0).tolist()
    print(
        f"| {name} | {peer:.0f} | " + " | ".join(f"{r:.0f} ({r / peer:.2f})" for r in rates) + " |",
        flush=True,
    )
    return float(rates[-1])


def _latency(label: str, worker: System, text: Iterator[Turn]) -> None:
    times = []
    for turn in islice(text, _TEXT_TURNS):
        start = time.perf_counter()
        worker([turn])
        times.append(1000 * (time.perf_counter() - start))
        time.sleep(max(0, start + 1 / _TEXT_PER_SECOND - time.perf_counter()))
    print("| {} | {:.1f} | {:.1f} |".format(label, *np.percentile(times, [50, 99])), flush=True)


@contextmanager
def _audio_arriving(settings: Settings, files: list[bytes], rate: float) -> Iterator[None]:
    """From a process of its own, so that it does not share the GIL with the one that keeps time."""
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    sender = context.Process(target=_send_forever, args=(settings, files, rate, started))
    sender.start()
    try:
        started.wait(60)
        yield
        if not sender.is_alive():
            raise MienError("The audio stopped arriving.")
    finally:
        sender.kill()


def _send_forever(settings: Settings, files: list[bytes], rate: float, started: Event) -> None:
    client, start = Client(settings=settings), time.perf_counter()
    for number, file in enumerate(cycle(files)):
        time.sleep(max(0, start + number / rate - time.perf_counter()))
        client.publish(_turn(file))
        started.set()


def _turn(file: bytes) -> Turn:
    name = uuid.uuid4().hex
    return Turn(name, name, audio=base64.b64encode(file).decode(), id=name)


if __name__ == "__main__":
    try:
        main()
    except MienError as error:
        raise SystemExit(f"benchmarks: {error}") from None
