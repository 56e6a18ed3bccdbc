"""Turns in, estimates out. The worker, `mien score`, the demo and the trainer all go through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from mien.estimates import TRAITS, Affect, Estimate
from mien.events import Erase, EventLike, Turn, check_event
from mien.model.runner import Encoded, Runner, View
from mien.profile import Observation, Profile, count_words, turn_weight
from mien.settings import Settings
from mien.window import Line, Window

BATCH_TURNS = 512
#: In standard deviations. Beyond it a percentile has nothing left to say, but a sum would keep growing.
_FARTHEST_READING = 3.5

T = TypeVar("T")


def full_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_TURNS)):
        yield batch


@dataclass
class State:
    """All that the estimator remembers, by conversation and by speaker."""

    windows: defaultdict[str, Window] = field(default_factory=lambda: defaultdict(Window))
    profiles: defaultdict[str, Profile] = field(default_factory=lambda: defaultdict(Profile))

    def erase(self, speaker: str) -> None:
        if self.profiles.pop(speaker, None):
            for window in self.windows.values():
                window.forget(speaker)


class _Pending(NamedTuple):
    """A user turn whose window is yet to be read."""

    place: int
    view: View
    weight: int
    reread_weight: int


class Estimator:
    """Estimates how speakers come across. It holds a model and no state of its own.

    >>> turn = {"conversation": "c-17", "speaker": "u-42", "text": "Oh wow, thank you!"}
    >>> state, [estimate] = Estimator().update(State(), [turn])
    >>> estimate.evidence.words, estimate.ready
    (4, False)
    """

    def __init__(self, model: str | Path | None = None, device: str | None = None) -> None:
        """`model` and `device` default to `MIEN_MODEL` and `MIEN_DEVICE`."""
        settings = Settings.load(model=model, device=device)
        self.runner = Runner(settings.model, settings.device)
        self.config = self.runner.config
        self._centres = np.array([self.config.norms[trait].centre for trait in TRAITS])
        self._spreads = np.array([self.config.norms[trait].spread for trait in TRAITS])

    def score(self, events: Iterable[EventLike]) -> Iterator[Estimate]:
        """Yield an estimate for each user turn, starting from no state."""
        state = State()
        for batch in full_batches(events):
            yield from self.update(state, batch)[1]

    def update(self, state: State, events: Iterable[EventLike]) -> tuple[State, list[Estimate]]:
        """Apply a batch of events; return the state and an estimate for each new user turn.

        The state is advanced in place, as a copy would grow with every speaker on record.
        A bad event raises `EventError` before anything has changed.
        """
        estimates = []
        for erasing, run in groupby([check_event(event) for event in events], lambda e: isinstance(e, Erase)):
            if erasing:
                for event in run:
                    state.erase(event.speaker)
                continue
            turns = [event for event in run if isinstance(event, Turn)]
            for seen in self.observe(turns, [state.windows[turn.conversation] for turn in turns]):
                if seen:
                    profile = state.profiles[seen.speaker]
                    profile.add(seen)
                    estimates.append(profile.estimate(seen, self.config))
        return state, estimates

    def observe(self, turns: Sequence[Turn], windows: Sequence[Window]) -> list[Observation | None]:
        """The conversation half of `update`: roll each turn into its window and read it from there.

        The result has a place for each turn: None for a bot's turn or a repeated id.
        """
        fresh = [index for index, turn in enumerate(turns) if windows[index].admit(turn)]
        texts = list(dict.fromkeys(text for index in fresh if (text := turns[index].text)))
        encoded = dict(zip(texts, self.runner.encode(texts), strict=True))

        now = datetime.now(timezone.utc)
        observations: list[Observation | None] = [None] * len(turns)
        pending = []
        for index in fresh:
            turn, window = turns[index], windows[index]
            if turn.text:
                speaker = turn.speaker if turn.role == "user" else None
                line = Line(speaker, encoded[turn.text].vector, turn_weight(turn.text) if speaker else 0)
                window.push(line, self.config.digest, self.config.architecture.window)
                if speaker:
                    earlier = window.weight_of(speaker) - line.weight
                    pending.append(_Pending(index, window.view(speaker), line.weight, earlier))
            elif turn.role == "user":
                observations[index] = Observation(turn.speaker, turn.conversation, turn.id, turn.time or now)

        for waiting, reading in zip(pending, self.read([waiting.view for waiting in pending]), strict=True):
            turn, window = turns[waiting.place], windows[waiting.place]
            assert turn.text
            observations[waiting.place] = Observation(
                turn.speaker,
                turn.conversation,
                turn.id,
                turn.time or now,
                words=count_words(turn.text),
                weight=waiting.weight,
                affect=_affect(encoded[turn.text]),
                reading=reading,
                reread_weight=waiting.reread_weight,
                replaces=window.readings.get(turn.speaker, reading),
            )
            window.readings[turn.speaker] = reading
        for index in fresh:
            windows[index].drop_stale_readings()
        return observations

    def read(self, views: Sequence[View]) -> list[list[float]]:
        """Each view's five traits, in standard deviations of the reference speakers."""
        standard = (self.runner.read(views) - self._centres) / self._spreads
        readings: list[list[float]] = standard.clip(-_FARTHEST_READING, _FARTHEST_READING).tolist()
        return readings


def _affect(encoded: Encoded) -> Affect:
    return Affect(*(round(value, 3) for value in encoded.affect))
