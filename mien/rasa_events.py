"""Rasa's tracker events, read as who said what, and with whose consent.

The component, the action and the worker's bridge all read them here. So they agree on every id, and
a turn that arrives by two of them counts once.
"""

from typing import Any

import msgspec

from mien.events import Turn
from mien.pseudonyms import pseudonym
from mien.settings import Settings

#: The other kinds of event say nothing about the speaker.
KINDS = {"user", "bot", "slot", "action", "session_started", "restart", "reset_slots", "rewind", "undo"}
BOT = "bot"
#: A larger recording would fill the plugin's queue.
MAX_AUDIO_CHARACTERS = 16_000_000

_SESSION_METADATA = "session_started_metadata"
# Rasa's name for every message that names no sender, its own test messages among them.
_NOBODY = "default"
_YES = {"true", "yes", "1"}


class RasaEvent(msgspec.Struct):
    """The fields that matter here, under Rasa's names."""

    event: str
    timestamp: float
    text: str | None = None
    message_id: str | int | None = None
    input_channel: str | None = None
    metadata: Any = None
    name: str | None = None
    value: Any = None

    @property
    def is_message(self) -> bool:
        """Sent by a person, unlike a reminder or a triggered intent."""
        return self.event == "user" and not _look_up(self.metadata, "is_external")


class Session(msgspec.Struct, omit_defaults=True):
    """What a sender's events have settled so far. Consent is True, False, or None for not asked."""

    speaker: str | None = None
    consent_by_slot: bool | None = None
    consent_by_metadata: bool | None = None
    #: Tells whether a rewind takes back the consent slot.
    messages_since_slot: int = 0
    #: A new session repeats every slot event of the last, old withdrawals too.
    carrying_over: bool = False
    in_shell: bool = False
    #: When they last spoke with consent. A withdrawal is no earlier, whatever time its event bears.
    spoke_at: float = 0.0


class Transcript:
    """One sender's events, given to `note` in their order."""

    def __init__(
        self, sender: str, settings: Settings, session: Session | None = None, initial_consent: object = None
    ) -> None:
        """`initial_consent` is the consent slot's `initial_value`, which no event shows."""
        self.sender, self._settings = sender, settings
        self._initial = _agreed(initial_consent) or None  # a slot that starts false has refused nothing
        self.session = session or Session(consent_by_slot=self._initial)

    @property
    def speaker(self) -> str:
        return self.session.speaker or self.sender

    @property
    def names(self) -> set[str]:
        """Where this person's profile may be: what they said before they were named went under the sender."""
        return {self.speaker, self.sender} - {_NOBODY}

    @property
    def consent(self) -> bool | None:
        if not asks_consent(self._settings):
            return True
        by_slot, by_metadata = self.session.consent_by_slot, self.session.consent_by_metadata
        return False if False in (by_slot, by_metadata) else by_slot or by_metadata

    @property
    def profiled(self) -> bool:
        """Whether the conversation, as it stands, may be published."""
        testing = self.session.in_shell and not self._settings.profile_shell
        return self.consent is True and self.sender != _NOBODY and not testing

    def note(self, event: RasaEvent) -> bool:
        """Take in the next event. True if it withdraws a consent."""
        session = self.session
        if event.event in ("action", "bot"):  # most events, and quickly done with
            session.carrying_over &= event.event == "bot"
            return False
        consent, speaker = self.consent, session.speaker
        match event.event:
            case "session_started" | "restart":
                self.session = Session(consent_by_slot=self._initial, carrying_over=True)
            case "user":
                self._note_message(event)
            case "slot" if event.name == _SESSION_METADATA:
                # Not for consent: the slot is carried into later sessions, past any withdrawal.
                self._note_speaker(event.value)
            case "slot" if event.name is not None and event.name == self._settings.consent_slot:
                cleared = event.value is None and session.consent_by_slot is not None
                session.consent_by_slot = False if cleared else _agreed(event.value)
                session.messages_since_slot = 0
            case "reset_slots":
                session.consent_by_slot = self._initial
            case "rewind" | "undo" if session.consent_by_slot:
                if not session.messages_since_slot:
                    session.consent_by_slot = self._initial
                elif event.event == "rewind":
                    session.messages_since_slot -= 1
        same_person = speaker in (None, self.session.speaker)
        return consent is True and same_person and self.refusing

    def time_of(self, refusal: RasaEvent) -> float:
        return max(refusal.timestamp, self.session.spoke_at)

    @property
    def refusing(self) -> bool:
        return self.consent is False and not self.session.carrying_over

    def turn(self, event: RasaEvent) -> Turn | None:
        """What there is to publish of the event that was just noted."""
        if event.event not in ("user", "bot") or not self.profiled:
            return None
        text = (event.text or "").strip()
        if event.event == "bot":
            return Turn(self.sender, BOT, text, id=repr(event.timestamp), role="bot") if text else None
        if not event.is_message:
            return None
        text = "" if text.startswith("/") else text  # a button's payload is not a person's words
        audio = _look_up(event.metadata, self._settings.audio_metadata)
        if not isinstance(audio, str) or len(audio) > MAX_AUDIO_CHARACTERS:
            audio = None  # the text still counts
        name = str(event.message_id or repr(event.timestamp))
        return Turn(self.sender, self.speaker, text or None, audio, name) if text or audio else None

    def _note_message(self, event: RasaEvent) -> None:
        session = self.session
        session.carrying_over, session.in_shell = False, event.input_channel == "cmdline"
        session.messages_since_slot += bool(session.consent_by_slot)
        self._note_speaker(event.metadata)
        if (answer := _look_up(event.metadata, self._settings.consent_metadata)) is not None:
            session.consent_by_metadata = _agreed(answer)
        if self.consent and asks_consent(self._settings):
            session.spoke_at = max(session.spoke_at, event.timestamp)

    def _note_speaker(self, metadata: object) -> None:
        given, session = _look_up(metadata, self._settings.speaker_metadata), self.session
        if type(given) in (str, int) and str(given).strip():
            name = pseudonym(str(given), self._settings.pseudonym_key)  # the bridge stores sessions in Kafka
            if session.speaker not in (None, name):  # one person's answer is not the next one's
                session.consent_by_slot, session.consent_by_metadata = self._initial, None
            session.speaker = name


def asks_consent(settings: Settings) -> bool:
    return bool(settings.consent_slot or settings.consent_metadata)


def _agreed(answer: object) -> bool | None:
    return None if answer is None else str(answer).strip().lower() in _YES


def _look_up(metadata: object, key: str | None) -> object:
    """A dot in the key goes one level down. Users' clients write the metadata, so it may be anything."""
    if key is None or not isinstance(metadata, dict):
        return None
    first, _, rest = key.partition(".")
    return metadata.get(key) if key in metadata or not rest else _look_up(metadata.get(first), rest)
