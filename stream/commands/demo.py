"""`mien demo`"""

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from mien import Client, Estimate, Estimator, MienError, State, StylePolicy, Turn
from mien.estimates import Trait
from mien.model.bundle import Bundle
from mien.settings import Settings
from stream.broker import local_broker
from stream.demo_script import ACKNOWLEDGEMENTS, ANSWERS, CUSTOMERS, QUESTION
from stream.kafka_server import KafkaUnavailableError
from stream.processes import free_port, stop_on_sigterm, worker_process

#: Takes the new turns, the last of them a user's, and returns that user's estimate.
Ask = Callable[[list[Turn]], Estimate]

_BAR_CELLS = 40
_PAUSE_SECONDS = 1.2
_PATIENCE_SECONDS = 60


def run(args: Namespace, settings: Settings) -> int:
    stop_on_sigterm()
    console = Console(highlight=False, markup=False, soft_wrap=True)
    with ExitStack() as cleanup:
        try:
            ask = (
                _in_process(settings)
                if args.no_kafka
                else cleanup.enter_context(_via_kafka(settings, console))
            )
        except KafkaUnavailableError as error:
            console.print(f"{error} Running the same estimator in process instead.")
            ask = _in_process(settings)
        console.print("● is a percentile among chat speakers, and ━ its 80% interval.", style="dim")
        answers = {name: _play(name, lines, ask, console) for name, lines in CUSTOMERS.items()}
    console.rule(f"{QUESTION} Same fact, each in their own tone")
    for name, answer in answers.items():
        console.print(f"{name:>4}  {answer}")
    return 0


def _in_process(settings: Settings) -> Ask:
    estimator, state = Estimator(settings.model, settings.device), State()
    return lambda turns: estimator.update(state, turns)[1][-1]


@contextmanager
def _via_kafka(settings: Settings, console: Console) -> Iterator[Ask]:
    """A broker and a worker of the demo's own, so that it leaves nothing in anyone's topics."""
    flags = ["--device", settings.device, "--model", str(Bundle(settings.model).folder.resolve())]
    env = {name: value for name, value in os.environ.items() if not name.startswith("MIEN_")}
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mien-demo-")))
        with console.status("Starting Apache Kafka and the worker"):
            broker = cleanup.enter_context(local_broker(free_port(), folder))
            cleanup.enter_context(worker_process(folder, free_port(), ["--broker", broker, *flags], env))
        client = cleanup.enter_context(Client(settings=Settings(broker)))
        feed = client.follow()
        console.print(f"Every turn goes through Apache Kafka at {broker} and a Faust worker.")

        def ask(turns: list[Turn]) -> Estimate:
            for turn in turns:
                client.publish(turn)
            for _, estimate in feed.poll(_PATIENCE_SECONDS):
                if estimate:
                    return estimate
            raise MienError(f"The worker sent no estimate within {_PATIENCE_SECONDS} seconds.")

        yield ask


def _play(name: str, lines: list[str], ask: Ask, console: Console) -> str:
    """Show one conversation, and return the bot's last words."""
    console.rule(name)
    policy, style, reply = StylePolicy(), None, ""
    with Live(console=console, transient=True) as bars:
        for line in [*lines, QUESTION]:
            console.print(Text.assemble((f"{name:>4}  ", "bold"), line))
            context = [Turn(name, "bot", reply, role="bot")] if reply else []
            estimate = ask([*context, Turn(name, name, line)])
            style = policy.choose(estimate, style)
            wordings = ANSWERS if line == QUESTION else ACKNOWLEDGEMENTS
            reply = wordings.get(style, wordings[None])
            note = (style or "default") if estimate.ready else "not sure yet"
            console.print(Text.assemble((" bot  ", "bold cyan"), (reply, "cyan"), (f"  [{note}]", "dim")))
            if console.is_terminal:
                bars.update(_bars(estimate), refresh=True)
                time.sleep(_PAUSE_SECONDS)
            if line == QUESTION or not console.is_terminal:
                bars.update("")
                console.print(_bars(estimate))
    return reply


def _bars(estimate: Estimate) -> Table:
    table = Table.grid(padding=(0, 2))
    for name, trait in estimate.traits.items():
        table.add_row(f"      {name}", _bar(trait), f"{trait.score:.2f}")
    return table


def _bar(trait: Trait) -> Text:
    low, score, high = (round(value * (_BAR_CELLS - 1)) for value in (trait.low, trait.score, trait.high))
    interval = "━" * (score - low) + "●" + "━" * (high - score)
    return Text.assemble(("·" * low, "dim"), (interval, "green"), ("·" * (_BAR_CELLS - 1 - high), "dim"))
