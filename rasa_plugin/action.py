"""The component's work as a custom action, through Rasa's documented interfaces alone."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

import msgspec
from rasa_sdk import Action, Tracker
from rasa_sdk.events import SlotSet
from rasa_sdk.executor import CollectingDispatcher

from mien.rasa_events import KINDS, RasaEvent
from rasa_plugin import metrics
from rasa_plugin.stylist import Conversation, Stylist, never_failing

ACTION_NAME = "action_set_style"


class ActionSetStyle(Action):  # type: ignore[misc]
    """Import it into your actions package. To give it options, subclass it there."""

    #: The same as the component's in `config.yml`.
    options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self) -> None:
        self._stylist = Stylist(self.options)
        # With more workers, the server forks after this, and each connects at its first message.
        if os.environ.get("ACTION_SERVER_SANIC_WORKERS", "1") == "1":
            self._stylist.connect()

    def name(self) -> str:
        return ACTION_NAME

    async def run(
        self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        changes: dict[str, str | None] = {}
        with never_failing(), metrics.ADDED_TIME.time():
            events = [msgspec.convert(e, RasaEvent) for e in tracker.events if e["event"] in KINDS]
            consent = (domain or {}).get("slots", {}).get(self._stylist.settings.consent_slot, {})
            slots, initial = tracker.current_slot_values(), consent.get("initial_value")
            changes = self._stylist.slot_changes(Conversation(str(tracker.sender_id), events, slots, initial))
        return [SlotSet(name, value) for name, value in changes.items()]
