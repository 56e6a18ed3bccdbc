"""What the component and the action do with a message: publish it, and choose the style of the reply."""

import logging
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mien.errors import MienError
from mien.events import Turn
from mien.experiment import Arm, Exposure, held_out
from mien.pseudonyms import pseudonym
from mien.rasa_events import RasaEvent, Transcript, asks_consent
from mien.settings import Settings
from mien.times import parse_time
from rasa_plugin import metrics
from rasa_plugin.link import Link, shared_link
from rasa_plugin.options import DEFAULT, INSTRUCTION_SLOT, STYLE_SLOT, parse_options, suggestion

log = logging.getLogger(__name__)

_OFFLINE_COMMANDS = {"train", "test", "data", "interactive", "shell"}


class Conversation(NamedTuple):
    sender: str
    #: Oldest first, with the message that is being answered.
    events: Sequence[RasaEvent]
    slots: Mapping[str, Any]
    #: The consent slot's `initial_value`.
    initial_consent: object = None


class Stylist:
    def __init__(self, options: Mapping[str, Any]) -> None:
        """A wrong option or setting turns Mien off, with a line in the log, and leaves the bot running."""
        self.settings = Settings()
        self._pinned: str | None = None
        self._online = False
        try:
            self._options = parse_options(options)
            self._policy = self._options.policy()
            self.settings = self._options.over(Settings.load())
            self._pinned = _checked_pin(self.settings.style, self._policy.styles)
            self._online = not self._pinned and _is_serving(self.settings)
        except MienError as error:
            log.error("Mien is off, and the bot answers as usual: %s", error)

    @property
    def needs_history(self) -> bool:
        """If not, the events since the user's previous message are enough."""
        return bool(self.settings.speaker_metadata) or asks_consent(self.settings)

    def connect(self) -> None:
        """Start loading the profiles now, rather than at the first message."""
        if self._online:
            shared_link()

    def slot_changes(self, conversation: Conversation) -> dict[str, str | None]:
        """Publish what is new, and return the slots to set for the reply."""
        slots = conversation.slots
        if self._pinned:
            style = None if self._pinned == DEFAULT else self._pinned
        elif self._online:
            style = self._adapt(conversation, shared_link())
        else:
            return {}
        for name in STYLE_SLOT, self.settings.consent_slot:
            if name and name not in slots:
                _warn_once(f"Mien cannot adapt: domain.yml has no slot named `{name}`. Run `mien-check`.")
        wanted = {STYLE_SLOT: style, INSTRUCTION_SLOT: self._policy.instruction(style)}
        return {name: value for name, value in wanted.items() if name in slots and slots[name] != value}

    def honour_withdrawal(self, conversation: Conversation) -> None:
        """For a slot that changed while the bot answered. The user may never write again."""
        if self._online:
            self._read(conversation, _last_message(conversation.events) + 1, shared_link(), publish=False)

    def _adapt(self, conversation: Conversation, link: Link) -> str | None:
        events = conversation.events
        latest = _last_message(events)
        transcript = self._read(conversation, _last_message(events[: max(latest, 0)]) + 1, link, publish=True)
        if not transcript.profiled:
            metrics.MESSAGES.labels(DEFAULT, "unprofiled").inc()
            return None
        speaker = transcript.speaker
        arm = self._arm(speaker)
        style = self._choose(speaker, conversation.slots.get(STYLE_SLOT), link)
        metrics.MESSAGES.labels(style or DEFAULT, arm).inc()
        if style:
            message = events[latest]
            name = None if message.message_id is None else str(message.message_id)
            link.record(Exposure(speaker, transcript.sender, name, parse_time(message.timestamp), style, arm))
        return style if arm == "adapted" else None

    def _read(self, conversation: Conversation, first_new: int, link: Link, *, publish: bool) -> Transcript:
        transcript = Transcript(conversation.sender, self.settings, None, conversation.initial_consent)
        for event in conversation.events[:first_new]:
            transcript.note(event)
        turns: list[tuple[Turn, float]] = []
        for event in conversation.events[first_new:]:
            was_refusing, withdrew = transcript.refusing, transcript.note(event)
            # A refusal counts again with each message, as they may have agreed in another conversation.
            if transcript.refusing and (not was_refusing or event.is_message):
                turns.clear()
                for name in transcript.names:
                    (link.erase if withdrew else link.erase_if_profiled)(name, transcript.time_of(event))
            elif publish and (turn := transcript.turn(event)):
                turns.append((turn, event.timestamp))
        for turn, happened in turns:
            link.publish(turn, happened)
        return transcript

    def _arm(self, speaker: str) -> Arm:
        if self._options.mode == "shadow":
            return "shadow"
        share, key = self._options.holdout, self.settings.pseudonym_key
        return "holdout" if share and held_out(pseudonym(speaker, key), share) else "adapted"

    def _choose(self, speaker: str, stored: object, link: Link) -> str | None:
        current = stored if isinstance(stored, str) and stored in self._policy.styles else None
        profile = link.profile(speaker)
        if profile is None:  # until the cache has caught up, the stored slot is the better guess
            return current
        # Replicas share the slot. It is empty in the other arms, in a new conversation and after a rewind.
        style = self._policy.fit(profile.traits, current or profile.style) if profile.traits else None
        if style != profile.style:
            link.note_style(speaker, style)
        return style


@contextmanager
def never_failing() -> Iterator[None]:
    """Rasa answers an exception with silence."""
    try:
        yield
    except Exception:
        metrics.ERRORS.inc()
        log.exception("Mien skipped a message")


def _last_message(events: Sequence[RasaEvent]) -> int:
    """Its index, or -1."""
    return next((index for index in reversed(range(len(events))) if events[index].is_message), -1)


def _checked_pin(style: str | None, styles: Collection[str]) -> str | None:
    if style and style not in (known := (*styles, DEFAULT)):
        raise MienError(f"MIEN_STYLE is {style!r}, which is no style of this bot. {suggestion(style, known)}")
    return style


def _is_serving(settings: Settings) -> bool:
    """Rasa does not tell a component which command or channel a message came by."""
    program, command = Path(sys.argv[0]), "".join(sys.argv[1:2])
    if "rasa" not in (program.stem, program.parent.name) or command not in _OFFLINE_COMMANDS:
        return True
    if command == "shell" and not settings.profile_shell:
        log.info(
            "Mien does not profile `rasa shell`. Pin a style with MIEN_STYLE, or set MIEN_PROFILE_SHELL=on."
        )
    return command == "shell" and settings.profile_shell


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
