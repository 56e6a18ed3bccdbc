"""Turns in, estimates out. The worker, `mien score`, the demo and the trainer all go through here."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from mien.errors import AudioError, needs_extra
from mien.estimates import TRAITS, Affect, Estimate
from mien.events import Erase, EventLike, Turn, check_event
from mien.explanation import Influence, influences
from mien.model.runner import Encoded, Runner, View
from mien.profile import Observation, Profile
from mien.settings import Settings
from mien.substance import measure
from mien.voice.evidence import Speech, VoiceReader
from mien.voice.held import HeldChunks
from mien.window import Line, Window

log = logging.getLogger(__name__)

BATCH_TURNS = 512

T = TypeVar("T")


def full_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_TURNS)):
        yield batch


def _log_bad_audio(place: int, error: AudioError) -> None:
    log.warning("Left out the audio of event %d of the batch: %s", place, error)


@dataclass
class State:
    """All that the estimator remembers, by conversation and by speaker."""

    windows: defaultdict[str, Window] = field(default_factory=lambda: defaultdict(Window))
    profiles: defaultdict[str, Profile] = field(default_factory=lambda: defaultdict(Profile))
    held: HeldChunks = field(default_factory=HeldChunks)

    def erase(self, speaker: str) -> None:
        self.held.forget(speaker)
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

    def __init__(
        self,
        model: str | Path | None = None,
        device: str | None = None,
        voice: bool | None = None,
        voice_model: str | Path | None = None,
    ) -> None:
        """Each argument defaults to its `MIEN_*` variable."""
        settings = Settings.load(model=model, device=device, voice=voice, voice_model=voice_model)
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
        self._centres = np.array([self.config.norms[trait].centre for trait in TRAITS])
        self._spreads = np.array([self.config.norms[trait].spread for trait in TRAITS])

    def score(self, events: Iterable[EventLike]) -> Iterator[Estimate]:
        """Yield an estimate for each user turn, starting from no state."""
        state = State()
        for batch in full_batches(events):
            yield from self.update(state, batch)[1]

    def update(
        self,
        state: State,
        events: Iterable[EventLike],
        on_bad_audio: Callable[[int, AudioError], None] = _log_bad_audio,
    ) -> tuple[State, list[Estimate]]:
        """Apply a batch of events; return the state and an estimate for each new user turn.

        The state is advanced in place, as a copy would grow with every speaker on record.
        A bad event raises `EventError` before anything has changed. Bad audio costs only itself,
        and `on_bad_audio` is given the event's place in the batch.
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
            fresh = {place: seen for place, seen in zip(turns, observed, strict=True) if seen}
            audible = [place for place in fresh if self.voice and turns[place].audio]
            for place, heard in zip(
                audible, self.listen([turns[p] for p in audible], state.held), strict=True
            ):
                if isinstance(heard, AudioError):
                    on_bad_audio(place, heard)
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

    def observe(self, turns: Sequence[Turn], windows: Sequence[Window]) -> list[Observation | None]:
        """The conversation half of `update`: roll each turn into its window and read it from there.

        The result has a place for each turn: None for a bot's turn or a repeated id.
        """
        fresh = [index for index, turn in enumerate(turns) if windows[index].admit(turn)]
        if not (self.voice or self._told_of_voice) and any(turn.audio for turn in turns):
            self._told_of_voice = True
            log.warning("Audio is skipped. To analyse it, install the `audio` extra and set MIEN_VOICE=on.")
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
    seen = Observation.of(turn)
    if turn.text:
        seen.substance = measure(turn.text)
        seen.affect = Affect(*(round(value, 3) for value in encoded[turn.text].affect))
    return seen
