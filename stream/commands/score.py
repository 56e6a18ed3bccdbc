"""`mien score`"""

import threading
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from queue import Queue

from mien.errors import EventError
from mien.estimates import Estimate
from mien.estimator import BATCH_TURNS, Estimator, State, full_batches
from mien.event_files import Row, open_events, read_events
from mien.events import Turn
from mien.settings import Settings
from stream.terminal import name_bad_row, write_estimates, write_explanation


def run(args: Namespace, settings: Settings) -> int:
    source = open_events(args.file)
    estimator, state = Estimator(settings.model, settings.device), State()
    rows = read_events(source)
    final: dict[str, Estimate] = {}
    said: defaultdict[str, list[Turn]] = defaultdict(list)
    status = 0
    for batch in full_batches(rows) if source.seekable() else _ready_batches(rows):
        events = []
        for line, event in batch:
            if isinstance(event, EventError):
                name_bad_row(args.file, line, event)
                status = 1
            else:
                events.append(event)
                if args.explain and isinstance(event, Turn):
                    said[event.speaker].append(event)
        _, estimates = estimator.update(state, events)
        if args.final or args.explain:
            final.update((estimate.speaker, estimate) for estimate in estimates)
        else:
            write_estimates(estimates)
    remaining = [estimate for speaker, estimate in final.items() if speaker in state.profiles]
    if args.explain:
        for estimate in remaining:
            write_explanation(estimate, estimator.explain(state, estimate, said[estimate.speaker]))
    else:
        write_estimates(remaining)
    return status


def _ready_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Whatever a pipe has delivered so far, so that `tail -f log | mien score -` answers each line."""
    queue: Queue[Row | Exception | None] = Queue(BATCH_TURNS)

    def fill() -> None:
        try:
            for row in rows:
                queue.put(row)
            queue.put(None)
        except Exception as error:  # raised below, in the thread that can report it
            queue.put(error)

    threading.Thread(target=fill, daemon=True).start()
    while True:
        ready = [queue.get(), *(queue.get() for _ in range(queue.qsize()))]
        yield [item for item in ready if isinstance(item, Row)]
        if isinstance(ready[-1], Exception):
            raise ready[-1]
        if ready[-1] is None:
            return
