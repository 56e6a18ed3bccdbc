"""`mien score`"""

import threading
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from queue import Queue
from stat import S_ISREG

import msgspec

from mien.errors import EventError
from mien.estimates import Estimate
from mien.estimator import BATCH_TURNS, Estimator, State, full_batches
from mien.event_files import read_file
from mien.events import Event, Turn
from mien.settings import Settings
from stream.progress import Progress
from stream.terminal import name_bad_row, write_estimates, write_explanation

#: The file, the line, and what it holds.
Row = tuple[str, int, Event | EventError]


def run(args: Namespace, settings: Settings) -> int:
    paths = [Path(file) for file in args.files if file != "-"]
    seekable = len(paths) == len(args.files) and all(S_ISREG(path.stat().st_mode) for path in paths)
    estimator = Estimator.of(settings)
    rows = ((file, *row) for file in args.files for row in read_file(file, args.speaker, args.conversation))
    state, status = State(), 0
    final: dict[str, Estimate] = {}
    said: defaultdict[str, list[Turn]] = defaultdict(list)
    places: list[tuple[str, int]] = []
    progress = Progress(args.files, seekable=seekable, printing=not (args.final or args.explain))

    def complain(file: str, line: int, error: EventError) -> None:
        nonlocal status
        progress.clear()
        name_bad_row(file, line, error)
        status = 1

    for batch in full_batches(rows) if seekable else _ready_batches(rows):
        events = []
        places.clear()
        for file, line, event in batch:
            if isinstance(event, EventError):
                complain(file, line, event)
                continue
            events.append(event)
            places.append((file, line))
            if args.explain and isinstance(event, Turn):
                said[event.speaker].append(msgspec.structs.replace(event, audio=None))
        _, estimates = estimator.update(state, events, lambda index, error: complain(*places[index], error))
        if args.final or args.explain:
            final.update((estimate.speaker, estimate) for estimate in estimates)
        else:
            write_estimates(estimates)
        if places:
            progress.advance(len(places), *places[-1])
    progress.clear()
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
        yield [item for item in ready if isinstance(item, tuple)]
        if isinstance(ready[-1], Exception):
            raise ready[-1]
        if ready[-1] is None:
            return
