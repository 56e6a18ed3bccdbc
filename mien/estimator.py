"""Turns in, estimates out. The worker, `mien score`, the demo and the trainer all go through here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from mien.estimates import TRAITS, Affect, Estimate
from mien.events import Erase, EventLike, Turn, check_event
from mien.explanation import Influence, influences
from mien.model.runner import Encoded, Runner, View
from mien.profile import Observation, Profile
from mien.settings import Settings
from mien.substance import measure
from mien.window import Line, Window

BATCH_TURNS = 512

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

        observations: list[Observation | None] = [None] * len(turns)
        unread: list[tuple[Observation, View]] = []
        for index in fresh:
            turn, window = turns[index], windows[index]
            if turn.text:
                line = Line(turn.speaker if turn.role == "user" else None, encoded[turn.text].vector)
                window.push(line, self.config.digest, self.config.architecture.window)
            if turn.role == "user":
                seen = observations[index] = _observation(turn, encoded)
                if seen.substance and seen.substance.weight:
                    unread.append((seen, window.view(turn.speaker)))
        for (seen, _), reading in zip(unread, self.read([view for _, view in unread]), strict=True):
            seen.reading = reading
        return observations

    def read(self, views: Sequence[View]) -> list[list[int]]:
        """Each view's five traits, in hundredths of the reference speakers' standard deviation."""
        standard = (self.runner.read(views) - self._centres) / self._spreads
        readings: list[list[int]] = np.rint(100 * standard).astype(int).tolist()
        return readings

    def explain(self, state: State, estimate: Estimate, turns: Iterable[Turn]) -> dict[str, list[Influence]]:
        """For each trait of a speaker's latest estimate, how far each of `turns` moved it, most first."""
        return influences(estimate, state.profiles.get(estimate.speaker, Profile()), turns, self.config)


def _observation(turn: Turn, encoded: Mapping[str, Encoded]) -> Observation:
    seen = Observation(turn.speaker, turn.conversation, turn.id, turn.time or datetime.now(timezone.utc))
    if turn.text:
        seen.substance = measure(turn.text)
        seen.affect = Affect(*(round(value, 3) for value in encoded[turn.text].affect))
    return seen
