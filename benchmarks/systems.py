"""Mien, through each interface that users call."""

import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from benchmarks.bench import Bench
from benchmarks.timing import System
from mien import TRAITS, Client, Estimator, MienError, State, Turn
from mien.estimator import full_batches
from mien.feed import Feed
from mien.model.config import Norm
from stream.processes import free_port, worker_process

MIEN = [sys.executable, "-m", "stream"]
_PATIENCE_SECONDS = 120


def hade_bundle(bench: Bench) -> Path:
    """Unless a trained one was given, the paper's model with random heads, which run as fast."""
    from mien.model.export import save_bundle  # PyTorch takes seconds to import
    from trainer.pretrained import build_model
    from trainer.recipes import RECIPES

    folder = bench.hade or bench.folder / "hade"
    if not folder.exists():
        norms = dict.fromkeys(TRAITS, Norm())
        save_bundle(folder, *build_model(RECIPES["hade"]), name="hade", norms=norms, corpora=[])
    return folder


def in_process(estimator: Estimator) -> System:
    state = State()

    def run(turns: Sequence[Turn]) -> None:
        for batch in full_batches(turns):
            estimator.update(state, batch)

    return run


def score_command(folder: Path) -> System:
    """A new process each time, so its figures include start-up."""

    def run(turns: Sequence[Turn]) -> None:
        command = [*MIEN, "score", "--device=cpu", str(write_events(turns, folder))]
        with (folder / "estimates.jsonl").open("wb") as output:
            subprocess.run(command, check=True, stdout=output)

    return run


def write_events(turns: Sequence[Turn], folder: Path) -> Path:
    (file := folder / "events.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(turns))
    return file


def new_prefix() -> str:
    return f"benchmark-{uuid.uuid4().hex[:8]}"


def flags(client: Client) -> list[str]:
    return [f"--broker={client.settings.broker}", f"--topic-prefix={client.settings.topic_prefix}"]


@contextmanager
def worker(client: Client, folder: Path, port: int = 0) -> Iterator["subprocess.Popen[bytes]"]:
    with worker_process(folder, port or free_port(), [*flags(client), "--device=cpu"]) as process:
        yield process


def round_trip(client: Client) -> System:
    """From `Client.publish` until the feed has shown an estimate that covers every turn."""
    feed = client.follow(from_start=False)

    def run(turns: Sequence[Turn]) -> None:
        for turn in turns:
            client.publish(turn)
        await_estimates(feed, turns)

    return run


def await_estimates(feed: Feed, turns: Sequence[Turn]) -> None:
    awaited = {turn.speaker: turn.id for turn in turns}
    while awaited:
        if not (updates := feed.poll(_PATIENCE_SECONDS)):
            raise MienError(f"No estimate came for {_PATIENCE_SECONDS} seconds.")
        for speaker, estimate in updates:
            if estimate and awaited.get(speaker) == estimate.event:
                del awaited[speaker]
