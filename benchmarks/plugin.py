"""What the Rasa component costs the example bot, beside the same bot without it."""

import argparse
import http.client
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime, timezone
from itertools import count, islice
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.rasa_server import EXAMPLE_BOT, RASA_BIN, plugin_metric, rasa_environment, rasa_server
from benchmarks.workloads import load_turns
from mien import TRAITS, Estimate, Turn
from mien.estimates import Evidence, Trait
from mien.settings import Settings
from mien.topics import Topics
from mien.writer import Writer
from stream.broker import prepare_broker
from stream.processes import free_port, listening, running, worker_process

_COMPONENT = "  - name: rasa_plugin.PersonalityAdapter\n"
_ALL_OPTIONS = {"speaker_metadata": "user", "consent_metadata": "agreed", "pseudonym_key": "k" * 32}
_BLOCK = 50
_SETTLE_SECONDS = 0.3


class Bot:
    def __init__(self, folder: Path, cleanup: ExitStack, **settings: object) -> None:
        self._port, self.metrics_port = free_port(), free_port()
        env = rasa_environment(metrics_port=self.metrics_port, **settings)
        self._process = cleanup.enter_context(rasa_server(folder, self._port, env))

    def answer_all(self, turns: list[Turn], pause: float = 0) -> list[float]:
        times = []
        for turn in turns:
            times.append(self.answer_ms(turn))
            time.sleep(pause)
        return times

    def answer_ms(self, turn: Turn) -> float:
        metadata = {"user": turn.speaker, "agreed": True}
        body = json.dumps({"sender": turn.speaker, "message": turn.text, "metadata": metadata})
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            start = time.perf_counter()
            connection.request("POST", "/webhooks/rest/webhook", body)
            if not json.load(connection.getresponse()):
                raise SystemExit("The bot gave no answer.")
            return (time.perf_counter() - start) * 1000

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._process.pid)])) / 1024

    def caught_up(self) -> bool:
        return bool(plugin_metric(self.metrics_port, "caught_up"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plugin", description=__doc__)
    parser.add_argument("--messages", type=int, default=1000, help="for each row (default %(default)s)")
    parser.add_argument("--profiles", type=int, default=1_000_000, help="default %(default)s")
    Settings.add_flags(parser, "data")
    args = parser.parse_args()
    turns, cores = _endless_turns(Settings.load(**vars(args)).data), sorted(os.sched_getaffinity(0))
    front, back = cores[: len(cores) // 2] or cores, cores[len(cores) // 2 :]

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        folder, port = Path(scratch), free_port()
        broker, (home, command) = f"127.0.0.1:{port}", prepare_broker(port, folder)
        with_plugin, without = _train(folder / "with", _COMPONENT), _train(folder / "without", "")

        def start(bot: Path, **settings: object) -> Bot:
            started = Bot(bot, cleanup, broker=broker, **settings)
            started.answer_all(list(islice(turns, _BLOCK)))
            return started

        def row(label: str, bot: Bot, pause: float = 0) -> None:
            messages = args.messages // (4 if pause else 1)
            _print_row(label, *_side_by_side(plain, bot, list(islice(turns, messages)), pause))

        os.sched_setaffinity(0, back)  # children inherit it
        kafka = cleanup.enter_context(running("Kafka", command, home / "log", lambda: listening(port)))
        worker = cleanup.enter_context(
            worker_process(folder, free_port(), ["--broker", broker, "--device=cpu"])
        )
        os.sched_setaffinity(0, front)
        plain, usual = start(without), start(with_plugin)
        print("| ms for a message | messages | p50 without | p50 added | p99 without | p99 added |")
        print("|---" + "|--:" * 5 + "|")
        row("Control: a second bot without the plugin", start(without))
        row("Default options", usual)
        row("The same, five messages a second", usual, pause=0.19)
        row("With a speaker id, consent and a key", start(with_plugin, **_ALL_OPTIONS))
        worker.terminate()
        worker.wait()
        row("Kafka refuses the login", start(with_plugin, sasl_username="bot", sasl_password="wrong"))

        _store_profiles(Settings(broker, "many"), args.profiles)
        empty = start(with_plugin, topic_prefix="none").megabytes()
        loaded, began = start(with_plugin, topic_prefix="many"), time.perf_counter()
        block = list(islice(turns, args.messages))
        while_loading, still_loading = loaded.answer_all(block), not loaded.caught_up()
        while not loaded.caught_up():
            time.sleep(0.1)
        seconds, megabytes = time.perf_counter() - began, loaded.megabytes()
        if still_loading:
            _print_row(f"Loading {args.profiles:,} profiles", plain.answer_all(block), while_loading)
        row("With them loaded", loaded)

        kafka.send_signal(signal.SIGSTOP)
        row("Kafka frozen", usual)
        kafka.kill()
        row("Kafka killed", usual)
        print(f"\nLoading took {seconds:.0f} s, {sum(while_loading) / 1000:.0f} s of it under traffic.")
        print(f"Rasa's memory: {empty:.0f} MB with no profile, {megabytes:.0f} MB with all and that traffic.")


def _side_by_side(plain: Bot, bot: Bot, turns: list[Turn], pause: float) -> tuple[list[float], list[float]]:
    """In alternate blocks, so that drift meets both bots and the plugin's threads only their own."""
    without, ours = [], []
    for start in range(0, len(turns), _BLOCK):
        without += plain.answer_all(turns[start : start + _BLOCK], pause)
        ours += bot.answer_all(turns[start : start + _BLOCK], pause)
        time.sleep(_SETTLE_SECONDS)
    return without, ours


def _print_row(label: str, without: list[float], ours: list[float]) -> None:
    (p50, p99), (our_p50, our_p99) = np.percentile([without, ours], [50, 99], axis=1).T
    figures = f"{p50:.1f} | {our_p50 - p50:+.1f} | {p99:.1f} | {our_p99 - p99:+.1f}"
    print(f"| {label} | {len(ours):,} | {figures} |", flush=True)


def _endless_turns(data: str | None) -> Iterator[Turn]:
    turns = [turn for turn in load_turns("casino" if data else "written", data) if turn.text]
    for lap in count():
        yield from (msgspec.structs.replace(turn, speaker=f"{turn.speaker}-{lap}") for turn in turns)


def _train(folder: Path, component: str) -> Path:
    shutil.copytree(EXAMPLE_BOT, folder, ignore=shutil.ignore_patterns("models", ".rasa"))
    config = folder / "config.yml"
    config.write_text(config.read_text().replace(_COMPONENT, component))
    command = [str(RASA_BIN / "rasa"), "train"]
    subprocess.run(command, cwd=folder, env=rasa_environment(), check=True, capture_output=True)
    return folder


def _store_profiles(settings: Settings, profiles: int) -> None:
    writer, topic, now = Writer(settings), Topics(settings.topic_prefix).estimates, datetime.now(timezone.utc)
    traits = dict.fromkeys(TRAITS, Trait(0.812, 0.653, 0.921))
    for _ in range(profiles):
        speaker = f"mien-{os.urandom(16).hex()}"  # in no order, as pseudonyms are
        estimate = Estimate(speaker, speaker, speaker, now, "chat-1", True, Evidence(6, 71), traits, None)
        writer.send(topic, speaker, msgspec.json.encode(estimate))
    writer.flush()


if __name__ == "__main__":
    main()
