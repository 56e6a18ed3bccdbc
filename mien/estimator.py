"""Turns in, estimates out. The worker, `mien score`, the demo and the trainer all go through here."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from mien.errors import AudioError, EventError, ModelError, needs_extra
from mien.estimates import TRAITS, Affect, Estimate
from mien.events import Erase, EventLike, Turn, check_event
from mien.explanation import Influence, influences
from mien.marks import tag
from mien.model.isolation import isolating
from mien.model.runner import Encoded, Runner, View
from mien.model.turn_cache import TurnCache
from mien.profile import Observation, Profile
from mien.settings import Settings
from mien.substance import measure
from mien.voice.evidence import Speech, VoiceReader
from mien.voice.held import HeldChunks
from mien.window import Window

log = logging.getLogger(__name__)

BATCH_TURNS = 512

T = TypeVar("T")
#: By text.
Encodings = dict[str, Encoded | ModelError]


def full_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_TURNS)):
        yield batch


def _log_error(place: int, error: EventError) -> None:
    part = "the audio of " if isinstance(error, AudioError) else ""
    log.warning("Left out %sevent %d of the batch: %s", part, place, error)


@dataclass
class State:
    """All that the estimator remembers, by conversation and by speaker."""

    windows: defaultdict[str, Window] = field(default_factory=lambda: defaultdict(Window))
    profiles: defaultdict[str, Profile] = field(default_factory=lambda: defaultdict(Profile))
    held: HeldChunks = field(default_factory=HeldChunks)

    def erase(self, speaker: str) -> None:
        self.held.forget(speaker)
        if self.profiles.pop(speaker, None):
            forgotten = tag(speaker)
            for window in self.windows.values():
                window.forget(forgotten)


class Estimator:
    """Estimates how speakers come across. It holds a model, and nothing about any speaker.

    >>> turn = {"conversation": "c-17", "speaker": "u-42", "text": "Oh wow, thank you!"}
    >>> state, [estimate] = Estimator().update(State(), [turn])
    >>> estimate.evidence.words, estimate.ready
    (4, False)
    """

    def __init__(
        self,
        model: str | Path | None = None,
        device: str | None = None,
        voice: bool | None = None,
        voice_model: str | Path | None = None,
        turn_cache: int | None = None,
    ) -> None:
        """Each argument defaults to its `MIEN_*` variable."""
        settings = Settings.load(
            model=model, device=device, voice=voice, voice_model=voice_model, turn_cache=turn_cache
        )
        #: None while voice is off.
        self.voice: VoiceReader | None = None
        self._told_of_voice = False
        if settings.voice:
            with needs_extra("audio"):
                from mien.voice.bundle import open_voice
                from mien.voice.listener import Listener
            self.voice, self._listener = open_voice(settings.voice_model), Listener()
        self.runner = Runner(settings.model, settings.device)
        self.config = self.runner.config
        self._bot_turns = TurnCache(settings.turn_cache)
        self._centres = np.array([self.config.norms[trait].centre for trait in TRAITS])
        self._spreads = np.array([self.config.norms[trait].spread for trait in TRAITS])

    @classmethod
    def of(cls, settings: Settings) -> "Estimator":
        return cls(settings.model, settings.device, settings.voice, settings.voice_model, settings.turn_cache)

    def score(self, events: Iterable[EventLike]) -> Iterator[Estimate]:
        """Yield an estimate for each user turn, starting from no state."""
        state = State()
        for batch in full_batches(events):
            yield from self.update(state, batch)[1]

    def update(
        self,
        state: State,
        events: Iterable[EventLike],
        on_error: Callable[[int, EventError], None] = _log_error,
    ) -> tuple[State, list[Estimate]]:
        """Apply a batch of events; return the state and an estimate for each new user turn.

        The state is advanced in place, as a copy would grow with every speaker on record.
        A bad event raises `EventError` before anything has changed. Bad audio, or a turn that the
        model fails on, costs only itself, and `on_error` is given the event's place in the batch.
        """
        estimates = []
        checked = list(enumerate(check_event(event) for event in events))
        for erasing, run in groupby(checked, lambda pair: isinstance(pair[1], Erase)):
            if erasing:
                for _, event in run:
                    state.erase(event.speaker)
                continue
            turns = {place: event for place, event in run if isinstance(event, Turn)}
            observed = self.observe(
                list(turns.values()), [state.windows[t.conversation] for t in turns.values()]
            )
            fresh = {}
            for place, seen in zip(turns, observed, strict=True):
                if isinstance(seen, ModelError):
                    on_error(place, seen)
                elif seen:
                    fresh[place] = seen
            audible = [place for place in fresh if self.voice and turns[place].audio]
            for place, heard in zip(
                audible, self.listen([turns[p] for p in audible], state.held), strict=True
            ):
                if isinstance(heard, AudioError):
                    on_error(place, heard)
                else:
                    fresh[place].speech = heard
            for seen in fresh.values():
                profile = state.profiles[seen.speaker]
                profile.add(seen, self.voice)
                estimates.append(profile.estimate(seen, self.config, self.voice))
        return state, estimates

    def listen(self, turns: Sequence[Turn], held: HeldChunks) -> list[Speech | AudioError | None]:
        """The audio half of `update`: the speech in each turn. Voice must be on."""
        return self._listener.hear(turns, held) if turns else []

    def encode(self, turns: Sequence[Turn]) -> Encodings:
        """The costly part of `observe`. It needs no state, so it can run ahead."""
        by_bots = {turn.text for turn in turns if turn.text and turn.role == "bot"}
        found: Encodings = {text: known for text in by_bots if (known := self._bot_turns.get(text))}
        texts = list(dict.fromkeys(turn.text for turn in turns if turn.text and turn.text not in found))
        found.update(zip(texts, isolating(self.runner.encode, texts, "Hello"), strict=True))
        for text in by_bots:
            if isinstance(encoded := found[text], Encoded):
                self._bot_turns.put(text, encoded)
        return found

    def observe(
        self, turns: Sequence[Turn], windows: Sequence[Window], encodings: Encodings | None = None
    ) -> list[Observation | ModelError | None]:
        """The conversation half of `update`: roll each turn into its window and read it from there.

        The result has a place for each turn: None for a bot's turn or a repeated id.
        """
        if not (self.voice or self._told_of_voice) and any(turn.audio for turn in turns):
            self._told_of_voice = True
            log.warning("Audio is skipped. To analyse it, install the `audio` extra and set MIEN_VOICE=on.")
        encodings = encodings or self.encode(turns)
        results: list[Observation | ModelError | None] = [None] * len(turns)
        unread: list[tuple[int, Observation, View]] = []
        for place, (turn, window) in enumerate(zip(turns, windows, strict=True)):
            encoded = encodings[turn.text] if turn.text else None
            if isinstance(encoded, ModelError):
                results[place] = encoded
            elif window.admit(turn):
                if encoded:
                    window.push(turn, encoded.vector, self.config.digest, self.config.architecture.window)
                if turn.role == "user":
                    seen = results[place] = _observation(turn, encoded)
                    if seen.substance and seen.substance.weight:
                        unread.append((place, seen, window.view()))
        blank = View([bytes(2 * self.config.architecture.flow_width)], [True])
        readings = isolating(self.read, [view for *_, view in unread], blank)
        for (place, seen, _), reading in zip(unread, readings, strict=True):
            if isinstance(reading, ModelError):
                results[place] = reading
            else:
                seen.reading = reading
        return results

    def read(self, views: Sequence[View]) -> list[list[int]]:
        """Each view's five traits, in hundredths of the reference speakers' standard deviation."""
        standard = (self.runner.read(views) - self._centres) / self._spreads
        readings: list[list[int]] = np.rint(100 * standard).astype(int).tolist()
        return readings

    def explain(self, state: State, estimate: Estimate, turns: Iterable[Turn]) -> dict[str, list[Influence]]:
        """For each trait of a speaker's latest estimate, how far each of `turns` moved it, most first."""
        return influences(estimate, state.profiles.get(estimate.speaker, Profile()), turns, self.config)


def _observation(turn: Turn, encoded: Encoded | None) -> Observation:
    seen = Observation.of(turn)
    if turn.text and encoded:
        seen.substance = measure(turn.text)
        seen.affect = Affect(*encoded.affect)
    return seen
