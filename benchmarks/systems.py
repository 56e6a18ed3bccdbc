"""Mien, through each interface that users call."""

import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from benchmarks.timing import System
from mien import TRAITS, Client, Estimator, MienError, State, Turn
from mien.estimator import full_batches
from mien.model.config import Norm
from mien.model.export import save_bundle
from stream.processes import free_port, worker_process
from trainer.pretrained import build_model
from trainer.recipes import RECIPES

_PATIENCE_SECONDS = 120


def save_untrained_hade(folder: Path) -> Path:
    """The paper's model with random heads, which run as fast as trained ones."""
    save_bundle(
        folder, *build_model(RECIPES["hade"]), name="hade", norms=dict.fromkeys(TRAITS, Norm()), corpora=[]
    )
    return folder


def in_process(model: Path) -> System:
    estimator, state = Estimator(model, "cpu"), State()

    def run(turns: Sequence[Turn]) -> None:
        for batch in full_batches(turns):
            estimator.update(state, batch)

    return run


def score_command(model: Path, folder: Path) -> System:
    """A new process each time, so its figures include start-up."""

    def run(turns: Sequence[Turn]) -> None:
        file = folder / "events.jsonl"
        file.write_bytes(msgspec.json.Encoder().encode_lines(turns))
        command = [sys.executable, "-m", "stream", "score", "--device=cpu", f"--model={model}", str(file)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return run


@contextmanager
def through_kafka(model: Path, broker: str, folder: Path, prefix: str = "") -> Iterator[System]:
    """From `Client.publish` until the feed has shown an estimate that covers every turn."""
    prefix = prefix or f"benchmark-{uuid.uuid4().hex[:8]}"
    flags = [f"--broker={broker}", f"--topic-prefix={prefix}", f"--model={model}", "--device=cpu"]
    with worker_process(folder, free_port(), flags), Client(broker, prefix) as client:
        feed = client.follow()

        def run(turns: Sequence[Turn]) -> None:
            for turn in turns:
                client.publish(turn)
            awaited = {turn.speaker: turn.id for turn in turns}
            while awaited:
                if not (updates := feed.poll(_PATIENCE_SECONDS)):
                    raise MienError(f"No estimate came for {_PATIENCE_SECONDS} seconds.")
                for speaker, estimate in updates:
                    if estimate and awaited.get(speaker) == estimate.event:
                        del awaited[speaker]

        yield run
